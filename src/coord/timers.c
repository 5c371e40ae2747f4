#include "coord/timers.h"

static coord_timer *at(const coord_timers *timers, size_t slot) {
    return timers->items[slot - 1];
}

static void put(coord_timers *timers, size_t slot, coord_timer *timer) {
    timers->items[slot - 1] = timer;
    timer->slot = slot;
}

/* Moves the timer from `slot` to where its time belongs. */
static void settle(coord_timers *timers, size_t slot, coord_timer *timer) {
    for (; slot > 1 && at(timers, slot / 2)->due_ms > timer->due_ms; slot /= 2) {
        put(timers, slot, at(timers, slot / 2));
    }
    for (size_t child = slot * 2; child <= timers->count; child = slot * 2) {
        if (child < timers->count && at(timers, child + 1)->due_ms < at(timers, child)->due_ms) {
            child++;
        }
        if (at(timers, child)->due_ms >= timer->due_ms) break;
        put(timers, slot, at(timers, child));
        slot = child;
    }
    put(timers, slot, timer);
}

void coord_timer_set(coord_timers *timers, coord_timer *timer, int64_t due_ms,
                     void (*fire)(void *owner), void *owner) {
    if (timer->slot == 0) {
        TM_VEC_PUSH(timers, timer);
        timer->slot = timers->count;
    }
    *timer = (coord_timer){fire, owner, due_ms, timer->slot};
    settle(timers, timer->slot, timer);
}

void coord_timer_stop(coord_timers *timers, coord_timer *timer) {
    if (timer->slot == 0) return;
    coord_timer *last = timers->items[--timers->count];
    if (last != timer) settle(timers, timer->slot, last);
    timer->slot = 0;
}
