#include "base/arena.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/memory.h"

/* The first block fits malloc's per-thread cache; later ones grow with use. */
enum { BLOCK_BYTES_MIN = 960, BLOCK_BYTES_MAX = 64 * 1024 };

struct tm_arena_block {
    struct tm_arena_block *next;
    size_t used, capacity;
    alignas(max_align_t) uint8_t data[];
};

static void *take(tm_arena *arena, size_t size) {
    size = (size + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    struct tm_arena_block *block = arena->blocks;
    if (block == NULL || size > block->capacity - block->used) {
        size_t usual = tm_min_size(BLOCK_BYTES_MAX, tm_max_size(BLOCK_BYTES_MIN, arena->allocated));
        size_t capacity = tm_max_size(size, usual);
        block = tm_realloc(NULL, sizeof *block + capacity, 1);
        *block = (struct tm_arena_block){.next = arena->blocks, .capacity = capacity};
        arena->blocks = block;
    }
    block->used += size;
    arena->allocated += size;
    return block->data + block->used - size;
}

void *tm_arena_alloc(tm_arena *arena, size_t count, size_t size) {
    size_t total = 0;
    TM_ASSERT(!__builtin_mul_overflow(count, size, &total));
    return memset(take(arena, total), 0, total);
}

void *tm_arena_copy(tm_arena *arena, const void *memory, size_t size) {
    void *copy = take(arena, size);
    return size > 0 ? memcpy(copy, memory, size) : copy;
}

tm_str tm_arena_str(tm_arena *arena, tm_str text) {
    if (text.data == NULL) return text;
    char *copy = memcpy(take(arena, text.size + 1), text.data, text.size);
    copy[text.size] = '\0';
    return (tm_str){copy, text.size};
}

tm_str tm_arena_format(tm_arena *arena, const char *format, ...) {
    va_list args;
    va_start(args, format);
    int size = vsnprintf(NULL, 0, format, args);
    va_end(args);
    TM_ASSERT(size >= 0);
    char *text = take(arena, (size_t)size + 1);
    va_start(args, format);
    (void)vsnprintf(text, (size_t)size + 1, format, args);
    va_end(args);
    return (tm_str){text, (size_t)size};
}

void tm_arena_free(tm_arena *arena) {
    /* The arena may live inside one of its own blocks. */
    struct tm_arena_block *block = arena->blocks;
    *arena = (tm_arena){0};
    while (block != NULL) {
        struct tm_arena_block *next = block->next;
        free(block);
        block = next;
    }
}
