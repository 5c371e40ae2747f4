/* One partition's state as the metadata log holds it. Sets of replicas are bit masks over the
 * positions in `replicas`, called slots. */
#pragma once

#include "base/core.h"

enum { META_REPLICAS_MAX = 16, META_NO_BROKER = -1, META_QUORUM_NONE = 0 };

typedef uint32_t meta_slots;

typedef struct {
    int32_t broker;
    int64_t stamp; /* For a witness: the broker epoch under which it was admitted or elected. */
} meta_replica;

/* A reassignment under way (R32). Zeroed is none. A replica in both sets came with a wish that has
 * since been withdrawn. */
typedef struct {
    meta_slots adding;               /* Not assigned before it began. */
    meta_slots removing;             /* Not assigned once it ends. */
    int8_t order[META_REPLICAS_MAX]; /* Every slot: those that stay, in their new order, first. */
} meta_move;

typedef struct {
    int32_t leader; /* META_NO_BROKER while an election is open. */
    int32_t leader_epoch;
    int32_t partition_epoch; /* Raised by every change. */
    meta_slots isr, elr;     /* Together, the witnesses. */
    int32_t quorum;          /* The least acks=n that may be answered ahead of the HW. */
    int32_t awaited;         /* A stopped leader whose answer a clean election needs, or none. */
    int32_t replica_count;
    meta_replica replicas[META_REPLICAS_MAX]; /* The first is the preferred leader. */
    meta_move move;
    bool shrunk; /* A replica was unassigned in this leader epoch, so none may be added in it. */
} meta_partition;

/* A change that a leader asks the controller to commit. */
typedef struct {
    int32_t leader_epoch, partition_epoch; /* The state that it builds on. */
    meta_slots isr, elr;
    int32_t quorum;
    int64_t stamps[META_REPLICAS_MAX];
    int32_t successor; /* The broker to hand over to, or none. */
    int64_t successor_epoch;
} meta_proposal;

/* Where a log ends: its newest epoch marker (-1 for none) and its LEO, compared in that order. */
typedef struct {
    int32_t epoch;
    int64_t offset;
} meta_log_end;

static inline meta_slots meta_slot_bit(int slot) {
    TM_ASSERT(slot >= 0);
    return (meta_slots)1 << slot;
}
static inline bool meta_slots_have(meta_slots slots, int slot) {
    return slot >= 0 && (slots & meta_slot_bit(slot)) != 0;
}
static inline int32_t meta_slots_count(meta_slots slots) {
    return __builtin_popcount(slots);
}

/* The broker's slot, or -1. */
static inline int meta_partition_slot(const meta_partition *partition, int32_t broker) {
    for (int slot = 0; slot < partition->replica_count; slot++) {
        if (partition->replicas[slot].broker == broker) return slot;
    }
    return -1;
}

static inline meta_slots meta_partition_slots(const meta_partition *partition) {
    return meta_slot_bit(partition->replica_count) - 1;
}
static inline bool meta_partition_is_moving(const meta_partition *partition) {
    return (partition->move.adding | partition->move.removing) != 0;
}

/* The replication factor. During a reassignment, the smaller of the old and the new. */
static inline int32_t meta_partition_factor(const meta_partition *partition) {
    return partition->replica_count - (int32_t)tm_max(meta_slots_count(partition->move.adding),
                                                      meta_slots_count(partition->move.removing));
}

/* The replicas that must be in sync before a reassignment ends: the new ones, and all that stay if
 * an old one is to go. A cancelled one therefore waits for none. */
static inline meta_slots meta_move_required(const meta_partition *partition) {
    const meta_move *move = &partition->move;
    bool drops_old = (move->removing & ~move->adding) != 0;
    return (drops_old ? meta_partition_slots(partition) : move->adding) & ~move->removing;
}

/* How many of these witnesses hold every promised record. */
static inline int32_t meta_quorum_size(int32_t least_acks, meta_slots witnesses) {
    int32_t count = meta_slots_count(witnesses);
    return least_acks == META_QUORUM_NONE || least_acks > count ? count : least_acks;
}

static inline int meta_log_end_compare(meta_log_end a, meta_log_end b) {
    if (a.epoch != b.epoch) return a.epoch < b.epoch ? -1 : 1;
    return (a.offset > b.offset) - (a.offset < b.offset);
}
