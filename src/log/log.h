/* One partition on disk: batches, epoch markers and producer state.
 *
 * One thread uses a log at a time. It reads no clock: `now_ms` is wall time. Calls marked "Blocks"
 * wait for the disk; the others never sync, unless they undo a failed write. After any error but
 * TM_SYNC_FAILED the log stays usable. An `end` is exclusive. */
#pragma once

#include "base/frame.h"
#include "base/fs.h"
#include "base/uuid.h"
#include "meta/partition.h"

typedef struct log_partition log_partition;

typedef struct {
    int64_t segment_bytes; /* At most INT32_MAX. A larger batch gets a segment of its own. */
    int64_t segment_ms;
    int32_t index_interval_bytes;
    int32_t index_bytes_max; /* A segment also ends when one of its indexes is this large. */
    int32_t producers_max;
} log_config;

log_config log_config_default(void);

/* ---- Opening. A node goes through log/dir.h instead. ---- */

typedef struct {
    tm_fs *fs; /* Borrowed until the log is closed and its flushes have finished. */
    const char *path;
    tm_uuid topic_id;
    log_config config;
    int64_t now_ms;
    int64_t known_end;    /* For opening: a log that ends below this offset is damaged. */
    bool stopped_cleanly; /* For opening: everything in its files has been synced. */
} log_options;

/* Makes the directory and an empty log at offset 0, with no marker. Durable at the first flush. */
TM_MUST_USE tm_rc log_create(const log_options *options, log_partition **out, tm_error *err);
/* Recovers the log. Damage is no error: see log_is_damaged. Blocks. */
TM_MUST_USE tm_rc log_open(const log_options *options, log_partition **out, tm_error *err);
/* Writes nothing, so a clean stop runs a LOG_FLUSH_CHECKPOINT first. NULL is allowed. */
void log_close(log_partition *log);
void log_configure(log_partition *log, const log_config *config);

/* ---- Extent ---- */

meta_log_end log_end(const log_partition *log);
/* What is known to be synced. After a crash it starts at the recovery point, until a flush. */
meta_log_end log_durable_end(const log_partition *log);
int64_t log_start_offset(const log_partition *log);
void log_raise_start_offset(log_partition *log, int64_t offset); /* Capped at the LEO. */
int64_t log_recovery_point(const log_partition *log);            /* Recovery scans from here on. */

typedef struct {
    int64_t bytes;
    int64_t bytes_to_recover; /* Written since the recovery point. */
    int64_t bytes_appended;   /* Since it was opened. */
    int32_t segments, producers, open_transactions, markers;
} log_sizes;

log_sizes log_get_sizes(const log_partition *log);

/* ---- Epoch markers. Epochs rise; starts never fall and never pass the LEO. ---- */

typedef struct {
    int32_t epoch;
    int64_t start;
} log_marker;

typedef struct {
    const log_marker *items; /* Borrowed from a log, they last until it next changes. */
    size_t count;
} log_markers;

/* Starts an epoch at the LEO. The newest epoch again does nothing; an older one is TM_INVALID. */
TM_MUST_USE tm_rc log_add_marker(log_partition *log, int32_t epoch, tm_error *err);
/* The newest epoch that is at most `epoch`, and where it ends: at the next marker or the LEO. With
 * none, epoch -1 and the start of the oldest marker (the LEO if there is no marker). */
meta_log_end log_epoch_end(const log_partition *log, int32_t epoch);
/* The newest marker that starts at or before the offset; {-1, -1} if there is none. */
log_marker log_marker_at(const log_partition *log, int64_t offset);
/* The markers above `epoch` that start at or before `offset`: what a follower whose log ends in
 * that epoch needs along with the batches that end at that offset. */
log_markers log_markers_after(const log_partition *log, int32_t epoch, int64_t offset);

/* ---- Appending ---- */

typedef enum {
    LOG_SEQUENCE_NEW, /* Also any batch that has no producer id. */
    LOG_SEQUENCE_DUPLICATE,
    LOG_SEQUENCE_OUT_OF_ORDER,       /* OUT_OF_ORDER_SEQUENCE_NUMBER */
    LOG_SEQUENCE_OLD_EPOCH,          /* INVALID_PRODUCER_EPOCH */
    LOG_SEQUENCE_IN_TRANSACTION,     /* It is not transactional: INVALID_TXN_STATE */
    LOG_SEQUENCE_TOO_MANY_PRODUCERS, /* producers_max are active: THROTTLING_QUOTA_EXCEEDED */
} log_sequence_verdict;

