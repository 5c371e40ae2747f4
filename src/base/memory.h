/* Allocation. Every size is bounded by a limit before it gets here, so running out of memory ends
 * the process, which the cluster survives like any other crash. */
#pragma once

#include <stdlib.h>
#include <string.h>

#include "base/core.h"

void *tm_alloc(size_t count, size_t size); /* Zeroed. Never NULL. */
void *tm_realloc(void *memory, size_t count, size_t size);
void *tm_copy(const void *memory, size_t size);
char *tm_strdup(const char *text); /* NULL stays NULL. */
char *tm_format(const char *format, ...) TM_PRINTF(1, 2);

#define TM_NEW(type) ((type *)tm_alloc(1, sizeof(type)))

/* A growable array; zeroed is empty. Pushing moves the items. */
#define TM_VEC(type)                                                                               \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }
#define TM_VEC_PUSH(vec, ...)                                                                      \
    do {                                                                                           \
        (vec)->items = tm_vec_grow((vec)->items, (vec)->count, &(vec)->capacity,                   \
                                   sizeof(__typeof__(*(vec)->items)));                             \
        (vec)->items[(vec)->count] = (__VA_ARGS__);                                                \
        (vec)->count++;                                                                            \
    } while (0)
/* Removes `n` items from index `at`, keeping the order of the rest. */
#define TM_VEC_REMOVE(vec, at, n)                                                                  \
    tm_vec_remove((vec)->items, &(vec)->count, sizeof(__typeof__(*(vec)->items)), at, n)
#define TM_VEC_FREE(vec)                                                                           \
    (free((vec)->items), (vec)->items = NULL, (vec)->count = (vec)->capacity = 0)
/* Points `item` at each of `count` elements of `array` in turn; a negative count has none. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define TM_EACH(item, array, count)                                                                \
    for (__typeof__((array)[0]) *item = (array); item - (array) < (ptrdiff_t)(count); item++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Repeats a call that frees the head of a utlist or uthash, until there is none. */
/* NOLINTBEGIN(clang-analyzer-unix.Malloc): it cannot see that deleting the head moves it on. */
#define TM_UNTIL_EMPTY(head, call)                                                                 \
    while ((head) != NULL) (call)
/* NOLINTEND(clang-analyzer-unix.Malloc) */

void *tm_vec_grow(void *items, size_t count, size_t *capacity, size_t item_size);
void tm_vec_remove(void *items, size_t *count, size_t item_size, size_t at, size_t n);
