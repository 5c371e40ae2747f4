/* Groups a leader's writes when each must be synced, since a sync costs about the same for one
 * batch as for many. All replicas sync the same group, a round, and the next begins when its writes
 * have been answered. If producers show a fixed limit on writes in flight, it also waits for those
 * that the answers set free. No write waits long. Pure; no promise depends on it. */
#pragma once

#include "base/core.h"

enum { REPLICA_ROUND_WAIT_MS_MAX = 5 };

/* Zeroed is new. */
typedef struct {
    int64_t end;    /* Of the log, when the last round began. */
    int64_t due_ms; /* When the writes since then stop waiting. */
    int32_t writes, next_writes;
    int32_t window, confidence; /* Writes in flight at a round's end, and how often of late. */
    bool unanswered;
    bool withholds; /* Followers get only what is below `end`. */
} replica_round;

void replica_round_add_write(replica_round *round, int64_t now_ms);
/* The caller sees to this at `due_ms`, while the round withholds. True if that ends the wait. */
bool replica_round_expire(replica_round *round, int64_t now_ms);
bool replica_round_may_begin(const replica_round *round);
void replica_round_begin(replica_round *round, int64_t log_end);
void replica_round_answered(replica_round *round);
