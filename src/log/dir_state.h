/* What the files of a data directory's code share. */
#pragma once

#include <pthread.h>

#include "log/dir.h"
#include "log/files.h"

#define LOG_TRASH_SUFFIX "-delete"

typedef struct {
    pthread_mutex_t mutex;
    int64_t reserve_bytes;
    int64_t refused_bytes; /* The append that began the refusal. */
    bool has_ballast;
    atomic_bool full;
    atomic_int_least64_t budget; /* What may be appended before the space is measured again. */
} log_space;

typedef TM_VEC(log_dir_entry) log_dir_entries;

struct log_dir {
    log_folder folder;
    tm_file *lock;
    int32_t node_id, other_dirs;
    log_dir_entries found; /* Sorted by topic and partition. */
    tm_arena names;
    bool stopped_cleanly; /* As opposed to a crash under log.flush.before.ack. */
    atomic_int_least64_t clean_epoch;
    atomic_int_least64_t moved_count; /* Numbers the directories that are renamed out of the way. */
    log_space space;

    pthread_mutex_t mutex; /* Guards what follows, and the files that hold it. */
    tm_uuid cluster_id;
    tm_buf checkpoint;
    bool sync_failed;
};

/* meta.properties. Reading one that is missing is TM_NOT_FOUND. */
TM_MUST_USE tm_rc log_dir_read_identity(log_dir *dir, tm_error *err);
TM_MUST_USE tm_rc log_dir_write_identity(log_dir *dir, tm_uuid cluster_id, tm_error *err);
/* Reads the record of the last stop, and removes it durably. */
TM_MUST_USE tm_rc log_dir_take_stop_record(log_dir *dir, tm_error *err);
/* Gives the logs found their offsets. One that is listed but missing makes the start unclean. */
TM_MUST_USE tm_rc log_dir_read_checkpoint(log_dir *dir, tm_error *err);
/* Replaces a file durably, and never again once a sync has failed. The caller holds the mutex. */
TM_MUST_USE tm_rc log_dir_replace(log_dir *dir, const char *name, const tm_buf *text,
                                  tm_error *err);
TM_MUST_USE tm_rc log_dir_start_space(log_dir *dir, int64_t reserve_bytes,
                                      const tm_fs_listing *listing, tm_error *err);
int log_dir_compare_entries(const void *a, const void *b);
