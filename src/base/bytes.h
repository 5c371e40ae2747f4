/* Borrowed views of bytes and text, and big-endian integers. A view whose data is NULL is null,
 * which the Kafka protocol tells apart from empty. */
#pragma once

#include <endian.h>
#include <string.h>

#include "base/core.h"

typedef struct {
    const uint8_t *data;
    size_t size;
} tm_bytes;

typedef struct {
    const char *data; /* Not NUL-terminated. */
    size_t size;
} tm_str;

/* The arguments for "%.*s". */
#define TM_STR_ARGS(text) (int)(text).size, (text).data != NULL ? (text).data : ""

static inline tm_str tm_str_of(const char *text) {
    return (tm_str){text, text != NULL ? strlen(text) : 0};
}
static inline bool tm_str_equal(tm_str a, tm_str b) {
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}
static inline bool tm_str_is(tm_str a, const char *b) {
    return tm_str_equal(a, tm_str_of(b));
}
/* By bytes, as strcmp. Null sorts as empty. */
static inline int tm_str_compare(tm_str a, tm_str b) {
    size_t shared = tm_min_size(a.size, b.size);
    int order = shared > 0 ? memcmp(a.data, b.data, shared) : 0;
    return order != 0 ? order : (a.size > b.size) - (a.size < b.size);
}
static inline bool tm_str_ends_with(tm_str text, const char *end) {
    size_t size = strlen(end);
    return text.size >= size && tm_str_is((tm_str){text.data + text.size - size, size}, end);
}

#define TM_DEFINE_BIG_ENDIAN(bits)                                                                 \
    static inline uint##bits##_t tm_load_be##bits(const void *from) {                              \
        uint##bits##_t value;                                                                      \
        memcpy(&value, from, sizeof value);                                                        \
        return be##bits##toh(value);                                                               \
    }                                                                                              \
    static inline void tm_store_be##bits(void *to, uint##bits##_t value) {                         \
        value = htobe##bits(value);                                                                \
        memcpy(to, &value, sizeof value);                                                          \
    }
TM_DEFINE_BIG_ENDIAN(16)
TM_DEFINE_BIG_ENDIAN(32)
TM_DEFINE_BIG_ENDIAN(64)
#undef TM_DEFINE_BIG_ENDIAN
