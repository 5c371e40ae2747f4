/* Deadlines in a binary heap, for a loop or a coordinator. Each timer lives inside its owner. */
#pragma once

#include "base/memory.h"

typedef void tm_callback(void *context);

/* Zeroed is stopped. */
typedef struct {
    tm_callback *run;
    void *context;
    int64_t due_ms;
    size_t slot; /* Its place in the heap, from one; zero when it is not scheduled. */
} tm_timer;

typedef TM_VEC(tm_timer *) tm_timers;

/* Sets or moves the timer. TM_NEVER stops it. */
void tm_timers_schedule(tm_timers *timers, tm_timer *timer, int64_t due_ms);
/* Stops the earliest, and runs it. */
void tm_timers_run_first(tm_timers *timers);

static inline void tm_timers_start(tm_timers *timers, tm_timer *timer, int64_t due_ms,
                                   tm_callback *run, void *context) {
    timer->run = run;
    timer->context = context;
    tm_timers_schedule(timers, timer, due_ms);
}
static inline void tm_timers_stop(tm_timers *timers, tm_timer *timer) {
    tm_timers_schedule(timers, timer, TM_NEVER);
}
static inline int64_t tm_timers_next_due_ms(const tm_timers *timers) {
    return timers->count > 0 ? timers->items[0]->due_ms : TM_NEVER;
}
static inline bool tm_timer_is_set(const tm_timer *timer) {
    return timer->slot != 0;
}
