/* A log's epoch markers. They are stored in an append-only journal, which needs no sync to be safe
 * from a crash. Kafka's leader-epoch-checkpoint is a copy, read only if the journal is missing. */
#pragma once

#include "log/files.h"
#include "log/log.h"

typedef struct {
    const log_folder *folder;
    TM_VEC(log_marker) list;
    size_t forgotten; /* Records at the front of the journal that the list no longer has. */
    size_t written;   /* How many of the list the journal holds. */
    bool has_stale_tail, copy_is_stale;
    tm_file *file; /* Held until it is synced. */
    log_stamp stamp;
} log_journal;

/* *intact is false if some of the journal was unreadable. */
TM_MUST_USE tm_rc log_journal_load(log_journal *journal, bool *intact, tm_error *err);
void log_journal_free(log_journal *journal);
void log_journal_release_file(log_journal *journal);

/* These change the list; log_journal_write then makes the files match. */
void log_journal_add(log_journal *journal, log_marker marker);
void log_journal_cut(log_journal *journal, int32_t epoch_max, int64_t start_max);
void log_journal_forget_below(log_journal *journal, int64_t offset);
bool log_journal_is_written(const log_journal *journal);
TM_MUST_USE tm_rc log_journal_write(log_journal *journal, tm_error *err);
/* Leaves the copy to the next checkpoint, since a failover adds markers to thousands of logs. */
TM_MUST_USE tm_rc log_journal_write_records(log_journal *journal, tm_error *err);
/* Rewrites a journal that is mostly forgotten records. Blocks. */
TM_MUST_USE tm_rc log_journal_shrink(log_journal *journal, tm_error *err);

log_marker log_journal_newest(const log_journal *journal); /* {-1, -1} if there is none. */
log_marker log_journal_at(const log_journal *journal, int64_t offset);
size_t log_journal_count_to_epoch(const log_journal *journal, int32_t epoch);
size_t log_journal_count_to_offset(const log_journal *journal, int64_t offset);
