#include "wire/field.h"
#include "wire/primitives.h"

typedef struct {
    tm_frame *frame;
    tm_buf *out; /* The frame's bytes. */
    wire_dialect dialect;
} encoder;

static void write_struct(const encoder *e, const wire_type *type, const uint8_t *value);

static inline void write_length(const encoder *e, bool is_short, bool is_null, size_t length) {
    TM_ASSERT(length < INT32_MAX);
    uint32_t value = is_null ? UINT32_MAX : (uint32_t)length;
    if (e->dialect.flexible) {
        wire_write_uvarint(e->out, is_null ? 0 : length + 1);
    } else if (is_short) {
        wire_write_u16(e->out, (uint16_t)value);
    } else {
        wire_write_u32(e->out, value);
    }
}

static void write_string(const encoder *e, tm_str text, bool nullable) {
    size_t size = text.data != NULL ? wire_fitting_size(text, e->dialect.string_bytes_max) : 0;
    write_length(e, true, nullable && text.data == NULL, size);
    tm_buf_append(e->out, text.data, size);
}

static bool records_are_null(const wire_records *records) {
    return records->bytes.data == NULL && records->region.file == NULL;
}

static void write_records(const encoder *e, const wire_records *records, bool nullable) {
    size_t spliced = records->region.file != NULL ? records->region.size : 0;
    write_length(e, false, nullable && records_are_null(records), records->bytes.size + spliced);
    tm_buf_append(e->out, records->bytes.data, records->bytes.size);
    if (spliced > 0) tm_frame_splice(e->frame, records->region);
}

static inline void write_value(const encoder *e, const wire_field *field, bool nullable,
                               const void *value) {
    switch (field->kind) {
    case WIRE_KIND_BOOL:
    case WIRE_KIND_INT8: wire_write_u8(e->out, *(const uint8_t *)value); break;
    case WIRE_KIND_INT16:
    case WIRE_KIND_UINT16: wire_write_u16(e->out, *(const uint16_t *)value); break;
    case WIRE_KIND_INT32:
    case WIRE_KIND_UINT32: wire_write_u32(e->out, *(const uint32_t *)value); break;
    case WIRE_KIND_INT64:
    case WIRE_KIND_UINT64:
    case WIRE_KIND_FLOAT64: {
        uint64_t bits = 0;
        memcpy(&bits, value, sizeof bits);
        wire_write_u64(e->out, bits);
        break;
    }
    case WIRE_KIND_UUID: tm_buf_append(e->out, value, sizeof(tm_uuid)); break;
    case WIRE_KIND_STRING: write_string(e, *(const tm_str *)value, nullable); break;
    case WIRE_KIND_BYTES:
        write_records(e, &(wire_records){.bytes = *(const tm_bytes *)value}, nullable);
        break;
    case WIRE_KIND_RECORDS: write_records(e, value, nullable); break;
    case WIRE_KIND_STRUCT: write_struct(e, field->type, value); break;
    }
}

static void write_array(const encoder *e, const wire_field *field, bool nullable,
                        wire_array array) {
    size_t count = array.count > 0 ? (size_t)array.count : 0;
    size_t size = wire_field_value_size(field);
    write_length(e, false, nullable && array.count < 0, count);
    for (size_t i = 0; i < count; i++)
        write_value(e, field, false, (const uint8_t *)array.items + i * size);
}

static inline void write_field(const encoder *e, const wire_field *field, const uint8_t *parent) {
    bool nullable = wire_versions_have(field->nullable, e->dialect.version);
    const void *value = parent + field->offset;
    if (field->is_array) {
        write_array(e, field, nullable, wire_array_load(value));
        return;
    }
    if (wire_field_is_pointer(field)) {
        value = wire_pointer_load(value);
        if (nullable) wire_write_u8(e->out, value != NULL ? 1 : field->tag >= 0 ? 0 : 0xff);
        if (nullable && value == NULL) return;
        if (value == NULL) value = field->type->defaults;
    }
    write_value(e, field, nullable, value);
}

