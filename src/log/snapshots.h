/* The steps of rebuilding what a log knows of its producers and their aborted transactions. */
#pragma once

#include "log/state.h"

/* Fills an empty table from the newest sound snapshot up to `end`, whose offset is *from, or 0. */
TM_MUST_USE tm_rc log_load_snapshot(const log_partition *log, log_producers *producers, int64_t end,
                                    int64_t now_ms, int64_t *from, tm_error *err);

/* Only a control batch comes with its `bytes`. */
typedef void log_replay_step(void *context, log_segment *segment, const wire_batch *batch,
                             tm_bytes bytes);
/* Goes on to the end of the segment `last`. A corrupt batch ends only its own segment. */
TM_MUST_USE tm_rc log_replay(log_partition *log, int64_t from, const log_segment *last,
                             log_replay_step *step, void *context, tm_error *err);

/* aborts_repair.c. Leaves the segment with exactly the aborts whose markers lie below `from`. */
TM_MUST_USE tm_rc log_settle_aborts(log_partition *log, log_segment *segment, int64_t from,
                                    tm_error *err);
