/* A limit on the bytes a second that a node sends to, or fetches for, replicas that are catching
 * up. Each books what it wants next and is told when it may go, so they take turns and none polls.
 * Safe on any thread; no other lock is taken under its own. */
#pragma once

#include <pthread.h>

#include "base/core.h"

typedef struct {
    pthread_mutex_t mutex;
    int64_t rate;       /* INT64_MAX for no limit. */
    int64_t generation; /* Raised with each new rate, which voids all bookings. */
    int64_t booked_us;  /* When all that has been booked may have gone. */
} node_throttle;

/* One replica's booking. Zeroed is none. */
typedef struct {
    int64_t generation;
    int64_t credit; /* Bytes booked and not yet used; negative if it has used more. */
    int64_t due_ms;
} throttle_ticket;

void throttle_init(node_throttle *throttle);
void throttle_destroy(node_throttle *throttle);
void throttle_set_rate(node_throttle *throttle, int64_t rate);

/* The most that one turn should take, out of `bytes_max`. */
int64_t throttle_turn_bytes(node_throttle *throttle, int64_t bytes_max);
/* Raises the ticket's credit to `bytes` if it is below, and returns when that may be used. */
int64_t throttle_book(node_throttle *throttle, throttle_ticket *ticket, int64_t bytes,
                      int64_t now_ms);
