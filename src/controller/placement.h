/* Which brokers hold a new topic's replicas. */
#pragma once

#include "controller/state.h"

/* Adds (1) or takes away (-1) a partition's part in its brokers' loads. */
void controller_placement_count(controller *c, const meta_partition *partition, int32_t sign);
int32_t controller_placement_replicas(const controller *c, int32_t broker);
void controller_placement_free(controller *c);

/* Fills `replicas` with `factor` broker ids for each partition in turn, the preferred leader first.
 * The factor must have passed controller_check_factor. */
void controller_place(const controller *c, int32_t partition_count, int32_t factor,
                      int32_t *replicas);
