/* Consumer groups, where the coordinator assigns and each member converges on its own. A partition
 * is given to a member only while nobody owns it, and a member owns what it was given until it says
 * otherwise or is removed. */
#pragma once

#include "group/state.h"

/* Starts a new epoch if `changed`, or if the subscribed topics have. */
void group_consumer_refresh(group *g, bool changed);
/* Computes the members' targets, if they are behind the group's epoch. While the shard is full, an
 * assignment with more partitions than the last must wait. */
void group_consumer_assign(group *g);
/* Takes the member a step towards its target. `owned` is what it says that it has, or NULL if it
 * has not said. True if its assigned partitions changed. */
bool group_consumer_reconcile(group_member *m, const group_partitions *owned);
bool group_consumer_is_stable(const group *g);
config_assignor group_consumer_assignor(const group *g); /* The one that most members ask for. */

tm_str group_consumer_new_member_id(group_shard *shard, tm_arena *arena);
void group_consumer_keep_alive(group_member *m);
void group_consumer_set_deadline(group_member *m); /* One rebalance timeout from now. */
/* Gives a static member's place to its next incarnation. The caller then writes the member. */
void group_consumer_replace(group_member *m, tm_str id);
void group_consumer_remove(group_member *m);
/* Follows one or more removals, and may turn the group into a classic one. */
void group_consumer_after_removal(group *g);
