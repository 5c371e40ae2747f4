#include "node/throttle.h"

enum {
    TURNS_PER_SECOND = 10,
    /* Unused time is kept for this long, so that a replica that has all but caught up need not
     * wait, and can join the ISR (R15). */
    BURST_MS = 250,
};

void throttle_init(node_throttle *throttle) {
    *throttle = (node_throttle){.rate = INT64_MAX};
    pthread_mutex_init(&throttle->mutex, NULL);
}

void throttle_destroy(node_throttle *throttle) {
    pthread_mutex_destroy(&throttle->mutex);
}

void throttle_set_rate(node_throttle *throttle, int64_t rate) {
    TM_ASSERT(rate > 0);
    pthread_mutex_lock(&throttle->mutex);
    if (rate != throttle->rate) {
        throttle->rate = rate;
        throttle->generation++;
        throttle->booked_us = 0;
    }
    pthread_mutex_unlock(&throttle->mutex);
}

int64_t throttle_turn_bytes(node_throttle *throttle, int64_t bytes_max) {
    pthread_mutex_lock(&throttle->mutex);
    int64_t bytes = throttle->rate / TURNS_PER_SECOND;
    pthread_mutex_unlock(&throttle->mutex);
    return tm_max(1, tm_min(bytes, bytes_max));
}

int64_t throttle_book(node_throttle *throttle, throttle_ticket *ticket, int64_t bytes,
                      int64_t now_ms) {
    pthread_mutex_lock(&throttle->mutex);
    if (ticket->generation != throttle->generation)
        *ticket = (throttle_ticket){.generation = throttle->generation};
    if (bytes > ticket->credit) {
        int64_t lacking = tm_min(bytes - ticket->credit, INT32_MAX);
        throttle->booked_us = tm_max(throttle->booked_us, (now_ms - BURST_MS) * 1000) +
                              lacking * 1000000 / throttle->rate;
        ticket->credit = bytes;
        ticket->due_ms = throttle->booked_us / 1000;
    }
    pthread_mutex_unlock(&throttle->mutex);
    return ticket->due_ms;
}
