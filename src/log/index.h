/* A segment's offset index or time index. The newest entries wait in memory and are written many at
 * a time. An index is derived, so whoever uses an entry checks it against the batch that it names,
 * and a read that fails only finds fewer entries.
 *
 * The index of aborts is stored in the same way, but has a file only once it has an entry. Its
 * entries are for log/aborts.h alone to add, read and search. */
#pragma once

#include "log/files.h"

typedef enum { LOG_INDEX_OFFSETS, LOG_INDEX_TIMES, LOG_INDEX_ABORTS } log_index_kind;

enum { LOG_ABORT_ENTRY_BYTES = 34 };

typedef struct {
    int64_t offset; /* The last offset of a batch. */
    int64_t value;  /* That batch's position; or its timestamp, the largest up to there. */
} log_index_entry;

typedef struct {
    const log_folder *folder;
    int64_t base;
    log_index_kind kind;
    bool exists, has_stale_tail;
    size_t written; /* Entries in the file. */
    tm_buf waiting; /* Those after them, encoded. */
    tm_file *file;  /* Opened on demand. */
    log_stamp stamp;
} log_index;

log_index log_index_new(const log_folder *folder, int64_t base, log_index_kind kind);
void log_index_free(log_index *index);
log_file_name log_index_name(const log_index *index);
void log_index_adopt(log_index *index, int64_t file_bytes); /* Takes a file's entries on trust. */
void log_index_release_file(log_index *index);

size_t log_index_count(const log_index *index);
size_t log_index_bytes(const log_index *index);
void log_index_add(log_index *index, log_index_entry entry);
/* The last entry of which neither field is above the limit's. */
bool log_index_floor(log_index *index, log_index_entry limit, log_index_entry *out);
bool log_index_read(log_index *index, size_t at, log_index_entry *out); /* One that is written. */
bool log_index_last(log_index *index, log_index_entry *out);
TM_MUST_USE tm_rc log_index_read_bytes(log_index *index, size_t first, size_t count, uint8_t *into,
                                       tm_error *err);

void log_index_keep(log_index *index, size_t count);
void log_index_clear(log_index *index);
void log_index_cut(log_index *index, int64_t end); /* Keeps the entries below that offset. */
/* The same after a crash, which may have left anything behind those entries. Reads them all. */
void log_index_cut_unsynced(log_index *index, int64_t end);

bool log_index_is_written(const log_index *index);
/* Makes the file match, creating it if need be. After a failure the entries go on waiting. */
TM_MUST_USE tm_rc log_index_write(log_index *index, tm_error *err);
bool log_index_should_write(const log_index *index);
/* Appends all the waiting entries to another file, and forgets them. */
TM_MUST_USE tm_rc log_index_write_to(log_index *index, tm_file *file, tm_error *err);
