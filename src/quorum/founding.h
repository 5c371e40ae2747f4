/* What a voter says of itself, and the rule by which empty voters found or join a cluster. Pure. */
#pragma once

#include "quorum/engine.h"
#include "quorum/library.h"
#include "wire/gen/quorum.h"
#include "wire/protocol.h"

/* Chosen once, by one voter, and never changed. */
typedef struct {
    tm_uuid cluster_id;
    uint64_t members[QUORUM_VOTERS_MAX];
    int32_t member_count; /* Zero until the cluster is founded. */
} quorum_founding;

typedef struct {
    raft_id member;                    /* Zero for a voter that has not been heard. */
    int32_t voters[QUORUM_VOTERS_MAX]; /* In its settings, ascending. */
    int32_t voter_count;
    tm_uuid data_cluster_id;
    quorum_founding founding;
    bool can_lead;
    quorum_address address; /* By its own settings. */
    int64_t roster_index;
    int32_t seated[QUORUM_VOTERS_MAX]; /* The nodes in that roster. */
    int32_t seated_count;
    bool is_seeking; /* Not all of its bootstrap servers have answered, or it is none of them. */
    wire_protocol_range protocol;
} quorum_status;

static inline bool quorum_is_founded(const quorum_founding *founding) {
    return founding->member_count > 0;
}
bool quorum_founding_equal(const quorum_founding *a, const quorum_founding *b);
bool quorum_founding_includes(const quorum_founding *founding, raft_id member);
wire_quorum_founding quorum_founding_to_wire(const quorum_founding *founding); /* A view. */
TM_MUST_USE bool quorum_founding_from_wire(const wire_quorum_founding *wire, quorum_founding *out);

/* Why the two can never be in one quorum, or NULL. */
const char *quorum_status_conflict(const quorum_status *self, const quorum_status *other);

typedef enum {
    QUORUM_FOUNDING_WAIT,
    QUORUM_FOUNDING_READY,
    QUORUM_FOUNDING_LOST, /* This node has a cluster's data, but no voter has its metadata. */
} quorum_founding_verdict;

/* For a voter without a founding; `others` are the rest, in order. It takes up the founding that
 * any of them has. Otherwise the lowest voter makes one, once all have said that they are empty.
 * Never while one has other data: brokers delete the partitions that the metadata lacks. */
quorum_founding_verdict quorum_founding_decide(const quorum_status *self,
                                               const quorum_status *others,
                                               tm_uuid fresh_cluster_id, quorum_founding *out);
