/* Classic groups, whose members meet at a barrier and whose leader assigns. The group is stored
 * when it becomes stable or empty, and when a member's id changes. A rebalance under way starts
 * again after a reload. */
#pragma once

#include "group/state.h"

/* `g` is NULL, classic or empty. */
void group_classic_join(group_shard *shard, group *g, const coord_caller *caller,
                        const wire_join_group_request *request);
void group_classic_sync(group *g, const coord_caller *caller,
                        const wire_sync_group_request *request);
wire_error group_classic_heartbeat(group *g, const wire_heartbeat_request *request);

void group_classic_keep_alive(group_member *m);
/* After removing members or invitations, call group_classic_rebalance. */
void group_classic_remove(group_member *m);
/* Starts a rebalance, or ends the wait of the one under way if everyone has joined. */
void group_classic_rebalance(group *g);
void group_classic_refuse_waiting(group_member *m, wire_error error);

void group_refuse_join(group_shard *shard, group_waiter waiter, tm_str member_id, wire_error error);
void group_refuse_sync(group_shard *shard, group_waiter waiter, wire_error error);
/* Whether the caller must come back with the id that it is given. */
bool group_join_needs_invitation(const coord_caller *caller,
                                 const wire_join_group_request *request);
