#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>

static void *checked(void *memory) {
    if (memory == NULL) tm_panic(__FILE__, __LINE__, "out of memory");
    return memory;
}

void *tm_alloc(size_t count, size_t size) {
    return checked(calloc(tm_max_size(count, 1), tm_max_size(size, 1)));
}

void *tm_realloc(void *memory, size_t count, size_t size) {
    return checked(reallocarray(memory, tm_max_size(count, 1), tm_max_size(size, 1)));
}

void *tm_copy(const void *memory, size_t size) {
    void *copy = tm_realloc(NULL, size, 1);
    if (size > 0) memcpy(copy, memory, size);
    return copy;
}

char *tm_strdup(const char *text) {
    return text != NULL ? tm_copy(text, strlen(text) + 1) : NULL;
}

char *tm_format(const char *format, ...) {
    char *text = NULL;
    va_list args;
    va_start(args, format);
    int size = vasprintf(&text, format, args);
    va_end(args);
    return checked(size >= 0 ? text : NULL);
}

void *tm_vec_grow(void *items, size_t count, size_t *capacity, size_t item_size) {
    if (count < *capacity) return items;
    *capacity = tm_max_size(4, *capacity * 2);
    return tm_realloc(items, *capacity, item_size);
}

void tm_vec_remove(void *items, size_t *count, size_t item_size, size_t at, size_t n) {
    TM_ASSERT(at + n <= *count);
    if (n == 0) return;
    char *first = (char *)items + at * item_size;
    memmove(first, first + n * item_size, (*count - at - n) * item_size);
    *count -= n;
}
