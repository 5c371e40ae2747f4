/* A shard's deadlines, in a binary heap. Each timer lives inside its owner; zeroed is stopped. */
#pragma once

#include "base/memory.h"

typedef struct group_timer group_timer;

struct group_timer {
    void (*fire)(void *owner);
    void *owner;
    int64_t due_ms;
    size_t slot; /* Its place in the heap, from one. */
};

typedef TM_VEC(group_timer *) group_timers;

void group_timer_set(group_timers *timers, group_timer *timer, int64_t due_ms,
                     void (*fire)(void *owner), void *owner);
void group_timer_stop(group_timers *timers, group_timer *timer);

static inline bool group_timer_is_set(const group_timer *timer) {
    return timer->slot != 0;
}
static inline int64_t group_timers_next_due_ms(const group_timers *timers) {
    return timers->count > 0 ? timers->items[0]->due_ms : TM_NEVER;
}
