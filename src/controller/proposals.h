/* A leader's proposals: changes of ISR, ELR and q, and hand-overs (R16, R18, R30). */
#pragma once

#include "controller/state.h"

/* One that builds on the present state always raises the partition epoch, even when it is refused,
 * so its sender learns the outcome from the metadata. Any other is ignored. */
void controller_take_proposal(controller *c, controller_partition_id id, int32_t broker,
                              int64_t broker_epoch, const meta_proposal *proposal);
