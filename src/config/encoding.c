#include "config/encoding.h"

static void append_code_point(tm_buf *utf8, uint32_t point) {
    static const uint8_t lead[] = {0x00, 0xc0, 0xe0, 0xf0};
    size_t extra = (size_t)(point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    uint8_t *bytes = tm_buf_extend(utf8, extra + 1);
    for (size_t i = extra; i > 0; i--, point >>= 6) bytes[i] = (uint8_t)(0x80 | (point & 0x3f));
    bytes[0] = (uint8_t)(lead[extra] | point);
}

void config_append_utf16(tm_buf *utf8, uint32_t *pending, uint32_t unit) {
    uint32_t high = *pending;
    *pending = 0;
    if (unit >= 0xd800 && unit < 0xdc00) {
        *pending = unit;
    } else if (unit >= 0xdc00 && unit < 0xe000) {
        append_code_point(utf8,
                          high == 0 ? 0xfffd : 0x10000 + ((high - 0xd800) << 10) + unit - 0xdc00);
    } else {
        append_code_point(utf8, unit);
    }
}

static bool is_utf8(tm_bytes content) {
    size_t awaited = 0;
    for (size_t i = 0; i < content.size; i++) {
        uint8_t byte = content.data[i];
        if (((byte & 0xc0) == 0x80) != (awaited > 0)) return false;
        if (awaited > 0) {
            awaited--;
        } else if (byte >= 0x80) {
            if (byte < 0xc2 || byte > 0xf4) return false;
            awaited = (size_t)1 + (byte >= 0xe0) + (byte >= 0xf0);
        }
    }
    return awaited == 0;
}

static bool skip_mark(tm_bytes *content, const char *mark) {
    size_t size = strlen(mark);
    if (content->size < size || memcmp(content->data, mark, size) != 0) return false;
    *content = (tm_bytes){content->data + size, content->size - size};
    return true;
}

bool config_decode_text(tm_bytes content, tm_buf *utf8) {
    (void)tm_buf_reserve(utf8, content.size);
    /* With no mark, the zero half of the first character gives UTF-16 away. */
    bool little = skip_mark(&content, "\xff\xfe");
    bool big = !little && skip_mark(&content, "\xfe\xff");
    if (!little && !big && content.size >= 2) {
        little = content.data[1] == 0;
        big = content.data[0] == 0;
    }
    if (!little && !big) skip_mark(&content, "\xef\xbb\xbf"); /* Later lines may belie it. */
    if (little || big) {
        if (content.size % 2 != 0) return false;
        uint32_t pending = 0;
        for (size_t i = 0; i < content.size; i += 2) {
            uint16_t unit = tm_load_be16(content.data + i);
            config_append_utf16(utf8, &pending, little ? __builtin_bswap16(unit) : unit);
        }
    } else if (is_utf8(content)) {
        tm_buf_append(utf8, content.data, content.size);
    } else {
        for (size_t i = 0; i < content.size; i++) append_code_point(utf8, content.data[i]);
    }
    return memchr(utf8->data, 0, utf8->size) == NULL;
}
