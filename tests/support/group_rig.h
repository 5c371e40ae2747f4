/* A group shard with a log, a clock and topics of its own, for unit tests. Its group is "g". */
#pragma once

#include "config/server.h"
#include "group/shard.h"
#include "support/test.h"
#include "wire/wire.h"

enum { RIG_SESSION_MS = 10000, RIG_REBALANCE_MS = 30000 };

typedef struct {
    config_server *config;
    group_shard *shard;
    coord_time time;
    TM_VEC(group_topic) topics;
    TM_VEC(coord_record) log;
    TM_VEC(coord_reply) replies;
    uint64_t counter;
    tm_arena arena;
} group_rig;

/* Takes settings as "name=value", and starts with the topic "t" of four partitions. */
#define RIG_NEW(...) group_rig_new((const char *const[]){__VA_ARGS__, NULL})
group_rig *group_rig_new(const char *const *settings);
void group_rig_free(group_rig *r);

tm_uuid rig_add_topic(group_rig *r, const char *name, int32_t partitions);
void rig_remove_topic(group_rig *r, const char *name);
void rig_pass(group_rig *r, int64_t ms);
coord_caller rig_caller(group_rig *r, int16_t version);
void rig_drain(group_rig *r); /* Moves the shard's output to the log and the replies. */
/* A new coordinator takes over, from the log or from what compaction would leave of it. */
void rig_reload(group_rig *r, bool compacted);
size_t rig_live_keys(group_rig *r);
const char *rig_state(group_rig *r); /* Such as "classic Stable", or "" if there is no group. */

typedef struct {
    const char *instance_id, *protocol, *other_protocol; /* The first is "range" unless set. */
    tm_bytes metadata;
    tm_str id;
    int32_t generation;
    uint64_t token; /* Of its last join or sync. */
} rig_classic;

/* Joins in version 3, which needs no invitation. The result is that of rig_joined. */
const wire_join_group_response *rig_join(group_rig *r, rig_classic *m);
const wire_join_group_response *rig_joined(group_rig *r, rig_classic *m); /* NULL while it waits. */
/* Gives itself `assignment`, if it leads. NULL while it waits. */
const wire_sync_group_response *rig_sync(group_rig *r, rig_classic *m, tm_bytes assignment);
const wire_sync_group_response *rig_synced(group_rig *r, const rig_classic *m);
int16_t rig_heartbeat(group_rig *r, const rig_classic *m);
void rig_leave(group_rig *r, const rig_classic *m);
/* Embedded bytes about the topic "t". A mask has a bit for each partition. */
tm_bytes rig_subscription(group_rig *r, uint64_t owned);
tm_bytes rig_assignment(group_rig *r, uint64_t mask);
uint64_t rig_assigned(group_rig *r, tm_bytes assignment);

typedef struct {
    const char *id, *instance_id, *regex; /* Without a regex it subscribes to "t". */
    int32_t epoch;
    uint64_t owned, given; /* Masks of the first topic's partitions. */
    int32_t given_count;   /* Of all topics. */
} rig_consumer;

/* Sends every field. */
wire_consumer_group_heartbeat_response rig_beat(group_rig *r, rig_consumer *m);

/* Partition 0. The member's id may be "". */
int16_t rig_commit(group_rig *r, tm_str member_id, int32_t epoch, const char *topic,
                   int64_t offset);
int64_t rig_offset(group_rig *r, const char *topic);
/* In the log, a marker is a transactional record with no value, and a key if it commits. Do not
 * compact such a log. */
void rig_end_transaction(group_rig *r, int64_t producer_id, bool commit);
