/* A shard's deadlines, in a binary heap. Each timer lives inside its owner; zeroed is stopped. */
#pragma once

#include "base/memory.h"

typedef struct coord_timer coord_timer;

struct coord_timer {
    void (*fire)(void *owner);
    void *owner;
    int64_t due_ms;
    size_t slot; /* Its place in the heap, from one. */
};

typedef TM_VEC(coord_timer *) coord_timers;

void coord_timer_set(coord_timers *timers, coord_timer *timer, int64_t due_ms,
                     void (*fire)(void *owner), void *owner);
void coord_timer_stop(coord_timers *timers, coord_timer *timer);

static inline bool coord_timer_is_set(const coord_timer *timer) {
    return timer->slot != 0;
}
static inline int64_t coord_timers_next_due_ms(const coord_timers *timers) {
    return timers->count > 0 ? timers->items[0]->due_ms : TM_NEVER;
}
