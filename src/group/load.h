/* The two ends of a replay. */
#pragma once

#include "group/state.h"

void group_load_finish(group_shard *shard); /* Builds the groups. Starts no timer. */
void group_load_abandon(group_shard *shard);
