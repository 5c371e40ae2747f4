/* The subscriptions and assignments that classic consumers embed in their opaque bytes. They are
 * read only to expire offsets and to move a group between protocols. */
#pragma once

#include "group/state.h"
#include "wire/gen/consumer_protocol.h"

/* Each is false if the bytes are something else. Empty bytes are an empty assignment. */
bool group_read_subscription(tm_bytes bytes, tm_arena *arena,
                             wire_consumer_protocol_subscription *out);
bool group_read_assignment(tm_bytes bytes, tm_arena *arena, wire_consumer_protocol_assignment *out);
/* Leaves out partitions that do not exist. The caller frees the set. */
group_partitions group_partitions_by_name(const group_shard *shard,
                                          const wire_consumer_protocol_partitions *topics,
                                          int32_t count, int32_t epoch);
/* The classic member's assigned partitions, in the version of its subscription. */
tm_bytes group_embed_assignment(const group_member *m, tm_arena *arena);

/* The topics that a group's members use. Start it as {.group = g}; it is worked out at need. */
typedef struct {
    group *group;
    bool is_known, is_everything;
    group_tally *names;
} group_interest;

bool group_interest_includes(group_interest *interest, tm_str topic);
void group_interest_free(group_interest *interest);
