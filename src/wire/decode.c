#include "wire/field.h"
#include "wire/primitives.h"

typedef struct {
    wire_reader in;
    wire_dialect dialect;
    tm_arena *arena;
    size_t elements_left, memory_left;
    bool over_limit;
    /* The innermost field that failed. */
    const wire_type *failed_type;
    const wire_field *failed_field;
} decoder;

static void read_struct(decoder *d, const wire_type *type, uint8_t *out);

/* -1 for null. Every byte or element counted takes at least one byte of what is left. */
static inline int32_t read_length(decoder *d, bool is_short, bool nullable) {
    int64_t length = d->dialect.flexible ? (int64_t)wire_read_uvarint(&d->in) - 1
                     : is_short          ? (int16_t)wire_read_u16(&d->in)
                                         : (int32_t)wire_read_u32(&d->in);
    if (length < 0) {
        if (nullable) return -1;
        wire_reader_fail(&d->in, "it is null, which this version does not allow");
        return 0;
    }
    if (length > INT32_MAX || (size_t)length > wire_left(&d->in)) {
        wire_reader_fail(&d->in, "its length is more than the bytes that are left");
        return 0;
    }
    return (int32_t)length;
}

static inline tm_bytes read_sized(decoder *d, bool is_short, bool nullable) {
    int32_t length = read_length(d, is_short, nullable);
    if (length < 0) return (tm_bytes){0};
    return (tm_bytes){wire_take(&d->in, (size_t)length), (size_t)length};
}

static tm_str read_string(decoder *d, bool nullable) {
    tm_bytes bytes = read_sized(d, true, nullable);
    if (bytes.size > d->dialect.string_bytes_max)
        wire_reader_fail(&d->in, "the string is longer than 32767 bytes");
    return (tm_str){(const char *)bytes.data, bytes.size};
}

static inline void read_value(decoder *d, const wire_field *field, bool nullable, void *out) {
    switch (field->kind) {
    case WIRE_KIND_BOOL: *(bool *)out = wire_read_u8(&d->in) != 0; break;
    case WIRE_KIND_INT8: *(uint8_t *)out = wire_read_u8(&d->in); break;
    case WIRE_KIND_INT16:
    case WIRE_KIND_UINT16: *(uint16_t *)out = wire_read_u16(&d->in); break;
    case WIRE_KIND_INT32:
    case WIRE_KIND_UINT32: *(uint32_t *)out = wire_read_u32(&d->in); break;
    case WIRE_KIND_INT64:
    case WIRE_KIND_UINT64:
    case WIRE_KIND_FLOAT64: memcpy(out, &(uint64_t){wire_read_u64(&d->in)}, 8); break;
    case WIRE_KIND_UUID: {
        const uint8_t *bytes = wire_take(&d->in, sizeof(tm_uuid));
        if (bytes != NULL) memcpy(out, bytes, sizeof(tm_uuid));
        break;
    }
    case WIRE_KIND_STRING: *(tm_str *)out = read_string(d, nullable); break;
    case WIRE_KIND_BYTES: *(tm_bytes *)out = read_sized(d, false, nullable); break;
    case WIRE_KIND_RECORDS: ((wire_records *)out)->bytes = read_sized(d, false, nullable); break;
    case WIRE_KIND_STRUCT: read_struct(d, field->type, out); break;
    }
}

/* NULL past the limits. */
static uint8_t *allocate(decoder *d, size_t count, size_t size) {
    if (count > d->elements_left || count * size > d->memory_left) {
        d->over_limit = true;
        wire_reader_fail(&d->in, "the message is too large");
        return NULL;
    }
    d->elements_left -= count;
    d->memory_left -= count * size;
    return tm_arena_alloc(d->arena, count, size);
}

static void read_array(decoder *d, const wire_field *field, bool nullable, void *out) {
    int32_t count = read_length(d, false, nullable);
    size_t size = wire_field_value_size(field);
    uint8_t *items = count > 0 ? allocate(d, (size_t)count, size) : NULL;
    wire_array_store(out, (wire_array){items, count});
    if (items == NULL) return;
    for (size_t i = 0; i < (size_t)count && d->in.problem == NULL; i++)
        read_value(d, field, false, items + i * size);
}

static void read_pointer(decoder *d, const wire_field *field, bool nullable, void *out) {
    if (nullable && (int8_t)wire_read_u8(&d->in) <= (field->tag >= 0 ? 0 : -1)) return;
    if (d->in.problem != NULL) return;
    uint8_t *value = allocate(d, 1, field->type->size);
    if (value != NULL) read_struct(d, field->type, value);
    wire_pointer_store(out, value);
}

static inline void read_field(decoder *d, const wire_field *field, uint8_t *parent) {
    bool nullable = wire_versions_have(field->nullable, d->dialect.version);
    void *out = parent + field->offset;
    if (field->is_array) {
        read_array(d, field, nullable, out);
    } else if (wire_field_is_pointer(field)) {
        read_pointer(d, field, nullable, out);
    } else {
        read_value(d, field, nullable, out);
    }
}

