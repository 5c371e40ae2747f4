#include "base/buf.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/memory.h"

enum { CAPACITY_MIN = 128 };

void tm_buf_grow(tm_buf *buf, size_t more) {
    TM_ASSERT(more <= SIZE_MAX / 2 - buf->size);
    buf->capacity = tm_max_size(buf->size + more, tm_max_size(CAPACITY_MIN, buf->capacity * 2));
    buf->data = tm_realloc(buf->data, buf->capacity, 1);
}

void tm_buf_free(tm_buf *buf) {
    free(buf->data);
    *buf = (tm_buf){0};
}

void tm_buf_format(tm_buf *buf, const char *format, ...) {
    va_list args;
    va_start(args, format);
    int size = vsnprintf(NULL, 0, format, args);
    va_end(args);
    TM_ASSERT(size >= 0);
    char *room = (char *)tm_buf_reserve(buf, (size_t)size + 1);
    va_start(args, format);
    buf->size += (size_t)vsnprintf(room, (size_t)size + 1, format, args);
    va_end(args);
}

/* The length of the well-formed UTF-8 sequence at `at` if it is no control character, else 0. */
static size_t printable_length(const uint8_t *at, size_t left) {
    if (at[0] < 0x80) return at[0] >= 0x20 && at[0] != 0x7f;
    size_t length = at[0] >= 0xf0 ? 4 : at[0] >= 0xe0 ? 3 : 2;
    if (at[0] < 0xc2 || at[0] > 0xf4 || length > left) return 0;
    uint32_t point = at[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80) return 0;
        point = point << 6 | (at[i] & 0x3fU);
    }
    static const uint32_t least[] = {[2] = 0xa0, [3] = 0x800, [4] = 0x10000};
    bool surrogate = point >= 0xd800 && point <= 0xdfff;
    bool reorders = (point >= 0x2028 && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069);
    return point >= least[length] && point <= 0x10ffff && !surrogate && !reorders ? length : 0;
}

void tm_buf_append_escaped(tm_buf *buf, tm_str text) {
    const uint8_t *bytes = (const uint8_t *)text.data;
    for (size_t i = 0; i < text.size;) {
        size_t length = printable_length(bytes + i, text.size - i);
        if (length == 0) {
            tm_buf_format(buf, "\\x%02x", bytes[i++]);
            continue;
        }
        if (bytes[i] == '"' || bytes[i] == '\\') tm_buf_append(buf, "\\", 1);
        tm_buf_append(buf, bytes + i, length);
        i += length;
    }
    *tm_buf_reserve(buf, 1) = '\0';
}