/* Whether the field would be written just as its default is, or not at all. */
static bool is_default(const wire_field *field, const uint8_t *parent, const uint8_t *defaults,
                       int16_t version) {
    if (!wire_versions_have(field->versions, version)) return true;
    const void *value = parent + field->offset;
    const void *initial = defaults + field->offset;
    bool nullable = wire_versions_have(field->nullable, version);
    if (field->is_array) {
        int32_t count = wire_array_load(value).count;
        return count <= 0 && (!nullable || (count < 0) == (wire_array_load(initial).count < 0));
    }
    /* Kafka takes a tagged struct that is left out for an empty one, not for null. */
    if (wire_field_is_pointer(field)) return field->tag < 0 && wire_pointer_load(value) == NULL;
    if (field->kind == WIRE_KIND_STRUCT) {
        for (size_t i = 0; i < field->type->field_count; i++)
            if (!is_default(&field->type->fields[i], value, initial, version)) return false;
        return true;
    }
    if (field->kind < WIRE_KIND_STRING)
        return memcmp(value, initial, wire_field_value_size(field)) == 0;

    /* Strings, bytes and records all start with a view, whose default is null or empty. */
    if (field->kind == WIRE_KIND_RECORDS && ((const wire_records *)value)->region.file != NULL)
        return false;
    tm_bytes view;
    memcpy(&view, value, sizeof view);
    return view.size == 0 &&
           (!nullable || (view.data == NULL) == (wire_pointer_load(initial) == NULL));
}

/* The size comes first but is known last, so the value is moved up to make room for it. */
static void write_tagged(const encoder *e, const wire_field *field, const uint8_t *parent) {
    wire_write_uvarint(e->out, (uint64_t)field->tag);
    size_t start = e->out->size;
    size_t first_splice = e->frame->splices.count;
    write_field(e, field, parent);
    size_t written = e->out->size - start;
    size_t size = written;
    for (size_t i = first_splice; i < e->frame->splices.count; i++)
        size += e->frame->splices.items[i].region.size;

    size_t shift = wire_uvarint_size(size);
    tm_buf_extend(e->out, shift);
    memmove(e->out->data + start + shift, e->out->data + start, written);
    wire_store_uvarint(e->out->data + start, size);
    for (size_t i = first_splice; i < e->frame->splices.count; i++)
        e->frame->splices.items[i].at += shift;
}

static void write_struct(const encoder *e, const wire_type *type, const uint8_t *value) {
    int16_t version = e->dialect.version;
    for (size_t i = 0; i < type->untagged_count; i++)
        if (wire_versions_have(type->fields[i].versions, version))
            write_field(e, &type->fields[i], value);
    if (!e->dialect.flexible) return;

    size_t tag_count = 0;
    for (size_t i = type->untagged_count; i < type->field_count; i++)
        tag_count += !is_default(&type->fields[i], value, type->defaults, version);
    wire_write_uvarint(e->out, tag_count);
    for (size_t i = type->untagged_count; i < type->field_count && tag_count > 0; i++)
        if (!is_default(&type->fields[i], value, type->defaults, version))
            write_tagged(e, &type->fields[i], value);
}

void wire_encode(const wire_type *type, int16_t version, const void *message, tm_frame *frame) {
    TM_ASSERT(type->role != WIRE_ROLE_STRUCT);
    TM_ASSERT(version >= type->version_min && version <= type->version_max);
    encoder e = {frame, &frame->bytes, wire_dialect_of(type, version)};
    write_struct(&e, type, message);
}

void *wire_new(tm_arena *arena, const wire_type *type, ptrdiff_t count) {
    uint8_t *items = tm_arena_alloc(arena, count > 0 ? (size_t)count : 0, type->size);
    for (ptrdiff_t i = 0; i < count; i++)
        memcpy(items + (size_t)i * type->size, type->defaults, type->size);
    return items;
}

static tm_bytes move_to_arena(tm_frame *frame, tm_arena *arena) {
    tm_bytes bytes = {tm_arena_copy(arena, frame->bytes.data, frame->bytes.size),
                      frame->bytes.size};
    tm_frame_free(frame);
    return bytes;
}

tm_bytes wire_encode_in(tm_arena *arena, const wire_type *type, int16_t version,
                        const void *message) {
    tm_frame frame = {0};
    wire_encode(type, version, message, &frame);
    return move_to_arena(&frame, arena);
}

tm_bytes wire_encode_prefixed(tm_arena *arena, int16_t prefix, const wire_type *type,
                              int16_t version, const void *message) {
    tm_frame frame = {0};
    tm_store_be16(tm_buf_extend(&frame.bytes, sizeof prefix), (uint16_t)prefix);
    wire_encode(type, version, message, &frame);
    return move_to_arena(&frame, arena);
}
