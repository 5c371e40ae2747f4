/* What retention (I14) and compaction (I15) may remove. */
#pragma once

#include "sim/check/history.h"
#include "wire/batch.h"

/* A leader's log start has moved up to here, or another replica's. */
void sim_cleaning_check_start(sim_partition *p, int id, bool leads);

/* Remembers the records of a batch that its leader has just appended to a compacted log. */
void sim_cleaning_note_batch(sim_partition *p, tm_bytes bytes, const wire_batch *header);
/* A reader at `offset` of a compacted log found this batch next, so what lies between is gone. */
void sim_cleaning_check_batch(const sim_partition *p, const char *reader, int64_t offset,
                              tm_bytes bytes, const wire_batch *header);
void sim_cleaning_end(void);
