/* One quorum_engine on a clock, chance and links of the test's own, in a temporary directory. */
#pragma once

#include "fuzz/engine/steps.h"
#include "quorum/state.h"

enum { VOTER_OTHERS = 2 };

void voter_begin(void); /* Returns once it has founded a cluster with the others. */
void voter_end(void);
void voter_restart(void);
void voter_pass(int64_t duration_ms);
void voter_tell(int other, bool as_answer, tm_bytes frame);
void voter_propose(tm_bytes entry);
void voter_remove(int other);

const quorum_engine *voter_engine(void); /* NULL if it would not open. */
const quorum_status *voter_status(int other);
size_t voter_entries_applied(void);
