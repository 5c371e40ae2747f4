/* The checker that the world calls here. The simulator's own follows its clients' writes, and so
 * cannot judge others'; this one holds what must be so whatever is asked. */
#pragma once

#include "fuzz/cluster/cluster.h"

void checks_configure(const cluster_options *chosen); /* Before the world begins. */
