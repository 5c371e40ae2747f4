/* What the checker knows of each partition.
 *
 * Only an epoch's leader adds records to it, so all logs are paths through one tree, in which an
 * epoch branches from the one before it. Once a log is known to lie on the tree (I2), its log end
 * says all that it holds, and "holds" is a walk towards the root. */
#pragma once

#include "config/topic.h"
#include "meta/image.h"
#include "sim/world/world.h"

#define SIM_EMPTY_LOG ((meta_log_end){-1, 0})
#define SIM_END "(%d, %" PRId64 ")"
#define SIM_END_OF(end) (end).epoch, (end).offset

typedef struct {
    int64_t base, end;
    int64_t size, timestamp;
    uint32_t crc;
    int64_t producer_id;
    int16_t producer_epoch;
    int32_t last_sequence;
    int64_t ticket; /* In the ledger, or SIM_NO_TICKET. */
} sim_batch;

typedef struct {
    uint32_t key, value; /* As checksums. */
    bool is_tombstone;
    bool is_transactional; /* Then I16 says whether it may go. */
    int64_t timestamp;
} sim_record;

typedef enum {
    SIM_NO_LEADER,
    SIM_BY_CREATION,
    SIM_BY_ELECTION,
    SIM_BY_HAND_OVER,
    SIM_BY_RENEWAL, /* The same leader goes on. */
    SIM_BY_RECOVERY,
    SIM_BY_UNCLEAN_ELECTION,
} sim_choice;

typedef struct {
    sim_choice choice;
    int leader;
    int64_t broker_epoch;
    meta_log_end won_with;
    meta_log_end rivals[SIM_NODES_MAX]; /* What a recovery election had to consider. */
    int64_t process;                    /* Which of the leader's processes led, or zero. */
    bool handed_over;

    bool begun; /* Its marker has been seen. */
    int32_t parent;
    int64_t start, end;
    TM_VEC(sim_batch) batches;
    TM_VEC(sim_record) records; /* Only of a compacted log. */
    int64_t high_watermark;     /* The greatest that its leader reached by itself. */
    int64_t visible_end;        /* Its records up to here have been below some leader's HW. */
    /* How far each node has ever held it, on disk where R21 applies; or -1. */
    int64_t reached[SIM_NODES_MAX];
} sim_epoch;

typedef struct {
    meta_log_end end; /* In the epoch that made it. */
    bool visible;     /* Below a HW, so that every witness must hold it. */
    bool binding;     /* False if an AP topic made it below its minimum. */
} sim_promise;

/* A replica as last seen, even if its node is down. */
typedef struct {
    meta_log_end end, durable_end;
    meta_log_end kept; /* What its next start must find. */
    int64_t log_start, high_watermark, bytes;
    int64_t process; /* In which it was last read in full. */
    int role;
    bool may_delete; /* It has been unassigned, and has been no witness since. */
    int32_t led_epoch, proposed_epoch;
    struct {
        int32_t leader_epoch;
        int64_t broker_epoch;
        meta_log_end end;
    } poll;
} sim_replica;

typedef struct {
    tm_uuid topic_id;
    int32_t index;
    char name[64]; /* As "topic-0". */
    bool deleted, internal, may_be_forced;
    bool compacted; /* Its batches may lose records, or go. */
    config_topic config;
    meta_partition state; /* As committed. */
    int32_t first_factor, least_factor;
    /* Of min.insync.replicas: a leader may act on any value that it has had. */
    int32_t least_minimum, greatest_minimum;
    TM_VEC(sim_epoch) epochs;
    TM_VEC(sim_promise) promises;
    meta_log_end promised, visible; /* The greatest binding promises; each contains the rest. */
    int64_t losses;                 /* How often the rules have let promises go. */
    int64_t deleted_end;            /* The greatest log start that a leader has had. */
    int64_t deletable_end;          /* The greatest that an operator has asked for. */
    sim_replica replicas[SIM_NODES_MAX];

    TM_VEC(int32_t) consumed; /* By offset: the epoch of the record that consumers saw, or -1. */
} sim_partition;

typedef struct {
    int64_t process; /* Counts its starts. */
    bool suspect;    /* It has crashed, and has not registered since. */
} sim_node_facts;

typedef struct {
    const meta_image *image;
    TM_VEC(sim_partition *) partitions;
    sim_node_facts nodes[SIM_NODES_MAX];
} sim_history;

extern sim_history history;

#define SIM_EACH_PARTITION(p)                                                                      \
    TM_EACH (each_partition, history.partitions.items, history.partitions.count)                   \
        for (sim_partition * (p) = *each_partition; (p) != NULL && !(p)->deleted; (p) = NULL)

sim_partition *sim_partition_find(tm_uuid topic, int32_t index); /* NULL if there never was one. */
sim_partition *sim_partition_named(const char *topic, int32_t index);
void sim_partition_free(sim_partition *p);

/* Makes room for it if need be, which moves the others. */
sim_epoch *sim_epoch_of(sim_partition *p, int32_t epoch);
/* Whether a log with this end holds every record and marker of the other. */
bool sim_holds(const sim_partition *p, meta_log_end log, meta_log_end other);
/* The epoch in which a log with this end has that offset, or -1. */
int32_t sim_epoch_at(const sim_partition *p, meta_log_end log, int64_t offset);
const sim_batch *sim_batch_at(const sim_partition *p, int32_t epoch, int64_t offset); /* Or NULL. */

static inline bool sim_same_end(meta_log_end a, meta_log_end b) {
    return a.epoch == b.epoch && a.offset == b.offset;
}
