/* Finds the items that a request names more than once. */
#pragma once

#include "base/arena.h"

/* Marks each item whose key another has too: the first of them as CONTROLLER_REPEATED, and the rest
 * as CONTROLLER_REPETITION. */
typedef enum { CONTROLLER_UNIQUE, CONTROLLER_REPEATED, CONTROLLER_REPETITION } controller_repeat;
controller_repeat *controller_find_repeats(const tm_str *keys, int32_t count, tm_arena *arena);
