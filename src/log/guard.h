/* How long work on a worker takes and leaves a log. */
#pragma once

#include "log/clean.h"
#include "log/state.h"

typedef struct {
    const log_guard *guard;
    log_partition *log; /* Only between a lock that succeeded and its unlock. */
    log_folder folder;  /* A copy, for use without the lock. */
    uint64_t cuts;
} log_visit;

/* Completes what earlier work left undone. End the visit whatever this returns. */
TM_MUST_USE tm_rc log_visit_begin(log_visit *visit, const log_guard *guard, tm_error *err);
void log_visit_end(log_visit *visit);
/* TM_BUSY, with no lock held, if the work must stop. */
TM_MUST_USE tm_rc log_visit_lock(log_visit *visit, tm_error *err);
tm_rc log_visit_unlock(log_visit *visit, tm_rc rc); /* Returns `rc`. */

/* These block, and are called without the lock. */
TM_MUST_USE tm_rc log_visit_sync_names(log_visit *visit, tm_error *err);
/* Removes the files of segments that compaction has merged into another. */
TM_MUST_USE tm_rc log_visit_remove_merged(log_visit *visit, tm_error *err);
/* Brings the recovery point up to `offset`; on a full disk, only the durable end. */
TM_MUST_USE tm_rc log_visit_checkpoint(log_visit *visit, int64_t offset, tm_error *err);
