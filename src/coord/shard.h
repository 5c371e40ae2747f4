/* What the group and transaction coordinators have in common. Each is a pure state machine, a
 * shard, for the ids that hash to one partition of its internal topic.
 *
 * State changes at once, and the records that say so go to the output. The shell therefore holds
 * back every response, to reads too, until all records put out so far are below the high
 * watermark. If an append fails or leadership is lost, it frees the shard, answers the tokens still
 * waiting with NOT_COORDINATOR, and loads a new shard from the log. */
#pragma once

#include "base/arena.h"
#include "base/memory.h"
#include "wire/type.h"

typedef struct {
    int64_t now_ms;  /* Monotonic, for deadlines. */
    int64_t wall_ms; /* For what is stored. */
} coord_time;

typedef struct {
    uint64_t token; /* Comes back with a reply that is not given at once. */
    int16_t version;
    tm_str client_id, client_host;
    coord_time time;
    int64_t arrived_ms;
    tm_str principal; /* Null unless ACLs restrict it. */
} coord_caller;

typedef struct {
    int64_t id;
    int16_t epoch;
} coord_producer;

typedef struct {
    tm_bytes key, value;  /* A null value is a tombstone. */
    bool may_start_batch; /* Otherwise it must share a batch with the record before it. */
    bool is_transactional;
    coord_producer producer; /* Whose transaction it then belongs to. */
} coord_record;

typedef struct {
    uint64_t token;
    tm_bytes body; /* Encoded in the caller's version. Null asks for the call to be made again. */
} coord_reply;

typedef struct {
    TM_VEC(coord_record) records;
    TM_VEC(coord_reply) replies;
    tm_arena memory;
} coord_output;

void coord_output_free(coord_output *output);

/* Kafka's choice: the id's hash as a Java string. */
int32_t coord_partition_for(tm_str id, int32_t partition_count);

/* Gives a message's array `count` zeroed elements. */
#define COORD_NEW_ARRAY(arena, array, count)                                                       \
    ((array##_count) = (int32_t)(count),                                                           \
     (array) = tm_arena_alloc(arena, (size_t)(array##_count), sizeof(__typeof__(*(array)))))
