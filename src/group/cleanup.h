/* Removes what is no longer wanted: expired offsets, those of deleted topics, and whole groups. */
#pragma once

#include "group/state.h"

void group_schedule_expiry(group_shard *shard);
