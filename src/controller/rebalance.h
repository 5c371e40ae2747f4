/* Returning leadership to preferred replicas. The controller only asks; the leader hands over when
 * that loses nothing (R29). */
#pragma once

#include "controller/state.h"

void controller_rebalance_start(controller *c);
void controller_rebalance_track(controller *c, controller_partition_id id,
                                const meta_partition *before, const meta_partition *after);
void controller_rebalance_free(controller *c);

/* Whether another replica leads, and the preferred one could take over from it. */
bool controller_can_prefer(const controller *c, const meta_partition *partition);
/* Has the leader asked, again and again, until it yields, cannot, or `until_ms` has come. */
void controller_prefer(controller *c, controller_partition_id id, int64_t until_ms);
void controller_decide_rebalance(controller *c);

/* If they are due, visits the partitions whose leader is to be asked for a hand-over to the first
 * replica. */
void controller_due_hand_overs(controller *c, controller_visit *ask, const void *argument);
