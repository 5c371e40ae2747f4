/* One partition's part in a replication stream, on both sides (R2 to R4). Each call takes the
 * partition's lock. */
#pragma once

#include "node/partition_state.h"
#include "wire/gen/replication.h"

/* A reply's action. After any but the first, the leader waits for the follower's next fetch. */
enum { REPLICATION_NONE, REPLICATION_APPEND, REPLICATION_CUT, REPLICATION_RESTART };

/* What a leader remembers of a follower's latest fetch. */
typedef struct {
    int32_t broker;
    wire_replica_fetch_partition fetch;
    bool fresh;       /* Its log end has not been looked at yet. */
    bool answered;    /* The follower owes the next fetch. */
    bool repeated;    /* The follower drops the reply to it, if it has had the first. */
    bool catching_up; /* The last reply had old records, and no write waits for this follower. */
    int64_t sent_high_watermark, sent_log_start;
    throttle_ticket ticket;
} replication_request;

typedef enum {
    REPLICATION_TOO_EARLY, /* This node has yet to reach the follower's leader epoch. */
    REPLICATION_OBSOLETE,  /* It will never be answered. */
    REPLICATION_QUIET,     /* There is nothing to tell. */
    REPLICATION_MARKS,     /* Only the HW or the log start has moved, which can wait. */
    REPLICATION_REPLY,     /* `reply` must be sent. The caller releases its region. */
} replication_outcome;

/* With `send_marks`, REPLICATION_MARKS becomes a reply. */
replication_outcome replication_serve(node_partition *p, tm_loop *loop,
                                      replication_request *request, size_t bytes_max,
                                      bool send_marks, tm_arena *arena,
                                      wire_replica_data_partition *reply);

/* False if the partition has nothing to ask of this fetcher's leader. */
TM_MUST_USE bool replication_ask(node_partition *p, const node_watcher *fetcher,
                                 wire_replica_fetch_partition *fetch);
void replication_apply(node_partition *p, const node_watcher *fetcher,
                       const wire_replica_data_partition *reply, tm_arena *arena);
