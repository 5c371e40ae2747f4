/* The coordinator of the groups that hash to one partition of __consumer_offsets, as a pure state
 * machine for one thread at a time. coord/shard.h has the rules for its shell.
 *
 * A response that is filled in is made of `arena`, the request and the shard's own text: encode it
 * before the shard next changes. */
#pragma once

#include "base/arena.h"
#include "base/buf.h"
#include "base/error.h"
#include "config/groups.h"
#include "coord/shard.h"
#include "group/limits.h"
#include "group/topics.h"
#include "wire/errors.h"
#include "wire/gen/consumer_group.h"
#include "wire/gen/group_admin.h"
#include "wire/gen/group_membership.h"
#include "wire/gen/group_offsets.h"

#define GROUP_OFFSETS_TOPIC "__consumer_offsets"

typedef struct group_shard group_shard;

/* Member ids come from the seed, so each load needs a fresh one. */
group_shard *group_shard_new(const config_groups *options, group_topics topics, uint64_t seed);
void group_shard_free(group_shard *shard);
/* Gives the shard the log's next record, until the replay ends. Unknown kinds of record are
 * skipped. An error means that this one is damaged or too new, and was left out. */
TM_MUST_USE tm_rc group_shard_replay(group_shard *shard, tm_bytes key, tm_bytes value,
                                     tm_error *err);
/* The same for a record of a transaction. */
TM_MUST_USE tm_rc group_shard_replay_pending(group_shard *shard, int64_t producer_id, tm_bytes key,
                                             tm_bytes value, tm_error *err);
void group_shard_end_replay(group_shard *shard); /* Neither this nor a replay looks at topics. */
void group_shard_start(group_shard *shard, coord_time time);

/* Any call but a read may add to the output, which the shell then takes and frees. */
coord_output group_shard_take_output(group_shard *shard);

int64_t group_shard_next_due_ms(const group_shard *shard);
void group_shard_tick(group_shard *shard, coord_time time);
/* A topic came, went or gained partitions, or the ACLs changed. Each group notices at its next
 * heartbeat. */
void group_shard_topics_changed(group_shard *shard);
void group_shard_topics_deleted(group_shard *shard); /* Drops the offsets of topics now gone. */

/* Each of these two gets exactly one reply in the output, at once or later. */
void group_join(group_shard *shard, const coord_caller *caller,
                const wire_join_group_request *request);
void group_sync(group_shard *shard, const coord_caller *caller,
                const wire_sync_group_request *request);

wire_heartbeat_response group_heartbeat(group_shard *shard, const coord_caller *caller,
                                        const wire_heartbeat_request *request);
wire_leave_group_response group_leave(group_shard *shard, const coord_caller *caller,
                                      const wire_leave_group_request *request, tm_arena *arena);
wire_consumer_group_heartbeat_response
group_consumer_heartbeat(group_shard *shard, const coord_caller *caller,
                         const wire_consumer_group_heartbeat_request *request, tm_arena *arena);
wire_offset_commit_response group_commit_offsets(group_shard *shard, const coord_caller *caller,
                                                 const wire_offset_commit_request *request,
                                                 tm_arena *arena);
/* `refusal` is the shell's verdict on the producer's right to write. */
wire_txn_offset_commit_response
group_commit_in_transaction(group_shard *shard, const coord_caller *caller,
                            const wire_txn_offset_commit_request *request, wire_error refusal,
                            tm_arena *arena);
/* Its marker has been replayed, or appended after all the output so far. */
void group_end_transaction(group_shard *shard, int64_t producer_id, bool commit);
wire_offset_delete_response group_delete_offsets(group_shard *shard,
                                                 const wire_offset_delete_request *request,
                                                 tm_arena *arena);

/* One group's part of a request whose groups may be on several shards. */
wire_offset_fetch_group_result group_fetch_offsets(const group_shard *shard,
                                                   const wire_offset_fetch_group *request,
                                                   bool require_stable, tm_arena *arena);
wire_described_group group_describe(const group_shard *shard, tm_str group_id, int16_t version,
                                    tm_arena *arena);
wire_described_consumer_group group_describe_consumer(const group_shard *shard, tm_str group_id,
                                                      tm_arena *arena);
int16_t group_delete(group_shard *shard, tm_str group_id); /* Returns the error code. */

wire_list_groups_response group_list(const group_shard *shard,
                                     const wire_list_groups_request *request, tm_arena *arena);
