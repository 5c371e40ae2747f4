/* What a shard holds, for the files of this folder alone. Both protocols share one group type and
 * one member type, so that a group changes protocol in place. Tables iterate in insertion order. */
#pragma once

#include <uthash.h>

#include "base/timers.h"
#include "coord/text.h"
#include "group/partitions.h"
#include "group/shard.h"
#include "wire/errors.h"

#define GROUP_CONSUMER_PROTOCOL_TYPE "consumer"
#define GROUP_EPOCH_JOIN 0
#define GROUP_EPOCH_AWAY (-2) /* A static member has left, and means to return. */
#define GROUP_EPOCH_FIRST 1   /* Of a consumer group, before anyone subscribes. */

typedef struct group group;
typedef struct group_subscription group_subscription;
typedef struct group_topic_offsets group_topic_offsets;
typedef struct group_pending_set group_pending_set;

typedef enum { GROUP_CLASSIC, GROUP_CONSUMER } group_type;
typedef enum { GROUP_EMPTY, GROUP_PREPARING, GROUP_COMPLETING, GROUP_STABLE } group_phase;
/* Stored by number. */
typedef enum { MEMBER_STABLE, MEMBER_UNREVOKED, MEMBER_UNRELEASED } group_member_state;

typedef struct {
    bool waiting;
    int16_t version;
    uint64_t token;
} group_waiter;

typedef struct {
    group *group;
    tm_str id, instance_id, rack_id, client_id, client_host;
    int32_t rebalance_timeout_ms;
    size_t bytes;      /* Its share of the group's member_bytes. */
    tm_timer session;  /* Until it is thought dead. */
    tm_timer deadline; /* In a consumer group: until it must have revoked, joined or synced. */

    /* A member speaks the classic protocol, in a group of either type, if it has protocols. */
    wire_group_protocol *protocols;
    int32_t protocol_count, session_timeout_ms;

    /* In a classic group. */
    tm_bytes assignment;
    group_waiter join, sync;
    bool is_new, owes_sync;

    /* In a consumer group. It owns `assigned` and `revoking`, and is on its way to `target`. */
    group_subscription *subscription;
    tm_str assignor;
    int32_t epoch, previous_epoch;
    group_member_state state;
    group_partitions assigned, revoking, target;

    UT_hash_handle hh, by_instance;
} group_member;

/* How many members support a protocol, or own a partition. */
typedef struct {
    size_t count;
    UT_hash_handle hh;
    char key[];
} group_tally;

struct group {
    group_shard *shard;
    tm_str id;
    group_type type;
    int32_t epoch; /* The generation, in a classic group. */
    group_member *members, *static_members;
    size_t member_bytes, classic_member_count;
    group_tally *protocol_support;
    group_topic_offsets *offsets;
    group_pending_set *pending;

    struct {
        group_phase phase;
        int64_t phase_since_wall_ms; /* -1 if unknown. */
        tm_str protocol_type, protocol;
        group_member *leader;
        group_member *invited; /* Given an id, and yet to join with it. */
        size_t joined_count, owed_sync_count;
        tm_timer timer; /* Ends the wait for joins, or for syncs. */
        bool in_initial_delay, grew_in_delay;
        int64_t initial_delay_left_ms;
    } classic;

    struct {
        int32_t assignment_epoch;
        int64_t assigned_at_wall_ms;
        int64_t topics_hash;     /* Of the subscribed topics, as of the group's epoch. */
        uint64_t topics_version; /* The shard's, when the hash was last checked. */
        group_subscription *subscriptions;
        group_tally *owners;
        size_t partition_count; /* Of the last assignment. They count in the shard's bytes. */
    } consumer;

    UT_hash_handle hh;
};

struct group_shard {
    config_groups options;
    group_topics topics;
    uint64_t topics_version; /* From one. */
    uint64_t random;
    coord_time time; /* Of the call at hand. */
    group *groups;
    struct group_transaction *transactions; /* Those with pending offsets, by producer id. */
    size_t state_bytes;
    tm_timers timers;
    tm_timer expiry_timer;
    group *next_to_expire;
    struct group_stored *stored; /* While loading. */
    bool started;
    coord_output output;
    bool may_start_batch; /* For the next record. */
};

/* Begins a call that may change something. */
void group_shard_enter(group_shard *shard, coord_time time);
bool group_shard_has_room(const group_shard *shard, size_t more_bytes);
tm_uuid group_shard_random_id(group_shard *shard);
void group_shard_reply(group_shard *shard, group_waiter *waiter, const wire_type *type,
                       const void *response);

static inline group_waiter group_waiter_of(const coord_caller *caller) {
    return (group_waiter){true, caller->version, caller->token};
}

group *group_find(const group_shard *shard, tm_str id);
bool group_may_create(const group_shard *shard, tm_str id);
bool group_consumer_has_place(const group *g);      /* For one more member. */
group *group_create(group_shard *shard, tm_str id); /* Classic and empty. */
void group_free(group *g);
void group_count_partitions(group *g, size_t count); /* Of a consumer group's assignment. */
void group_begin_epoch(group *g); /* After the largest, it starts again from the first. */
/* Forgets all that belongs to the group's present protocol. Members and offsets stay. */
void group_become(group *g, group_type type);
void group_schedule(group *g, tm_timer *timer, int64_t after_ms, tm_callback *fire, void *owner);

static inline size_t group_size(const group *g) {
    return HASH_COUNT(g->members);
}
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define GROUP_EACH_MEMBER(member, table)                                                           \
    for (group_member *member = (table), *member##_next;                                           \
         (member) != NULL && (member##_next = (member)->hh.next, true); (member) = member##_next)
/* NOLINTEND(bugprone-macro-parentheses) */

size_t group_tally_get(const group_tally *table, const void *key, size_t size);
void group_tally_add(group_tally **table, const void *key, size_t size);
void group_tally_remove(group_tally **table, const void *key, size_t size);
