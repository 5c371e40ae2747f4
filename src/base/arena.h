/* Memory that is freed all at once, such as everything that one request needs. Zeroed is empty. */
#pragma once

#include "base/bytes.h"

typedef struct {
    struct tm_arena_block *blocks;
    size_t allocated; /* Bytes handed out, for callers that enforce a limit. */
} tm_arena;

void *tm_arena_alloc(tm_arena *arena, size_t count, size_t size); /* Zeroed. Never NULL. */
void *tm_arena_copy(tm_arena *arena, const void *memory, size_t size);
tm_str tm_arena_str(tm_arena *arena, tm_str text); /* A NUL-terminated copy; null stays null. */
tm_str tm_arena_format(tm_arena *arena, const char *format, ...) TM_PRINTF(2, 3);
void tm_arena_free(tm_arena *arena); /* Leaves it empty and usable. */

#define TM_ARENA_NEW(arena, type, count)                                                           \
    ((type *)tm_arena_alloc(arena, (size_t)(count), sizeof(type)))
