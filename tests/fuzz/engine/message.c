#include "fuzz/engine/message.h"

#include "config/text.h"
#include "fuzz/engine/target.h"
#include "wire/catalog.h"

static const char usual_values[] =
    "name=t topic=t topic_names=t resource_name=t resource_type=2 group_id=g group_ids=g groups=g "
    "groups_names=g transactional_ids=x timeout_ms=200 max_bytes=9999 partition_max_bytes=9999";

/* NOLINTBEGIN(misc-no-recursion): as deep as the schema. */

static void list_sites(const wire_type *type, int16_t version, uint8_t *value,
                       const wire_field *parent, fuzz_sites *out) {
    TM_EACH (field, type->fields, type->field_count) {
        if (!wire_versions_have(field->versions, version)) continue;
        wire_array held = {value + field->offset, 1};
        if (field->is_array || wire_field_is_pointer(field)) {
            TM_VEC_PUSH(out, (fuzz_site){field, parent, held.items, true});
            void *pointer = wire_pointer_load(held.items);
            held = field->is_array ? wire_array_load(held.items)
                                   : (wire_array){pointer, pointer != NULL};
        }
        for (int32_t i = 0; i < held.count; i++) {
            uint8_t *item = (uint8_t *)held.items + (size_t)i * wire_field_value_size(field);
            if (field->kind == WIRE_KIND_STRUCT) {
                list_sites(field->type, version, item, field, out);
            } else {
                TM_VEC_PUSH(out, (fuzz_site){field, parent, item});
            }
        }
    }
}

static void fill(const wire_type *type, uint8_t *value, tm_arena *arena) {
    TM_EACH (field, type->fields, type->field_count) {
        uint8_t *member = value + field->offset;
        if (field->is_array) {
            wire_array_store(member, (wire_array){fuzz_element_sample(field, arena), 1});
        } else if (wire_field_is_pointer(field)) {
            wire_pointer_store(member, fuzz_element_sample(field, arena));
        } else if (field->kind == WIRE_KIND_STRUCT) {
            fill(field->type, member, arena);
        }
    }
}

void *fuzz_element_sample(const wire_field *field, tm_arena *arena) {
    if (field->kind != WIRE_KIND_STRUCT)
        return tm_arena_alloc(arena, 1, wire_field_value_size(field));
    void *element = wire_new(arena, field->type, 1);
    fill(field->type, element, arena);
    return element;
}

/* NOLINTEND(misc-no-recursion) */

void fuzz_message_sites(fuzz_message message, fuzz_sites *out) {
    list_sites(message.type, message.version, message.value, NULL, out);
}

bool fuzz_message_read(const wire_type *type, tm_bytes bytes, tm_arena *arena, fuzz_message *out) {
    if (bytes.size < sizeof(int16_t)) return false;
    *out = (fuzz_message){type, (int16_t)tm_load_be16(bytes.data), wire_new(arena, type, 1)};
    tm_error err;
    return wire_decode(type, out->version, fuzz_after(bytes, sizeof(int16_t)), arena, out->value,
                       &err) == TM_OK;
}

void fuzz_message_write(fuzz_message message, tm_buf *out) {
    tm_frame frame = {.bytes = *out};
    tm_store_be16(tm_buf_extend(&frame.bytes, sizeof(int16_t)), (uint16_t)message.version);
    wire_encode(message.type, message.version, message.value, &frame);
    *out = frame.bytes;
}

static bool is_named(const fuzz_site *site, tm_str name) {
    tm_str parent, own;
    if (!config_split(name, '.', &parent, &own)) return tm_str_is(name, site->field->name);
    return tm_str_is(own, site->field->name) &&
           tm_str_is(parent, site->parent != NULL ? site->parent->name : "");
}