/* True, and remembers where, once reading has failed. */
static inline bool failed_in(decoder *d, const wire_type *type, const wire_field *field) {
    if (d->in.problem == NULL) return false;
    if (d->failed_type == NULL) {
        d->failed_type = type;
        d->failed_field = field;
    }
    return true;
}

static const wire_field *find_tag(const wire_type *type, uint32_t tag, int16_t version) {
    for (size_t i = type->untagged_count; i < type->field_count; i++) {
        const wire_field *field = &type->fields[i];
        if ((uint32_t)field->tag == tag && wire_versions_have(field->versions, version))
            return field;
    }
    return NULL;
}

static void read_tags(decoder *d, const wire_type *type, uint32_t count, uint8_t *out) {
    for (; count > 0; count--) {
        const wire_field *field = find_tag(type, wire_read_uvarint(&d->in), d->dialect.version);
        uint32_t size = wire_read_uvarint(&d->in);
        const uint8_t *value = wire_take(&d->in, size);
        if (field != NULL && d->in.problem == NULL) {
            wire_reader after = d->in;
            d->in = wire_reader_of((tm_bytes){value, size});
            read_field(d, field, out);
            if (wire_left(&d->in) > 0) wire_reader_fail(&d->in, "it is shorter than its tag says");
            if (d->in.problem == NULL) d->in = after;
        }
        if (failed_in(d, type, field)) return;
    }
}

static void read_struct(decoder *d, const wire_type *type, uint8_t *out) {
    memcpy(out, type->defaults, type->size);
    for (size_t i = 0; i < type->untagged_count; i++) {
        const wire_field *field = &type->fields[i];
        if (!wire_versions_have(field->versions, d->dialect.version)) continue;
        read_field(d, field, out);
        if (failed_in(d, type, field)) return;
    }
    uint32_t tag_count = d->dialect.flexible ? wire_read_uvarint(&d->in) : 0;
    if (!failed_in(d, type, NULL) && tag_count > 0) read_tags(d, type, tag_count, out);
}

static tm_rc decode(const wire_type *type, int16_t version, size_t request_elements_max,
                    tm_bytes *input, tm_arena *arena, void *out, tm_error *err) {
    TM_ASSERT(type->role != WIRE_ROLE_STRUCT);
    if (version < type->version_min || version > type->version_max) {
        memcpy(out, type->defaults, type->size);
        return tm_fail(err, TM_UNSUPPORTED, "%s has version %d, and this build reads %d to %d",
                       type->name, version, type->version_min, type->version_max);
    }
    bool is_request = type->role == WIRE_ROLE_REQUEST;
    size_t elements_max = is_request ? request_elements_max : WIRE_MESSAGE_ELEMENTS_MAX;
    size_t memory_max = is_request ? WIRE_REQUEST_MEMORY_MAX : WIRE_MESSAGE_MEMORY_MAX;
    decoder d = {.in = wire_reader_of(*input),
                 .dialect = wire_dialect_of(type, version),
                 .arena = arena,
                 .elements_left = elements_max,
                 .memory_left = memory_max};
    read_struct(&d, type, out);
    if (d.failed_type == NULL) {
        *input = wire_rest(&d.in);
        return TM_OK;
    }
    memcpy(out, type->defaults, type->size);
    if (d.over_limit) {
        tm_fail(err, TM_LIMIT, "a message may hold %zu elements in all, in %zu MiB", elements_max,
                memory_max >> 20);
    } else {
        tm_fail(err, TM_INVALID, "%s", d.in.problem);
    }
    return tm_wrap(err, "could not read %s version %d at %s.%s", type->name, version,
                   d.failed_type->name, d.failed_field != NULL ? d.failed_field->name : "(tags)");
}

tm_rc wire_decode_next(const wire_type *type, int16_t version, tm_bytes *input, tm_arena *arena,
                       void *out, tm_error *err) {
    return decode(type, version, WIRE_REQUEST_ELEMENTS_MAX, input, arena, out, err);
}

tm_rc wire_decode_request(const wire_api *api, int16_t version, size_t elements_max, tm_bytes input,
                          tm_arena *arena, void *out, tm_error *err) {
    return decode(api->request, version, elements_max, &input, arena, out, err);
}

tm_rc wire_decode(const wire_type *type, int16_t version, tm_bytes input, tm_arena *arena,
                  void *out, tm_error *err) {
    TM_TRY(wire_decode_next(type, version, &input, arena, out, err));
    if (input.size == 0 || wire_type_is_api(type)) return TM_OK;
    memcpy(out, type->defaults, type->size);
    return tm_fail(err, TM_INVALID, "could not read %s version %d: %zu bytes follow its end",
                   type->name, version, input.size);
}
