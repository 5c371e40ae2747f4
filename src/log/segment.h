/* One file of batches and its indexes. A segment ends at the base offset of the next one, even
 * in a compacted log, so a lost tail or a lost file always shows. */
#pragma once

#include "log/index.h"
#include "log/scan.h"

/* What the segments of a log share. */
typedef struct {
    log_folder folder;
    int32_t index_interval_bytes;
    bool has_gaps; /* Compaction, here or on a leader, may have removed whole batches. */
} log_layout;

typedef struct {
    const log_layout *layout;
    int64_t base, end, size;
    log_index_entry largest;   /* The first batch with the largest timestamp; {-1, -1} for none. */
    int64_t indexed_position;  /* Of the last offset entry. */
    int64_t indexed_timestamp; /* Of the last time entry. */
    int64_t written_ms;        /* When it was last appended to, or else opened. */
    bool reindexed;
    bool aborts_unchecked; /* Their file was found at the start. */
    bool aborts_lost;      /* It may have been deleted along with the other indexes. */
    log_index offsets, times, aborts;
    tm_file *file; /* Opened on demand. */
    log_stamp stamp;
} log_segment;

log_segment *log_segment_new(const log_layout *layout, int64_t base);
void log_segment_free(log_segment *segment);
log_file_name log_segment_name(const log_segment *segment);
TM_MUST_USE tm_rc log_segment_open_file(log_segment *segment, tm_error *err);
void log_segment_release_files(log_segment *segment);
void log_segment_discard_indexes(const log_folder *folder, int64_t base);

/* The age of its newest and of its first batch: their timestamps, if they have any. */
int64_t log_segment_newest_ms(const log_segment *segment);
TM_MUST_USE tm_rc log_segment_first_ms(log_segment *segment, int64_t *out, tm_error *err);

/* Accounts for a batch that has been stored at the end. */
void log_segment_note(log_segment *segment, const wire_batch *batch);
void log_segment_seal(log_segment *segment); /* Ends the time index as Kafka expects. */
TM_MUST_USE tm_rc log_segment_write_indexes(log_segment *segment, tm_error *err);

/* Winds the segment back to the start of its last indexed batch within `file_bytes`, or to its
 * start if the indexes are wrong. The caller notes the batches from there on. */
TM_MUST_USE tm_rc log_segment_rewind(log_segment *segment, int64_t file_bytes, tm_error *err);

/* Starts a scan at an indexed batch that ends within `limit.offset` and starts within
 * `limit.position`, or else at the first. The caller ends the scan, unless this fails. */
TM_MUST_USE tm_rc log_segment_scan_near(log_segment *segment, log_boundary limit, log_scan *out,
                                        tm_error *err);
/* The same, moved on to the last boundary within both limits, or to a problem before it. */
TM_MUST_USE tm_rc log_segment_seek(log_segment *segment, log_boundary limit, log_scan *out,
                                   tm_error *err);
/* Ends a scan. A problem that it met becomes TM_CORRUPT, naming the file and the offset. */
TM_MUST_USE tm_rc log_segment_end_scan(const log_segment *segment, log_scan *scan);
/* The last time entry within the limit, checked against its batch; {-1, -1} for none. */
TM_MUST_USE tm_rc log_segment_time_floor(log_segment *segment, log_index_entry limit,
                                         log_index_entry *out, tm_error *err);

static inline log_boundary log_before(int64_t offset) {
    return (log_boundary){offset, INT64_MAX};
}
