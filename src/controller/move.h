/* Reassignment (R32). All of its state is in the partition, so any controller can finish it. The
 * controller adds replicas; the leader admits them and drops the old; then the controller unassigns
 * those. */
#pragma once

#include "controller/state.h"

typedef struct {
    int32_t brokers[META_REPLICAS_MAX];
    int32_t count;
} controller_replicas;

/* What the partition had before its present reassignment, if any. */
controller_replicas controller_move_origin(const meta_partition *partition);
/* What it will have afterwards. */
controller_replicas controller_move_target(const meta_partition *partition);

/* The state in which the partition moves to `target`, in place of any earlier wish. False if it
 * would meanwhile have more than META_REPLICAS_MAX replicas. */
TM_MUST_USE bool controller_move_plan(const meta_partition *partition,
                                      const controller_replicas *target, meta_partition *next);
void controller_move_finish_if_done(controller *c, const meta_topic *topic, int32_t index,
                                    meta_partition *next);

controller_slots_text controller_replicas_format(const controller_replicas *replicas);
