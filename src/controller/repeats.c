#include "controller/repeats.h"

#include <stdlib.h>

static int compare_keys(const void *a, const void *b) {
    const tm_str *left = *(const tm_str *const *)a, *right = *(const tm_str *const *)b;
    int sign = tm_str_compare(*left, *right);
    return sign != 0 ? sign : (left > right) - (left < right);
}

controller_repeat *controller_find_repeats(const tm_str *keys, int32_t count, tm_arena *arena) {
    controller_repeat *marks = TM_ARENA_NEW(arena, controller_repeat, count);
    const tm_str **sorted = TM_ARENA_NEW(arena, const tm_str *, count);
    for (int32_t at = 0; at < count; at++) sorted[at] = &keys[at];
    qsort(sorted, (size_t)count, sizeof *sorted, compare_keys);
    for (int32_t at = 1; at < count; at++) {
        if (!tm_str_equal(*sorted[at - 1], *sorted[at])) continue;
        controller_repeat *previous = &marks[sorted[at - 1] - keys];
        if (*previous == CONTROLLER_UNIQUE) *previous = CONTROLLER_REPEATED;
        marks[sorted[at] - keys] = CONTROLLER_REPETITION;
    }
    return marks;
}
