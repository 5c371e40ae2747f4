/* How a field lies in a generated struct, for code that walks the tables. */
#pragma once

#include "wire/wire.h"

/* Every array is these two members. The padding after them may hold the next field. */
typedef struct {
    void *items;
    int32_t count;
} wire_array;

static inline wire_array wire_array_load(const void *member) {
    wire_array array;
    memcpy(&array.items, member, sizeof array.items);
    memcpy(&array.count, (const char *)member + offsetof(wire_array, count), sizeof array.count);
    return array;
}
static inline void wire_array_store(void *member, wire_array array) {
    memcpy(member, &array.items, sizeof array.items);
    memcpy((char *)member + offsetof(wire_array, count), &array.count, sizeof array.count);
}

static inline bool wire_versions_have(wire_versions versions, int16_t version) {
    return version >= versions.min && version <= versions.max;
}
/* A struct that is nullable in any version is held by pointer. */
static inline bool wire_field_is_pointer(const wire_field *field) {
    return field->kind == WIRE_KIND_STRUCT && !field->is_array && field->nullable.max >= 0;
}

static inline void *wire_pointer_load(const void *member) {
    void *pointer = NULL;
    memcpy((void *)&pointer, member, sizeof pointer);
    return pointer;
}
static inline void wire_pointer_store(void *member, void *pointer) {
    memcpy(member, (void *)&pointer, sizeof pointer);
}

/* In memory: of the value, or of each element. */
static inline size_t wire_field_value_size(const wire_field *field) {
    switch (field->kind) {
    case WIRE_KIND_BOOL:
    case WIRE_KIND_INT8: return 1;
    case WIRE_KIND_INT16:
    case WIRE_KIND_UINT16: return 2;
    case WIRE_KIND_INT32:
    case WIRE_KIND_UINT32: return 4;
    case WIRE_KIND_INT64:
    case WIRE_KIND_UINT64:
    case WIRE_KIND_FLOAT64: return 8;
    case WIRE_KIND_UUID: return sizeof(tm_uuid);
    case WIRE_KIND_STRING: return sizeof(tm_str);
    case WIRE_KIND_BYTES: return sizeof(tm_bytes);
    case WIRE_KIND_RECORDS: return sizeof(wire_records);
    case WIRE_KIND_STRUCT: return field->type->size;
    }
    TM_UNREACHABLE();
}

/* NULL if the type has none of that name. */
static inline const wire_field *wire_find_field(const wire_type *type, const char *name) {
    for (size_t at = 0; at < type->field_count; at++) {
        if (strcmp(type->fields[at].name, name) == 0) return &type->fields[at];
    }
    return NULL;
}

/* The version of a message, and what follows from it for all of its fields. */
typedef struct {
    int16_t version;
    bool flexible;
    size_t string_bytes_max;
} wire_dialect;

static inline bool wire_type_is_api(const wire_type *type) {
    return type->role == WIRE_ROLE_REQUEST || type->role == WIRE_ROLE_RESPONSE;
}
static inline wire_dialect wire_dialect_of(const wire_type *type, int16_t version) {
    bool flexible = version >= type->flexible_from;
    bool unlimited = flexible && !wire_type_is_api(type);
    return (wire_dialect){version, flexible, unlimited ? INT32_MAX : WIRE_STRING_BYTES_MAX};
}
