#include "base/timers.h"

/* Slots count from one, so that slot n's parent is n / 2. */
static tm_timer *at(const tm_timers *timers, size_t slot) {
    return timers->items[slot - 1];
}

static void put(tm_timers *timers, size_t slot, tm_timer *timer) {
    timers->items[slot - 1] = timer;
    timer->slot = slot;
}

/* Moves the timer from `slot` to where its time belongs. */
static void settle(tm_timers *timers, size_t slot, tm_timer *timer) {
    for (; slot > 1 && at(timers, slot / 2)->due_ms > timer->due_ms; slot /= 2)
        put(timers, slot, at(timers, slot / 2));
    for (size_t child = slot * 2; child <= timers->count; slot = child, child *= 2) {
        if (child < timers->count && at(timers, child + 1)->due_ms < at(timers, child)->due_ms)
            child++;
        if (at(timers, child)->due_ms >= timer->due_ms) break;
        put(timers, slot, at(timers, child));
    }
    put(timers, slot, timer);
}

void tm_timers_schedule(tm_timers *timers, tm_timer *timer, int64_t due_ms) {
    timer->due_ms = due_ms;
    if (due_ms != TM_NEVER) {
        if (timer->slot == 0) TM_VEC_PUSH(timers, timer);
        settle(timers, timer->slot != 0 ? timer->slot : timers->count, timer);
    } else if (timer->slot != 0) {
        tm_timer *last = timers->items[--timers->count];
        if (last != timer) settle(timers, timer->slot, last);
        timer->slot = 0;
    }
}

void tm_timers_run_first(tm_timers *timers) {
    tm_timer *timer = at(timers, 1);
    tm_timers_stop(timers, timer);
    timer->run(timer->context);
}
