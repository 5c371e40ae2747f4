/* One entry of log.dirs: its lock and identity, the partitions in it, its checkpoints, the record
 * of how the broker stopped, and its reserve of space. Safe on any thread.
 *
 * Start: log_dir_open, log_dir_open_log for each of log_dir_found, then log_dir_clean_epoch.
 * Clean stop: LOG_FLUSH_CHECKPOINT on every log, log_dir_checkpoint, then log_dir_record_stop. */
#pragma once

#include "log/log.h"

enum { LOG_TOPIC_NAME_MAX = 249, LOG_NO_BROKER_EPOCH = -1 };

typedef struct log_dir log_dir;

typedef struct {
    const char *topic;
    tm_uuid topic_id;
    int32_t partition;
} log_name;

typedef struct {
    log_name name;
    int64_t high_watermark, recovery_point, start_offset;
} log_dir_entry;

typedef struct {
    tm_fs *fs; /* Borrowed until the directory is closed. */
    const char *path;
    int32_t node_id;
    /* The size of the ballast file, and the free space below which records are refused. At most a
     * sixteenth of the volume is used. 0 keeps no reserve. */
    int64_t reserve_bytes;
    /* How many more the broker has. A record of a stop with another number does not count, since
     * a directory that has gone took logs with it. */
    int32_t other_dirs;
} log_dir_options;

/* Creates the directory if need be, locks it, and durably removes the record of the last stop.
 * Another node's directory, Kafka's, or one of a newer format is refused untouched. Blocks. */
TM_MUST_USE tm_rc log_dir_open(const log_dir_options *options, log_dir **out, tm_error *err);
void log_dir_close(log_dir *dir); /* Writes nothing. NULL is allowed. */
const char *log_dir_path(const log_dir *dir);

tm_uuid log_dir_cluster_id(log_dir *dir); /* Zero until it is set. */
/* Blocks the first time. TM_INVALID if the directory belongs to another cluster. */
TM_MUST_USE tm_rc log_dir_set_cluster_id(log_dir *dir, tm_uuid id, tm_error *err);

/* ---- Partitions ---- */

/* What was there at the start, with the offsets last checkpointed (or 0). The caller caps the HW at
 * the LEO. Lasts until the directory is closed. */
const log_dir_entry *log_dir_found(const log_dir *dir, size_t *count);
/* Blocks; several may run at once. */
TM_MUST_USE tm_rc log_dir_open_log(log_dir *dir, const log_dir_entry *found,
                                   const log_config *config, int64_t now_ms, log_partition **out,
                                   tm_error *err);
/* Does not sync. TM_EXISTS if the name is taken, whatever the topic id; TM_INVALID if it is bad. */
TM_MUST_USE tm_rc log_dir_create_log(log_dir *dir, log_name name, const log_config *config,
                                     int64_t now_ms, log_partition **out, tm_error *err);
/* Renames a closed log out of the way, which frees its name at once. Until the next checkpoint, a
 * crash makes the start unclean. */
TM_MUST_USE tm_rc log_dir_delete_log(log_dir *dir, log_name name, tm_error *err);
/* Makes the deletions so far durable. */
TM_MUST_USE tm_rc log_dir_sync_deletions(log_dir *dir, tm_error *err);
/* Removes the files of deleted logs, those of earlier runs too. Blocks. */
TM_MUST_USE tm_rc log_dir_empty_trash(log_dir *dir, tm_error *err);

/* Records the offsets of every log in the directory. Blocks, unless nothing has changed. */
TM_MUST_USE tm_rc log_dir_checkpoint(log_dir *dir, const log_dir_entry *entries, size_t count,
                                     tm_error *err);

/* ---- Clean and unclean starts (R19, R21) ---- */

/* The broker epoch through which this directory lost nothing that it had reported, or
 * LOG_NO_BROKER_EPOCH. Ask once all logs are open. Flush them before reporting their ends. */
int64_t log_dir_clean_epoch(log_dir *dir);
/* Each blocks, and needs every log flushed and a log_dir_checkpoint first. Nothing is written to a
 * log after the first; after the second, nothing is reported before it is synced. */
TM_MUST_USE tm_rc log_dir_record_stop(log_dir *dir, int64_t broker_epoch, tm_error *err);
TM_MUST_USE tm_rc log_dir_record_flush_mode(log_dir *dir, int64_t broker_epoch, tm_error *err);
/* Takes either back, as far as a failing disk allows. It does not sync. */
void log_dir_withdraw_record(log_dir *dir);

/* ---- Space ---- */

int64_t log_dir_reserve_bytes(const log_dir *dir);
/* Ask before each append: false while the disk counts as full. Usually one atomic operation. */
bool log_dir_admit(log_dir *dir, size_t bytes);
/* Measures the free space, gives up or retakes the ballast, and returns whether records are
 * admitted. Call it about once a second, and after any TM_NO_SPACE. Only this ends a refusal. */
bool log_dir_check_space(log_dir *dir);
