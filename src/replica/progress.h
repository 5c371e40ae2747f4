/* How fast a follower copies, and from that, why it is out of sync. It decides nothing. */
#pragma once

#include "base/core.h"

/* The numbers are those of DescribeReplicas. */
typedef enum {
    REPLICA_NO_CAUSE,
    REPLICA_CATCHING_UP,
    REPLICA_TOO_SLOW,
    REPLICA_STALLED,
    REPLICA_DOWN,
} replica_cause;

typedef struct {
    replica_cause cause;
    int64_t records_per_second; /* -1 if not known yet, as is the next. */
    int64_t remaining_ms;
} replica_diagnosis;

/* Zeroed has seen no report. */
typedef struct {
    bool reported, measured;
    int64_t end, moved_ms; /* Its log end, and when that last changed or had nowhere to go. */
    int64_t sample_ms, sample_end, sample_leader_end;
    int32_t rate, leader_rate; /* Records a second. */
} replica_progress;

void replica_progress_note(replica_progress *progress, int64_t end, int64_t leader_end,
                           int64_t now_ms);
/* For a follower that is running and connected. */
replica_diagnosis replica_progress_diagnose(const replica_progress *progress, int64_t leader_end,
                                            int64_t now_ms);
