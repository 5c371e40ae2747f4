/* The checker's side of the metadata log. */
#pragma once

#include "sim/check/history.h"

typedef struct {
    char text[META_REPLICAS_MAX * 3 + 1];
} sim_slots_text;

/* The brokers in these slots, as "0,2". */
sim_slots_text sim_slots_format(const meta_partition *state, meta_slots slots);
/* A bit for each broker id. Slots shift when a partition is reassigned. */
unsigned sim_brokers_in(const meta_partition *state, meta_slots slots);
