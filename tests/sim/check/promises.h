/* Promises, and the invariants that protect them: I3, I4 and I5. */
#pragma once

#include "sim/check/history.h"

void sim_promise_make(sim_partition *p, sim_promise promise);
/* The epoch has just been given its leader. */
void sim_promises_check_election(sim_partition *p, int32_t epoch);
/* A running replica has gone from one log end to another that does not contain it. */
void sim_promises_check_cut(sim_partition *p, int id, meta_log_end from, meta_log_end to);
void sim_promises_check_witnesses(const sim_partition *p);
void sim_promises_note_deletion(sim_partition *p); /* The log start has risen. */
