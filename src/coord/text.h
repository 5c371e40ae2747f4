/* Strings and bytes that the coordinator owns, held in the same views as borrowed ones. */
#pragma once

#include "base/bytes.h"
#include "base/memory.h"

static inline void coord_text_free(tm_str *slot) {
    free((void *)slot->data);
    *slot = (tm_str){0};
}
/* Replaces `*slot` with a copy of `text`. Null stays null. */
static inline void coord_text_set(tm_str *slot, tm_str text) {
    char *copy = text.data != NULL ? tm_alloc(text.size + 1, 1) : NULL;
    if (copy != NULL) memcpy(copy, text.data, text.size);
    coord_text_free(slot);
    *slot = (tm_str){copy, copy != NULL ? text.size : 0};
}
static inline void coord_bytes_set(tm_bytes *slot, tm_bytes bytes) {
    tm_str text = {(const char *)slot->data, slot->size};
    coord_text_set(&text, (tm_str){(const char *)bytes.data, bytes.size});
    *slot = (tm_bytes){(const uint8_t *)text.data, text.size};
}
static inline tm_str coord_text_or_empty(tm_str text) {
    return text.data != NULL ? text : tm_str_of("");
}
static inline tm_bytes coord_bytes_or_empty(tm_bytes bytes) {
    return bytes.data != NULL ? bytes : (tm_bytes){(const uint8_t *)"", 0};
}
/* Equal, where null differs from empty. */
static inline bool coord_text_same(tm_str a, tm_str b) {
    return (a.data == NULL) == (b.data == NULL) && tm_str_equal(a, b);
}
/* Without the spaces and control characters at either end. */
static inline tm_str coord_text_trim(tm_str text) {
    while (text.size > 0 && (uint8_t)text.data[text.size - 1] <= ' ') text.size--;
    while (text.size > 0 && (uint8_t)text.data[0] <= ' ') {
        text = (tm_str){text.data + 1, text.size - 1};
    }
    return text;
}
