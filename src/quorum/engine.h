/* The real quorum: C-Raft on a net_loop, with its log in a directory of its own. Only voters have
 * one. Every function is called on that loop, or before it runs.
 *
 * The server owns the controller listener. It reads each link's first frame, and passes the link to
 * quorum_engine_accept if quorum_engine_claims it. */
#pragma once

#include "net/loop.h"
#include "quorum/quorum.h"

typedef struct quorum_engine quorum_engine;

typedef struct {
    int32_t id;
    const char *host;
    uint16_t port;
} quorum_voter;

/* Everything is copied. A zero number takes its default. */
typedef struct {
    const char *directory; /* Created if missing, with its parents, and locked. */
    int32_t node_id;
    /* This node among them. They found the cluster, for which all must list the same ids. After
     * that the log says who votes, and these only say where. */
    const quorum_voter *voters;
    size_t voter_count;
    /* Or `voters` has only this node, and these are the voters' addresses, without their ids. */
    const quorum_voter *seeds;
    size_t seed_count;
    /* The cluster that this node's other data belongs to, or zero. No other cluster is joined, and
     * none is founded. */
    tm_uuid cluster_id;
    int32_t election_timeout_ms; /* Of silence from the leader; 400. */
    int32_t snapshot_entries;    /* Between snapshots; 1024. */
    /* The quorum cannot go on, and calls no handler again. This must end the process, so that
     * nothing more is written. */
    void (*on_failure)(void *context, const tm_error *err);
    void *context;
} quorum_engine_options;

TM_MUST_USE tm_rc quorum_engine_open(net_loop *loop, const quorum_engine_options *options,
                                     quorum_engine **out, tm_error *err);
quorum *quorum_engine_quorum(quorum_engine *engine);
/* Calls no handler again. The engine frees itself once its disk writes have ended: within the next
 * turns of the loop, or in net_loop_free. */
void quorum_engine_close(quorum_engine *engine);

static inline bool quorum_engine_claims(const uint8_t *first_frame, size_t size) {
    return size >= 2 && tm_load_be16(first_frame) >= 1000 && tm_load_be16(first_frame) <= 1019;
}
/* Called from the link's on_frame. Takes the link, whose old handler hears nothing more. */
void quorum_engine_accept(quorum_engine *engine, tm_link *link, const uint8_t *first_frame,
                          size_t size);
