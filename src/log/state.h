/* What the files of src/log share about one log. */
#pragma once

#include "log/log.h"
#include "log/markers.h"
#include "log/producers.h"
#include "log/segment.h"

/* A cut that the log shows and its files do not yet. */
typedef struct {
    bool pending;
    bool quarantines; /* What goes is kept in quarantine files. */
    bool resets;      /* Every segment goes. */
    bool producers_are_stale;
    int64_t now_ms;
} log_cut;

typedef struct {
    int64_t base, due_ms;
} log_deleted_file;

/* A transaction that has its marker. */
typedef struct {
    int64_t first_offset, marker_offset;
} log_ending;

/* Which records were appended in this period or the one before: those are still in memory. */
enum { LOG_WARM_PERIOD_MS = 500, LOG_WARM_MS = 2 * LOG_WARM_PERIOD_MS };
typedef struct {
    int64_t period_began_ms, period_offset, earlier_offset;
} log_warmth;

struct log_partition {
    log_layout layout;
    log_config config;
    TM_VEC(log_segment *) segments; /* Never empty. Only the last is appended to. */
    TM_VEC(log_boundary) recent;    /* The last boundaries of the last segment, up to its end. */
    log_warmth warmth;
    log_journal journal;
    log_producers producers;
    TM_VEC(log_ending) endings; /* Not yet known to be below the HW. Both fields rise. */
    int64_t aborted_end;        /* No abort marker lies at or after it. */
    log_offsets snapshots;      /* Rising. One is named only once the log is synced up to it. */
    int64_t bytes, segment_started_ms;

    int64_t start_offset;
    bool start_is_unwritten;            /* The disk was full. */
    int64_t copy_start, copy_start_for; /* log_copy_start, and the start that it was found for. */
    TM_VEC(log_deleted_file) deleted;   /* They wait out file.delete.delay.ms. */
    int64_t compacted_end, tombstones_due_ms;
    log_offsets
        merged; /* Segments that compaction has replaced, and whose files are still there. */

    log_cut cut;
    uint64_t cuts; /* Work that began before a cut is void. */
    bool damaged;
    bool lost_more_than_a_tail; /* At this opening: so the start is not clean (R21). */
    bool sync_failed;

    meta_log_end durable_end;
    int64_t bytes_appended, bytes_checkpointed;
    log_stamp names_stamp, creation_stamp, start_stamp;
    uint64_t flushes_begun, data_flushed, indexes_flushed; /* Serial numbers. */
};

log_partition *log_new(const log_options *options);
void log_reset_recent(log_partition *log);
/* The index of the segment that holds the offset; the nearest if none does. */
size_t log_find_segment(const log_partition *log, int64_t offset);
/* Starts an empty segment at the LEO. */
TM_MUST_USE tm_rc log_roll(log_partition *log, tm_error *err);
void log_write_start(log_partition *log);
/* Passes on `rc`, and remembers a failed sync for good. */
tm_rc log_note_result(log_partition *log, tm_rc rc);

/* Call before any change: completes a pending cut, and refuses after a failed sync. */
TM_MUST_USE tm_rc log_make_writable(log_partition *log, tm_error *err);
/* Makes the log show a cut at the end of segment `last`, which has been wound back to it. */
void log_show_cut(log_partition *log, size_t last, int32_t epoch_max, int64_t now_ms);
/* Makes the files match the log, durably. Blocks. */
TM_MUST_USE tm_rc log_complete_cut(log_partition *log, tm_error *err);
/* Removes what a failed write may have left in the files. Returns the worse failure. */
TM_MUST_USE tm_rc log_undo_write(log_partition *log, int64_t now_ms, tm_error *err);
/* Syncs the batches, markers and names. For cuts, which hold the log meanwhile. */
TM_MUST_USE tm_rc log_sync_in_place(log_partition *log, tm_error *err);

/* Accounts for a stored batch that has a producer. Only a control batch needs its `bytes`. */
void log_note_producer(log_partition *log, log_segment *segment, const wire_batch *batch,
                       tm_bytes bytes, int64_t now_ms);
/* Loads the newest sound snapshot, and replays the batches after it, indexing their aborts anew. */
TM_MUST_USE tm_rc log_rebuild_producers(log_partition *log, int64_t now_ms, tm_error *err);
void log_prune_snapshots(log_partition *log);

static inline log_segment *log_active(const log_partition *log) {
    return log->segments.items[log->segments.count - 1];
}
static inline const log_folder *log_folder_of(const log_partition *log) {
    return &log->layout.folder;
}
