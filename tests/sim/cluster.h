/* A world with a running cluster in it, as both seeds and scenarios begin. */
#pragma once

#include "sim/world/world.h"

/* Starts every node, and creates the plan's topics through the Kafka protocol. */
void sim_cluster_begin(const sim_plan *plan);
void sim_cluster_end(void);

/* Says what is still awaited, or NULL. */
typedef const char *sim_awaited(void);
/* Runs until nothing is awaited, and fails under I10 if that takes longer than the limit. */
void sim_cluster_await(sim_awaited *awaited, int64_t limit_us);
