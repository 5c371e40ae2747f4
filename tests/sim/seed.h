/* One random run: a cluster drawn from the seed, workloads under faults, and then calm. */
#pragma once

#include "sim/world/world.h"

/* Returns only if every invariant held. */
sim_totals sim_run_seed(uint64_t seed);