typedef struct {
    log_sequence_verdict verdict;
    int64_t base_offset, end_offset, timestamp; /* Of the stored batch, for a duplicate. */
    int32_t expected_sequence;                  /* For LOG_SEQUENCE_OUT_OF_ORDER. */
    int16_t current_epoch;                      /* For LOG_SEQUENCE_OLD_EPOCH. */
    bool unknown_producer;                      /* The log holds no state for its producer. */
} log_sequence_check;

/* What a leader asks before log_append. `batch` has been validated. */
log_sequence_check log_check_sequence(const log_partition *log, tm_bytes batch, int64_t now_ms);
/* Forgets the producers that have not written since then, and have no transaction open. */
void log_expire_producers(log_partition *log, int64_t idle_since_ms);

/* Appends one validated batch at the LEO, after stamping it with that offset and the newest
 * marker's epoch, which must exist. A failure appends nothing. */
TM_MUST_USE tm_rc log_append(log_partition *log, uint8_t *batch, size_t size, int64_t now_ms,
                             tm_error *err);

/* A batch's offset lies outside its CRC, so one that skips offsets counts as corrupt, unless the
 * log has been compacted or has been told that its leader's has. */
bool log_has_gaps(const log_partition *log);
TM_MUST_USE tm_rc log_allow_gaps(log_partition *log, tm_error *err);

/* Appends a leader's batches and the markers among and just after them. Markers that the log has
 * or does not reach are skipped. At a bad batch it keeps those before it and returns TM_CORRUPT:
 * the bad one is then at the LEO, which *bad_offset repeats. TM_INVALID, with nothing written, is
 * for markers that contradict the log. A failed write may keep a prefix too: consult log_end. */
TM_MUST_USE tm_rc log_append_replicated(log_partition *log, tm_bytes batches, log_markers markers,
                                        int64_t now_ms, int64_t *bad_offset, tm_error *err);

/* ---- Reading. TM_CORRUPT means that stored bytes are bad: see log_verify. ---- */

/* Where a follower starts: the log start, or the start of the batch that it lies within. */
int64_t log_copy_start(log_partition *log);

typedef struct {
    int64_t offset; /* From log_copy_start to the LEO, or the read is TM_INVALID. */
    int64_t end;    /* No batch reaches past this. */
    size_t bytes_max;
    bool at_least_one; /* The first batch may exceed bytes_max. */
    int64_t now_ms;    /* As for an append. It decides the region's `may_be_cold`. */
} log_read_request;

typedef struct {
    tm_region region;    /* Whole batches of one segment. The caller releases region.file. */
    int64_t next_offset; /* Where to read on: the request's offset if there are none. */
} log_slice;

/* Makes no system call near the LEO. */
TM_MUST_USE tm_rc log_read(log_partition *log, log_read_request request, log_slice *out,
                           tm_error *err);

typedef struct {
    int64_t offset, timestamp;
    int32_t epoch;
} log_record_time; /* All -1 if there is no such record. */

/* The first record at or after that time; the first with the largest timestamp. Both below `end`.
 */
TM_MUST_USE tm_rc log_find_time(log_partition *log, int64_t timestamp, int64_t end,
                                log_record_time *out, tm_error *err);
TM_MUST_USE tm_rc log_find_largest_time(log_partition *log, int64_t end, log_record_time *out,
                                        tm_error *err);

/* ---- Transactions. A transaction marker is a control batch, and is appended like any other. ----
 */

typedef struct {
    int64_t id;
    int16_t epoch;
    int32_t last_sequence; /* -1 if it has written no sequence in this epoch. */
    int64_t last_offset, last_timestamp;
    int64_t transaction_start; /* The first offset of its open transaction, or -1. */
    int32_t coordinator_epoch; /* Of its last marker, or -1. */
    int64_t marker_serial;     /* From log_set_marker_serial, or 0. It is not stored. */
} log_producer_summary;

typedef void log_producer_visitor(void *context, const log_producer_summary *producer);

