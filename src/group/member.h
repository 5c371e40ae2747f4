/* A member's fields change through these functions wherever its group keeps an index or a count. */
#pragma once

#include "group/state.h"

group_member *group_member_find(const group *g, tm_str id);
group_member *group_member_find_static(const group *g, tm_str instance_id); /* Null finds none. */
/* Finds the sender of a request, by its instance id if it gave one. */
wire_error group_member_identify(const group *g, tm_str id, tm_str instance_id, group_member **out);
/* No other member may have either id. */
group_member *group_member_add(group *g, tm_str id, tm_str instance_id);
void group_member_set_instance(group_member *m, tm_str instance_id);
void group_member_rename(group_member *m, tm_str id);
void group_member_free(group_member *m); /* Answers nobody and writes nothing. */
void group_member_clear_classic(group_member *m);
void group_member_clear_consumer(group_member *m);

group_member *group_member_invite(group *g, tm_str id);
group_member *group_member_find_invited(const group *g, tm_str id);
void group_member_uninvite(group_member *m);

/* Whether `m`, or a new member if NULL, may have `bytes` of ids, protocols and subscription. */
bool group_member_fits(const group *g, const group_member *m, size_t bytes);
void group_member_recount(group_member *m); /* After any of those changed. */
size_t group_join_bytes(const coord_caller *caller, const wire_join_group_request *request);

/* Each returns true if it changed something. */
bool group_member_set_client(group_member *m, tm_str client_id, tm_str client_host);
bool group_member_set_protocols(group_member *m, const wire_group_protocol *protocols,
                                int32_t count);
void group_member_set_assignment(group_member *m, tm_bytes assignment);
/* Takes both sets. */
void group_member_set_partitions(group_member *m, group_partitions assigned,
                                 group_partitions revoking);

bool group_member_has_protocols(const group_member *m, const wire_group_protocol *protocols,
                                int32_t count);
tm_bytes group_member_metadata(const group_member *m, tm_str protocol); /* Empty if it has none. */
/* Whether every classic member but `except` (or NULL) supports one of these. */
bool group_shares_a_protocol(const group *g, const group_member *except,
                             const wire_group_protocol *protocols, int32_t count);
tm_str group_elect_protocol(const group *g); /* Borrowed from a member. */

static inline bool group_member_is_classic(const group_member *m) {
    return m->protocol_count > 0;
}
static inline bool group_partition_is_owned(const group *g, const group_partition *partition) {
    return group_tally_get(g->consumer.owners, partition, GROUP_PARTITION_KEY_SIZE) > 0;
}
