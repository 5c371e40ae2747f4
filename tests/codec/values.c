#include "values.h"

#include "wire/field.h"

json_t *hex_of(tm_bytes bytes) {
    static const char digits[] = "0123456789abcdef";
    if (bytes.data == NULL) return json_null();
    char *text = tm_alloc(2 * bytes.size + 1, 1);
    for (size_t i = 0; i < bytes.size; i++) {
        text[2 * i] = digits[bytes.data[i] >> 4];
        text[2 * i + 1] = digits[bytes.data[i] & 15];
    }
    json_t *json = json_string(text);
    free(text);
    return json;
}

static int digit_value(char digit) {
    return digit <= '9' ? digit - '0' : digit - 'a' + 10;
}

tm_bytes bytes_of(const json_t *hex, tm_arena *arena) {
    const char *text = json_string_value(hex);
    if (text == NULL) return (tm_bytes){0};
    size_t size = json_string_length(hex) / 2;
    uint8_t *data = tm_arena_alloc(arena, size, 1);
    for (size_t i = 0; i < size; i++)
        data[i] = (uint8_t)(digit_value(text[2 * i]) << 4 | digit_value(text[2 * i + 1]));
    return (tm_bytes){data, size};
}

static json_t *value_to_json(const wire_field *field, const void *value) {
    switch (field->kind) {
    case WIRE_KIND_BOOL: return json_boolean(*(const bool *)value);
    case WIRE_KIND_INT8: return json_integer(*(const int8_t *)value);
    case WIRE_KIND_INT16: return json_integer(*(const int16_t *)value);
    case WIRE_KIND_UINT16: return json_integer(*(const uint16_t *)value);
    case WIRE_KIND_INT32: return json_integer(*(const int32_t *)value);
    case WIRE_KIND_UINT32: return json_integer(*(const uint32_t *)value);
    case WIRE_KIND_INT64:
    case WIRE_KIND_UINT64: return json_integer(*(const int64_t *)value);
    case WIRE_KIND_FLOAT64: return json_real(*(const double *)value);
    case WIRE_KIND_UUID: return hex_of((tm_bytes){value, sizeof(tm_uuid)});
    case WIRE_KIND_STRING: {
        const tm_str *text = value;
        return text->data != NULL ? json_stringn(text->data, text->size) : json_null();
    }
    case WIRE_KIND_BYTES: return hex_of(*(const tm_bytes *)value);
    case WIRE_KIND_RECORDS: return hex_of(((const wire_records *)value)->bytes);
    case WIRE_KIND_STRUCT: return struct_to_json(field->type, value);
    }
    TM_UNREACHABLE();
}

static json_t *field_to_json(const wire_field *field, const void *member) {
    if (wire_field_is_pointer(field)) {
        const void *value = wire_pointer_load(member);
        return value != NULL ? value_to_json(field, value) : json_null();
    }
    if (!field->is_array) return value_to_json(field, member);
    wire_array array = wire_array_load(member);
    if (array.count < 0) return json_null();
    json_t *items = json_array();
    size_t size = wire_field_value_size(field);
    for (size_t i = 0; i < (size_t)array.count; i++)
        json_array_append_new(items, value_to_json(field, (char *)array.items + i * size));
    return items;
}

json_t *struct_to_json(const wire_type *type, const void *value) {
    json_t *json = json_object();
    for (size_t i = 0; i < type->field_count; i++) {
        const wire_field *field = &type->fields[i];
        const void *member = (const char *)value + field->offset;
        json_object_set_new(json, field->name, field_to_json(field, member));
    }
    return json;
}

