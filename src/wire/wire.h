/* Decodes and encodes the messages described in wire/schemas, and the headers of Kafka's requests
 * and responses. Nothing here keeps state, and a frame never includes its length prefix. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "wire/errors.h"
#include "wire/type.h"

enum {
    WIRE_STRING_BYTES_MAX = INT16_MAX, /* Kafka's limit. Our own flexible messages have none. */
    /* What the arrays of one message may hold in all, and take in memory once decoded. */
    WIRE_REQUEST_ELEMENTS_MAX = 500 * 1000,
    WIRE_REQUEST_MEMORY_MAX = 64 << 20,
    WIRE_MESSAGE_ELEMENTS_MAX = 64 * 1000 * 1000, /* Any message but a request. */
    WIRE_MESSAGE_MEMORY_MAX = 1 << 30,
};

/* Fills `out`, a struct of that type, from untrusted bytes. Strings and bytes are views into
 * `input`; arrays come from `arena`. Fails with TM_UNSUPPORTED for a version outside the type's,
 * TM_LIMIT or TM_INVALID, and then leaves the defaults in `out`. Bytes after the end are an error,
 * except in requests and responses: Kafka ignores those, and some clients send them. */
TM_MUST_USE tm_rc wire_decode(const wire_type *type, int16_t version, tm_bytes input,
                              tm_arena *arena, void *out, tm_error *err);
/* The same for a message that others follow: moves `input` past it. */
TM_MUST_USE tm_rc wire_decode_next(const wire_type *type, int16_t version, tm_bytes *input,
                                   tm_arena *arena, void *out, tm_error *err);
/* wire_decode for a request, with another limit than WIRE_REQUEST_ELEMENTS_MAX. */
TM_MUST_USE tm_rc wire_decode_request(const wire_api *api, int16_t version, size_t elements_max,
                                      tm_bytes input, tm_arena *arena, void *out, tm_error *err);

/* Appends the message, in one of the type's versions. It cannot fail: a null that the version does
 * not allow is written as empty, and a string above the limit is cut between two characters. */
void wire_encode(const wire_type *type, int16_t version, const void *message, tm_frame *frame);
/* The same into the arena, for a message with no records in a file. */
tm_bytes wire_encode_in(tm_arena *arena, const wire_type *type, int16_t version,
                        const void *message);
/* The form of a coordinator's keys and values: the prefix, which is a kind or the version, and then
 * the message. */
tm_bytes wire_encode_prefixed(tm_arena *arena, int16_t prefix, const wire_type *type,
                              int16_t version, const void *message);

/* An array of structs that hold their defaults, which are often -1 and not zero:
 * WIRE_NEW(arena, wire_produce_response_partition, count). A negative count gives none. */
#define WIRE_NEW(arena, name, count) ((name *)wire_new(arena, &name##_type, (ptrdiff_t)(count)))
void *wire_new(tm_arena *arena, const wire_type *type, ptrdiff_t count);

typedef struct {
    int16_t key, version;
    int32_t correlation_id;
    tm_str client_id; /* May be null. */
} wire_request_header;

static inline bool wire_api_has_version(const wire_api *api, int16_t version) {
    return version >= api->version_min && version <= api->version_max;
}

/* The server's side. Reading takes two steps, because the API decides where the header ends. The
 * first sets the key, version and correlation id; the second the client id, and finds the body. */
TM_MUST_USE tm_rc wire_request_peek(tm_bytes frame, wire_request_header *header, tm_error *err);
TM_MUST_USE tm_rc wire_request_read_header(const wire_api *api, tm_bytes frame,
                                           wire_request_header *header, tm_bytes *body,
                                           tm_error *err);
void wire_response_write_header(const wire_api *api, int16_t version, int32_t correlation_id,
                                tm_frame *frame);

/* The client's side. */
void wire_request_write_header(const wire_api *api, int16_t version, int32_t correlation_id,
                               tm_str client_id, tm_frame *frame);
TM_MUST_USE tm_rc wire_response_read_header(const wire_api *api, int16_t version, tm_bytes frame,
                                            int32_t *correlation_id, tm_bytes *body, tm_error *err);
