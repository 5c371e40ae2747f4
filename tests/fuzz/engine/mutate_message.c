/* Changes one field of a message, and encodes it again. */
#include <math.h>

#include "config/setting.h"
#include "fuzz/engine/mutate.h"

enum { ELEMENTS_MAX = 40, LONG_TEXT_BYTES = 300 };

/* clang-format off */
static const char *const words[] = {
    "", "t", "c", "new", "g", "h", "x", "m", "0", "1", "2", "-1", "100", "0.5", "true", "false", "*",
    "2147483647", "9223372036854775807", "-9223372036854775808", "t.*", "(", ".", "..", "a\nb\x1b",
    "\xff\xfe", "__consumer_offsets", "__transaction_state", "__cluster_metadata", "consumer",
    "range", "uniform", "classic", "Stable", "Ongoing", "compact", "compact,delete", "gzip", "zstd",
    "LogAppendTime", "0:0,1:1", "n0", "n1", "PLAINTEXT", "User:ANONYMOUS", "User:*", "user",
    "client-id", "ip", "producer_byte_rate", "consumer_byte_rate",
};
/* clang-format on */

/* Fields of bytes that hold a version and a message. */
static const struct {
    const char *field, *type;
} embedded[] = {
    {"metadata", "consumer_protocol_subscription"},
    {"subscription", "consumer_protocol_subscription"},
    {"assignment", "consumer_protocol_assignment"},
    {"piece", "meta_record"},
};

static tm_str setting_name(fuzz_mutator *m) {
    config_table table = fuzz_percent(m, 60) ? config_topic_settings() : config_server_settings();
    const config_setting *setting = &table.rows[fuzz_below(m, table.count)];
    return tm_str_of(fuzz_percent(m, 70) ? setting->name : config_setting_broker_name(setting));
}

static tm_str mutate_text(fuzz_mutator *m, const fuzz_site *site) {
    size_t roll = fuzz_below(m, 100);
    bool names_a_setting = site->parent != NULL && strcmp(site->parent->name, "configs") == 0 &&
                           strcmp(site->field->name, "name") == 0;
    if (names_a_setting && roll < 80) return setting_name(m);
    if (roll < 8) return (tm_str){0};
    if (roll < 12) {
        size_t size = fuzz_percent(m, 90) ? 240 + fuzz_below(m, LONG_TEXT_BYTES - 240) : INT16_MAX;
        return (tm_str){memset(tm_arena_alloc(&m->arena, size, 1), 'a', size), size};
    }
    if (roll < 70) return tm_str_of(words[fuzz_below(m, TM_COUNT(words))]);
    return fuzz_text(fuzz_mutate_bytes(m, *(tm_bytes *)site->at));
}

/* NOLINTBEGIN(misc-no-recursion): an embedded message embeds no other. */

static tm_bytes mutate_blob(fuzz_mutator *m, const fuzz_site *site) {
    tm_bytes bytes = *(tm_bytes *)site->at;
    if (fuzz_percent(m, 5)) return (tm_bytes){0};
    if (site->field->kind == WIRE_KIND_RECORDS || strcmp(site->field->name, "batches") == 0)
        return fuzz_mutate_batches(m, bytes);
    TM_EACH (each, embedded, TM_COUNT(embedded)) {
        if (strcmp(each->field, site->field->name) == 0 && fuzz_percent(m, 85))
            return fuzz_mutate_message(m, fuzz_type_named(each->type), bytes, (fuzz_message){0});
    }
    return fuzz_mutate_bytes(m, bytes);
}

static void mutate_value(fuzz_mutator *m, const fuzz_site *site) {
    static const double reals[] = {0, -1, 0.5, 1, 1000, 1e18, 1e300, 1e-300, INFINITY, NAN};
    size_t size = wire_field_value_size(site->field);
    uint8_t *bytes = site->at;
    uint64_t number = 0;
    switch (site->field->kind) {
    case WIRE_KIND_BOOL: *bytes = *bytes == 0; return;
    case WIRE_KIND_FLOAT64: *(double *)site->at = reals[fuzz_below(m, TM_COUNT(reals))]; return;
    case WIRE_KIND_STRING: *(tm_str *)site->at = mutate_text(m, site); return;
    case WIRE_KIND_BYTES:
    case WIRE_KIND_RECORDS: *(tm_bytes *)site->at = mutate_blob(m, site); return;
    case WIRE_KIND_UUID:
        if (fuzz_percent(m, 50)) memset(bytes, 0, size);
        bytes[size - 1] ^= (uint8_t)fuzz_below(m, 3);
        return;
    default:
        memcpy(&number, bytes, size);
        number = htole64((uint64_t)fuzz_mutate_number(m, (int64_t)le64toh(number), size));
        memcpy(bytes, &number, size);
    }
}

