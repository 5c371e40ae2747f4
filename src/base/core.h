/* Assertions and the few macros that every module uses. Assertions stay on in release builds, and
 * guard only what our own bugs can break: never a client's, peer's or disk's bytes. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TM_MUST_USE __attribute__((warn_unused_result))
#define TM_UNUSED __attribute__((unused))
#define TM_PRINTF(format_at, args_at) __attribute__((format(printf, format_at, args_at)))
#define TM_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define TM_CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

#define TM_ASSERT(condition)                                                                       \
    (__builtin_expect(!!(condition), 1) ? (void)0 : tm_panic(__FILE__, __LINE__, #condition))
#define TM_UNREACHABLE() tm_panic(__FILE__, __LINE__, "unreachable")

#define TM_NEVER INT64_MAX /* A time that does not come. */

_Noreturn void tm_panic(const char *file, int line, const char *what);

static inline int64_t tm_min(int64_t a, int64_t b) {
    return a < b ? a : b;
}
static inline int64_t tm_max(int64_t a, int64_t b) {
    return a > b ? a : b;
}
static inline size_t tm_min_size(size_t a, size_t b) {
    return a < b ? a : b;
}
static inline size_t tm_max_size(size_t a, size_t b) {
    return a > b ? a : b;
}