TM_MUST_USE bool log_find_producer(const log_partition *log, int64_t id, log_producer_summary *out);
void log_visit_producers(const log_partition *log, log_producer_visitor *visit, void *context);
void log_set_marker_serial(log_partition *log, int64_t producer_id, int64_t serial);

/* Where the oldest transaction starts that has no marker below the HW: at least the log start, and
 * at most the HW. Once the log has been opened, a marker below the recovery point counts as well.
 */
int64_t log_stable_offset(const log_partition *log, int64_t high_watermark);
void log_note_high_watermark(log_partition *log, int64_t high_watermark); /* Frees memory. */

typedef struct {
    int64_t producer_id, first_offset;
    int64_t last_offset;   /* Its marker's. */
    int64_t stable_offset; /* Every transaction that ends later starts at or after it. */
} log_aborted;

typedef TM_VEC(log_aborted) log_aborted_list;

/* Fills `out` with the aborted transactions that overlap those offsets, by first offset. */
TM_MUST_USE tm_rc log_find_aborted(log_partition *log, int64_t offset, int64_t end,
                                   log_aborted_list *out, tm_error *err);

/* ---- Cutting. Each is durable when it returns TM_OK, and blocks unless it changes nothing. After
 * an error the log shows the cut, and refuses writes until it can complete it on disk. ---- */

/* Drops the markers above `epoch` and cuts to `offset` or the start of the first dropped marker,
 * whichever is lower (R4). A batch that straddles the cut goes whole. */
TM_MUST_USE tm_rc log_truncate(log_partition *log, int64_t offset, int32_t epoch, int64_t now_ms,
                               tm_error *err);
/* Empties the log and restarts it at `offset`, under a marker of `epoch` (none for -1). After an
 * error it may be empty at offset 0. */
TM_MUST_USE tm_rc log_reset(log_partition *log, int64_t offset, int32_t epoch, tm_error *err);

/* ---- Damage ---- */

/* Checks the stored batch that holds the offset. TM_CORRUPT names the file and offset. */
TM_MUST_USE tm_rc log_verify(log_partition *log, int64_t offset, tm_error *err);
/* Marks the log damaged, and moves the batch that holds the offset, and all after it, to quarantine
 * files. Blocks, for as long as copying up to a segment takes. */
TM_MUST_USE tm_rc log_quarantine(log_partition *log, int64_t offset, int64_t now_ms, tm_error *err);
/* The log has lost records that it may have reported. It stays so, across restarts, until cleared.
 */
bool log_is_damaged(const log_partition *log);
TM_MUST_USE tm_rc log_clear_damage(log_partition *log, tm_error *err); /* Blocks. */

/* ---- Flushing: begin under the caller's lock, run without it, finish under it. The log may be
 * appended to, cut, flushed again or closed in between. ---- */

typedef struct log_flush log_flush;

typedef enum {
    LOG_FLUSH_DATA,       /* Batches, markers and names: usually one fdatasync. */
    LOG_FLUSH_CHECKPOINT, /* Also indexes and producer state; moves the recovery point. */
} log_flush_kind;

typedef TM_VEC(tm_file *) log_file_list; /* Each is a reference. */

void log_list_unsynced(const log_partition *log, log_file_list *out); /* Adds its open segments. */
void log_file_list_free(log_file_list *files);

bool log_needs_flush(const log_partition *log, log_flush_kind kind);
log_flush *log_flush_begin(log_partition *log, log_flush_kind kind); /* NULL if none is needed. */
void log_flush_run(log_flush *flush);                                /* Blocks. */
/* The same for many at once, as at a clean stop: past a few dozen it syncs whole volumes. */
void log_flush_run_all(log_flush *const *flushes, size_t count);
/* The same when nobody waits for them: while logs are appended to, it keeps to a pace. A failed
 * sync leaves the rest unrun. */
void log_flush_run_gently(log_flush *const *flushes, size_t count);
/* In bytes a second: what gets that much to the disk in good time, whatever is appended. */
int64_t log_trickle_pace_min(int64_t bytes);
/* Frees the flush, run or not, and moves log_durable_end. `log` is NULL if it has been closed.
 * A checkpoint that finds the disk full still syncs the data, and is no error. */
TM_MUST_USE tm_rc log_flush_finish(log_partition *log, log_flush *flush, tm_error *err);
