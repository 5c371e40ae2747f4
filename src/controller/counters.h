/* Committed decisions, counted since the process started. */
#pragma once

#include "base/core.h"

typedef struct {
    int64_t fencings, isr_changes, hand_overs;
    int64_t normal_elections, recovery_elections, unclean_elections;
} controller_counters;
