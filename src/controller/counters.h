/* Committed decisions, counted since the process started. Any thread may read them. */
#pragma once

#include "base/core.h"

typedef struct {
    _Atomic int64_t fencings, isr_changes, hand_overs;
    _Atomic int64_t normal_elections, recovery_elections, unclean_elections;
} controller_counters;
