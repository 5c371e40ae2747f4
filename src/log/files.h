/* The names of the files in a partition's directory, and helpers for the small ones. */
#pragma once

#include "base/fs.h"
#include "base/uuid.h"

#define LOG_DATA_SUFFIX ".log"
#define LOG_OFFSETS_SUFFIX ".index"
#define LOG_TIMES_SUFFIX ".timeindex"
#define LOG_ABORTS_SUFFIX ".txnindex"
#define LOG_SNAPSHOT_SUFFIX ".snapshot"
#define LOG_TEMPORARY_SUFFIX ".tmp"
#define LOG_DELETED_SUFFIX ".log.deleted"
#define LOG_QUARANTINE_SUFFIX ".quarantine"

#define LOG_TOPIC_ID_FILE "partition.metadata"
#define LOG_EPOCHS_FILE "leader-epoch-checkpoint"
#define LOG_JOURNAL_FILE "leader-epoch-journal"
#define LOG_START_FILE "log-start-offset"
#define LOG_COMPACTED_FILE "compacted-offset"
#define LOG_TOMBSTONES_FILE "tombstones-due"
#define LOG_DAMAGED_FILE "damaged"
#define LOG_CUTTING_FILE "cutting"

/* No log ends beyond this, so no sum of an offset and a length can wrap. */
#define LOG_OFFSET_MAX (INT64_C(1) << 61)

typedef struct {
    tm_fs *fs;
    char *path;
} log_folder;

/* A file's name, by value. */
typedef struct {
    char text[64];
} log_file_name;

log_file_name log_numbered(int64_t offset, const char *suffix);
/* What follows the twenty digits of an offset, or NULL if the name does not start with them. */
const char *log_parse_numbered(const char *name, int64_t *offset);
bool log_is_index_suffix(const char *suffix);
bool log_has_suffix(const char *name, const char *suffix);
/* Takes a number that is not negative, and the character after it, off the front of `text`. */
TM_MUST_USE bool log_take_number(tm_str *text, char terminator, int64_t *out);

TM_MUST_USE tm_rc log_folder_open(const log_folder *folder, const char *name, tm_open_mode mode,
                                  tm_file **out, tm_error *err);
TM_MUST_USE tm_rc log_folder_touch(const log_folder *folder, const char *name, tm_error *err);
TM_MUST_USE tm_rc log_folder_read(const log_folder *folder, const char *name, tm_buf *out,
                                  tm_error *err);
/* As tm_fs_write_file and tm_fs_replace_file. */
TM_MUST_USE tm_rc log_folder_write(const log_folder *folder, const char *name, tm_bytes bytes,
                                   tm_error *err);
TM_MUST_USE tm_rc log_folder_replace(const log_folder *folder, const char *name, tm_bytes bytes,
                                     tm_error *err);
TM_MUST_USE tm_rc log_folder_rename(const log_folder *folder, const char *from, const char *to,
                                    tm_error *err);
TM_MUST_USE tm_rc log_folder_remove(const log_folder *folder, const char *name, tm_error *err);
/* For a file that does no harm by staying: the next start removes it. */
void log_folder_discard(const log_folder *folder, const char *name);
TM_MUST_USE tm_rc log_folder_sync(const log_folder *folder, tm_error *err);
TM_MUST_USE tm_rc log_folder_sync_file(const log_folder *folder, const char *name, tm_error *err);

TM_MUST_USE tm_rc log_write_topic_id(const log_folder *folder, tm_uuid id, tm_error *err);
TM_MUST_USE tm_rc log_read_topic_id(const log_folder *folder, tm_uuid *out, tm_error *err);

/* A file of one offset under a CRC, overwritten in place. One that is missing or torn reads as 0.
 */
TM_MUST_USE tm_rc log_write_offset(const log_folder *folder, const char *name, int64_t offset,
                                   tm_error *err);
TM_MUST_USE tm_rc log_read_offset(const log_folder *folder, const char *name, int64_t *out,
                                  tm_error *err);

/* When something is due a sync: 0 for never, LOG_DIRTY once changed, and then the serial number of
 * the first flush that took it on. It is synced when that flush, or a later one, has finished. */
typedef uint64_t log_stamp;
#define LOG_DIRTY UINT64_MAX
