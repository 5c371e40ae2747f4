/* Retention and compaction. The long calls run on a worker, one at a time for a log, and hold it
 * only for moments. Meanwhile it may be appended to, read, cut or closed; after the last two they
 * stop, and return TM_BUSY. A crash at any step loses nothing that they were not asked to remove.
 */
#pragma once

#include "log/log.h"

typedef struct {
    log_partition *(*lock)(void *context); /* NULL, with no lock held, to stop the work. */
    void (*unlock)(void *context);
    void *context;
    const int64_t *high_watermark; /* Read under the lock. */
} log_guard;

/* ---- Retention ---- */

typedef struct {
    int64_t age_ms_max, bytes_max; /* Negative for no limit. */
} log_retention;

/* Where the log should start: after the oldest segments that are past a limit and below the last
 * stable offset. */
int64_t log_retained_start(const log_partition *log, log_retention limits, int64_t high_watermark,
                           int64_t now_ms);
bool log_has_segments_to_delete(const log_partition *log, int64_t now_ms);
/* Deletes the segments that lie wholly below the log start. Their files stay for `delay_ms`. */
TM_MUST_USE tm_rc log_delete_segments(const log_guard *guard, int64_t delay_ms, int64_t now_ms,
                                      int32_t *deleted, tm_error *err);

/* ---- Compaction ---- */

typedef struct {
    double dirty_ratio_min;
    int64_t lag_ms_min, lag_ms_max;
    int64_t tombstone_ms;  /* How long one, or a lone marker, stays after it is first compacted. */
    bool keeps_tombstones; /* Some replica may not have them yet. */
    int64_t now_ms;
    size_t memory_bytes;    /* For keys. Beside it, one batch is held at a time. */
    int64_t free_bytes_min; /* It gives up with TM_NO_SPACE before the disk has less. */
    tm_uuid hash_key;       /* Random, so that nobody can choose keys that collide. */
} log_compaction;

typedef struct {
    int64_t bytes_before, bytes_after, records_removed, bytes_spilled;
    int64_t corrupt_offset; /* With TM_CORRUPT; otherwise -1. */
} log_compaction_result;

/* Zero if the log is not due; otherwise the more, the sooner. It may first end the active segment,
 * for the sake of lag_ms_max. */
double log_compaction_urgency(log_partition *log, const log_compaction *options,
                              int64_t high_watermark);
TM_MUST_USE tm_rc log_compact(const log_guard *guard, const log_compaction *options,
                              log_compaction_result *result, tm_error *err);