static void store(const wire_field *field, void *at, tm_str text) {
    int64_t number = 0;
    if (field->kind >= WIRE_KIND_STRING) {
        *(tm_str *)at = tm_str_is(text, "null") ? (tm_str){0} : text;
    } else if (field->kind == WIRE_KIND_UUID) {
        FUZZ_REQUIRE(tm_uuid_parse(text, at));
    } else if (!config_parse_integer(text, INT64_MIN, INT64_MAX, &number)) {
        fuzz_fail("%s takes a number, not \"%.*s\"", field->name, TM_STR_ARGS(text));
    } else if (field->kind == WIRE_KIND_FLOAT64) {
        *(double *)at = (double)number;
    } else {
        uint64_t lowest_first = htole64((uint64_t)number);
        memcpy(at, &lowest_first, wire_field_value_size(field));
    }
}

static void store_list(const fuzz_site *site, tm_str list, tm_arena *arena) {
    const wire_field *field = site->field;
    size_t size = wire_field_value_size(field);
    wire_array array = {tm_arena_alloc(arena, list.size, size), tm_str_is(list, "null") ? -1 : 0};
    bool has_items = array.count == 0 && !tm_str_is(list, "[]");
    if (wire_field_is_pointer(field)) {
        wire_pointer_store(site->at, NULL);
        return;
    }
    if (has_items && field->kind == WIRE_KIND_STRUCT) return;
    for (tm_str item; has_items && config_next_item(&list, &item); array.count++)
        store(field, (uint8_t *)array.items + (size_t)array.count * size, item);
    wire_array_store(site->at, array);
}

static void set(fuzz_message message, tm_str words, bool must_exist, tm_arena *arena) {
    while (words.size > 0) {
        tm_str word = words, name, value;
        if (!config_split(word, ' ', &word, &words)) words.size = 0;
        FUZZ_REQUIRE(config_split(word, '=', &name, &value));
        fuzz_sites sites = {0};
        fuzz_message_sites(message, &sites);
        bool exists = false;
        TM_EACH (site, sites.items, sites.count) {
            if (!is_named(site, name) || (!must_exist && site->field->kind == WIRE_KIND_UUID))
                continue;
            exists = true;
            if (site->is_holder) {
                store_list(site, value, arena);
            } else if (!site->field->is_array) {
                store(site->field, site->at, value);
            }
        }
        TM_VEC_FREE(&sites);
        if (must_exist && !exists)
            fuzz_fail("%s has no field %.*s", message.type->name, TM_STR_ARGS(name));
    }
}

void fuzz_message_set(fuzz_message message, const char *words, tm_arena *arena) {
    set(message, tm_arena_str(arena, tm_str_of(words)), true, arena);
}

fuzz_message fuzz_message_sample(const wire_type *type, tm_arena *arena) {
    fuzz_message message = {type, type->version_min, wire_new(arena, type, 1)};
    fill(type, message.value, arena);
    set(message, tm_str_of(usual_values), false, arena);
    message.version = type->version_max;
    set(message, tm_str_of(usual_values), false, arena);
    return message;
}

void *fuzz_message_find(fuzz_message message, const char *name) {
    fuzz_sites sites = {0};
    fuzz_message_sites(message, &sites);
    void *found = NULL;
    TM_EACH (site, sites.items, sites.count) {
        if (found == NULL && !site->is_holder && is_named(site, tm_str_of(name))) found = site->at;
    }
    TM_VEC_FREE(&sites);
    return found;
}

const wire_api *fuzz_api_with_key(int16_t key) {
    const wire_api *const *api = wire_catalog_apis;
    while (*api != NULL && (*api)->key != key) api++;
    return *api;
}

const wire_type *fuzz_peer_with_key(int16_t key) {
    const wire_type *const *type = wire_catalog_messages;
    while (*type != NULL && ((*type)->role != WIRE_ROLE_PEER || (*type)->key != key)) type++;
    return *type;
}

const wire_type *fuzz_type_named(const char *name) {
    for (const wire_type *const *type = wire_catalog_messages; *type != NULL; type++) {
        if (strcmp((*type)->name, name) == 0) return *type;
    }
    fuzz_fail("no schema declares %s", name);
}
