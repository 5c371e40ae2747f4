/* The replicated metadata log as the controller sees it, real (quorum/engine.h) or simulated. It is
 * used on the control loop only. Node ids are Kafka's, from zero.
 *
 * No handler is called from inside one of these functions. The cluster id is agreed when the
 * cluster is founded, so it is known before any of apply, restore and on_lead. A restarted node
 * replays its snapshot, then the entries after it as it learns that they are committed. */
#pragma once

#include "base/buf.h"
#include "base/error.h"
#include "base/uuid.h"
#include "quorum/roster.h"

#define QUORUM_NO_NODE (-1)
#define QUORUM_ENTRY_BYTES_MAX ((size_t)16 << 20)
#define QUORUM_SNAPSHOT_BYTES_MAX ((size_t)512 << 20)

typedef struct quorum quorum;

typedef enum {
    QUORUM_COMMITTED, /* And applied here. */
    QUORUM_REFUSED,   /* Not written, as the disks are full. Still the leader: try again later. */
    QUORUM_UNKNOWN,   /* It may or may not be applied later. on_resign follows. */
} quorum_outcome;

typedef struct {
    int64_t epoch;             /* Higher than that of any earlier leader. */
    int32_t previous_leader;   /* The last other leader that this node followed, or none. */
    int64_t previous_heard_ms; /* When it was last heard, on the loop's clock (R36). */
} quorum_term;

typedef struct {
    int32_t node;
    bool removes; /* Otherwise it is added. */
} quorum_change;

/* One member, as the leader sees it. Times are on the loop's clock. All may be -1 for unknown. */
typedef struct {
    int64_t term, committed; /* The leader's. */
    int64_t entries;         /* How many of the leader's it has stored. */
    int64_t heard_ms, caught_up_ms;
} quorum_progress;

typedef struct {
    /* These three keep the state, on every voter. They must be deterministic and must not call the
     * quorum, except for quorum_cluster_id; their bytes are gone after the call. */
    void (*apply)(void *context, tm_bytes entry);
    void (*snapshot)(void *context, tm_buf *out); /* Appends the whole state. */
    /* Replaces the whole state. False if it cannot be read, which ends the node. */
    bool (*restore)(void *context, tm_bytes snapshot);

    /* The rest may call any function below. on_lead and on_resign alternate. */
    void (*on_lead)(void *context, const quorum_term *term); /* All earlier entries are applied. */
    void (*on_resign)(void *context);
    void (*on_outcome)(void *context, quorum_outcome outcome); /* Once for each proposal. */
    /* The leader, quorum_votes, quorum_stands_by or the roster changed. Optional. */
    void (*on_change)(void *context);
} quorum_handler;

typedef struct {
    void (*start)(quorum *q);
    void (*propose)(quorum *q, tm_bytes entry);
    bool (*votes)(quorum *q);
    tm_uuid (*cluster_id)(quorum *q);
    void (*step_aside)(quorum *q);
    void (*suspect)(quorum *q, int32_t node_id);

    /* All NULL in a quorum whose voters are fixed. */
    const quorum_roster *(*roster)(quorum *q);
    bool (*stands_by)(quorum *q);
    quorum_progress (*progress)(quorum *q, int32_t node_id);
    tm_rc (*work_toward)(quorum *q, quorum_change change, tm_error *obstacle);
} quorum_ops;

struct quorum {
    const quorum_ops *ops;
    const quorum_handler *handler;
    void *context;
};

/* Once. Handlers are called from a later turn on. Whoever made the quorum also ends it; a user that
 * goes away first sets `handler` to NULL, and hears nothing more. */
static inline void quorum_start(quorum *q, const quorum_handler *handler, void *context) {
    q->handler = handler;
    q->context = context;
    q->ops->start(q);
}
/* Copies the entry. Only between on_lead and on_resign, and one at a time: the next may follow in
 * on_outcome. An entry is applied to exactly the state that its proposer had, or not at all. */
static inline void quorum_propose(quorum *q, tm_bytes entry) {
    q->ops->propose(q, entry);
}
/* False until the cluster is founded, and on a wiped voter until it has caught up. */
static inline bool quorum_votes(quorum *q) {
    return q->ops->votes(q);
}
/* Zero until it is agreed. */
static inline tm_uuid quorum_cluster_id(quorum *q) {
    return q->ops->cluster_id(q);
}
/* For a graceful stop: from now on this node passes leadership to another whenever it has it and
 * another can take it. on_resign reports success; the caller bounds the wait. */
static inline void quorum_step_aside(quorum *q) {
    q->ops->step_aside(q);
}
/* A connection to the node was refused. If it led, the election need not wait for its silence. */
static inline void quorum_suspect(quorum *q, int32_t node_id) {
    q->ops->suspect(q, node_id);
}
/* The latest that this node knows to be committed, or NULL if the voters are fixed. */
static inline const quorum_roster *quorum_get_roster(quorum *q) {
    return q->ops->roster != NULL ? q->ops->roster(q) : NULL;
}
/* Whether this node is outside the quorum: removed from it, or not yet added. */
static inline bool quorum_stands_by(quorum *q) {
    return q->ops->stands_by != NULL && q->ops->stands_by(q);
}
/* These two are for a leader that has a roster. */
static inline quorum_progress quorum_progress_of(quorum *q, int32_t node_id) {
    return q->ops->progress(q, node_id);
}
/* Ask again every 100 ms or so, until the roster shows the change. A leader that is to be removed
 * hands over instead: ask the next one. TM_INVALID and TM_LIMIT will not pass by waiting. */
TM_MUST_USE static inline tm_rc quorum_work_toward(quorum *q, quorum_change change,
                                                   tm_error *obstacle) {
    return q->ops->work_toward(q, change, obstacle);
}