static void value_from_json(const wire_field *field, const json_t *json, tm_arena *arena,
                            void *out) {
    json_int_t number = json_integer_value(json);
    switch (field->kind) {
    case WIRE_KIND_BOOL: *(bool *)out = json_is_true(json); break;
    case WIRE_KIND_INT8: *(uint8_t *)out = (uint8_t)number; break;
    case WIRE_KIND_INT16:
    case WIRE_KIND_UINT16: *(uint16_t *)out = (uint16_t)number; break;
    case WIRE_KIND_INT32:
    case WIRE_KIND_UINT32: *(uint32_t *)out = (uint32_t)number; break;
    case WIRE_KIND_INT64:
    case WIRE_KIND_UINT64: *(uint64_t *)out = (uint64_t)number; break;
    case WIRE_KIND_FLOAT64: *(double *)out = json_number_value(json); break;
    case WIRE_KIND_UUID: {
        tm_bytes id = bytes_of(json, arena);
        TM_ASSERT(id.data != NULL && id.size == sizeof(tm_uuid));
        memcpy(out, id.data, id.size);
        break;
    }
    case WIRE_KIND_STRING: *(tm_str *)out = tm_str_of(json_string_value(json)); break;
    case WIRE_KIND_BYTES: *(tm_bytes *)out = bytes_of(json, arena); break;
    case WIRE_KIND_RECORDS: ((wire_records *)out)->bytes = bytes_of(json, arena); break;
    case WIRE_KIND_STRUCT: struct_from_json(field->type, json, arena, out); break;
    }
}

static void field_from_json(const wire_field *field, const json_t *json, tm_arena *arena,
                            void *member) {
    size_t size = wire_field_value_size(field);
    if (field->is_array) {
        size_t count = json_array_size(json);
        char *items = tm_arena_alloc(arena, count, size);
        for (size_t i = 0; i < count; i++)
            value_from_json(field, json_array_get(json, i), arena, items + i * size);
        wire_array_store(member, (wire_array){items, json_is_null(json) ? -1 : (int32_t)count});
    } else if (wire_field_is_pointer(field)) {
        void *value = json_is_null(json) ? NULL : tm_arena_alloc(arena, 1, size);
        if (value != NULL) value_from_json(field, json, arena, value);
        wire_pointer_store(member, value);
    } else {
        value_from_json(field, json, arena, member);
    }
}

void struct_from_json(const wire_type *type, const json_t *json, tm_arena *arena, void *out) {
    memcpy(out, type->defaults, type->size);
    for (size_t i = 0; i < type->field_count; i++) {
        const wire_field *field = &type->fields[i];
        const json_t *given = json_object_get(json, field->name);
        if (given != NULL) field_from_json(field, given, arena, (char *)out + field->offset);
    }
}

void struct_describe(const wire_type *type, int16_t version, const char *path, json_t *lines) {
    static const char *const kinds[] = {
        [WIRE_KIND_BOOL] = "boolean",    [WIRE_KIND_INT8] = "int8",
        [WIRE_KIND_INT16] = "int16",     [WIRE_KIND_UINT16] = "uint16",
        [WIRE_KIND_INT32] = "int32",     [WIRE_KIND_UINT32] = "uint32",
        [WIRE_KIND_INT64] = "int64",     [WIRE_KIND_UINT64] = "uint64",
        [WIRE_KIND_FLOAT64] = "float64", [WIRE_KIND_UUID] = "uuid",
        [WIRE_KIND_STRING] = "string",   [WIRE_KIND_BYTES] = "bytes",
        [WIRE_KIND_RECORDS] = "records", [WIRE_KIND_STRUCT] = "struct"};
    for (size_t i = 0; i < type->field_count; i++) {
        const wire_field *field = &type->fields[i];
        if (!wire_versions_have(field->versions, version)) continue;
        char *name = tm_format("%s.%s", path, field->name);
        const char *nullable = wire_versions_have(field->nullable, version) ? " nullable" : "";
        json_array_append_new(lines,
                              json_sprintf("%s %s%s%s tag=%d", name, field->is_array ? "[]" : "",
                                           kinds[field->kind], nullable, field->tag));
        if (field->type != NULL) struct_describe(field->type, version, name, lines);
        free(name);
    }
}