static void mutate_holder(fuzz_mutator *m, const fuzz_site *site) {
    const wire_field *field = site->field;
    if (!field->is_array) {
        bool is_null = wire_pointer_load(site->at) == NULL;
        wire_pointer_store(site->at, is_null ? fuzz_element_sample(field, &m->arena) : NULL);
        return;
    }
    wire_array array = wire_array_load(site->at);
    size_t size = wire_field_value_size(field), count = (size_t)tm_max(array.count, 0);
    size_t roll = fuzz_below(m, 100);
    if (count > 0 && (roll < 35 || count >= ELEMENTS_MAX)) {
        array.count = roll < 10 ? -1 : roll < 20 ? 0 : array.count - 1;
        if (roll % 2 == 0) array.items = (uint8_t *)array.items + size;
        wire_array_store(site->at, array);
        return;
    }
    size_t more = roll < 95 ? 1 : 2 + fuzz_below(m, ELEMENTS_MAX / 2);
    uint8_t *items = tm_arena_alloc(&m->arena, count + more, size);
    if (count > 0) memcpy(items, array.items, count * size);
    for (size_t i = count; i < count + more; i++) {
        memcpy(items + i * size,
               i > 0 && roll % 8 != 0 ? items + fuzz_below(m, i) * size
                                      : fuzz_element_sample(field, &m->arena),
               size);
    }
    wire_array_store(site->at, (wire_array){items, (int32_t)(count + more)});
}

/* Ids, epochs and offsets mean most when they are those of another message. */
static bool borrow_value(fuzz_mutator *m, const fuzz_site *site, fuzz_message donor) {
    fuzz_sites offers = {0};
    fuzz_message_sites(donor, &offers);
    const fuzz_site *best = NULL;
    for (size_t i = 0, first = fuzz_below(m, offers.count + 1); i < offers.count; i++) {
        const fuzz_site *offer = &offers.items[(first + i) % offers.count];
        if (offer->is_holder || offer->field->kind != site->field->kind) continue;
        if (best == NULL || strcmp(offer->field->name, site->field->name) == 0) best = offer;
    }
    if (best != NULL) memcpy(site->at, best->at, wire_field_value_size(site->field));
    TM_VEC_FREE(&offers);
    return best != NULL;
}

tm_bytes fuzz_mutate_message(fuzz_mutator *m, const wire_type *type, tm_bytes bytes,
                             fuzz_message donor) {
    fuzz_message message;
    if (!fuzz_message_read(type, bytes, &m->arena, &message))
        message = fuzz_message_sample(type, &m->arena);
    fuzz_sites sites = {0};
    fuzz_message_sites(message, &sites);
    if (sites.count == 0 || (type->version_min < type->version_max && fuzz_percent(m, 10))) {
        message.version = (int16_t)rng_range(&m->chance, type->version_min, type->version_max);
    } else {
        const fuzz_site *site = &sites.items[fuzz_below(m, sites.count)];
        /* These hold many fields of their own. */
        for (int i = 0; i < 2; i++) {
            const fuzz_site *other = &sites.items[fuzz_below(m, sites.count)];
            if (other->field->kind == WIRE_KIND_BYTES || other->field->kind == WIRE_KIND_RECORDS)
                site = other;
        }
        if (site->is_holder) {
            mutate_holder(m, site);
        } else if (donor.type == NULL || fuzz_percent(m, 85) || !borrow_value(m, site, donor)) {
            mutate_value(m, site);
        }
    }
    TM_VEC_FREE(&sites);
    tm_buf out = {0};
    fuzz_message_write(message, &out);
    return fuzz_keep(m, &out);
}

/* NOLINTEND(misc-no-recursion) */
