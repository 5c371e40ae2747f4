/* Opens a data directory, and finds, creates and deletes the partitions in it. */
#include <inttypes.h>

#include "base/logger.h"
#include "log/dir_state.h"
#include "log/state.h"
#include "meta/topic_name.h"

#define STRAY_SUFFIX "-stray"

enum { MOVED_NAME_PREFIX_MAX = 200 };

int log_dir_compare_entries(const void *a, const void *b) {
    const log_name *left = &((const log_dir_entry *)a)->name,
                   *right = &((const log_dir_entry *)b)->name;
    int order = strcmp(left->topic, right->topic);
    return order != 0 ? order
                      : (left->partition > right->partition) - (left->partition < right->partition);
}

static char *path_of(const log_dir *dir, log_name name) {
    return tm_format("%s/%s-%d", dir->folder.path, name.topic, name.partition);
}

static bool parse_name(log_dir *dir, const char *text, log_name *out) {
    const char *dash = strrchr(text, '-');
    if (dash == NULL || (dash[1] == '0' && dash[2] != '\0')) return false;
    tm_str topic = {text, (size_t)(dash - text)}, digits = {dash + 1, strlen(dash)};
    int64_t partition = 0;
    tm_error ignored;
    if (!log_take_number(&digits, '\0', &partition) || partition > INT32_MAX ||
        meta_topic_name_check(topic, &ignored) != TM_OK) {
        return false;
    }
    *out =
        (log_name){.topic = tm_arena_str(&dir->names, topic).data, .partition = (int32_t)partition};
    return true;
}

static tm_rc move_away(log_dir *dir, log_name name, const char *suffix, tm_error *err) {
    char *from = path_of(dir, name);
    char *to = tm_format("%s/%.*s-%d.%" PRId64 "%s", dir->folder.path, MOVED_NAME_PREFIX_MAX,
                         name.topic, name.partition, (int64_t)++dir->moved_count, suffix);
    tm_rc rc = tm_fs_rename(dir->folder.fs, from, to, err);
    free(from);
    free(to);
    return rc;
}

static void count_moved(log_dir *dir, const char *name) {
    const char *dot = strrchr(name, '.');
    tm_str rest = tm_str_of(dot != NULL ? dot + 1 : "");
    int64_t number = 0;
    if (log_take_number(&rest, '-', &number) && number < INT64_MAX / 2)
        dir->moved_count = tm_max(dir->moved_count, number);
}

/* A crash may leave a log that was never flushed without its topic id. */
static tm_rc set_aside(log_dir *dir, log_name name, const log_folder *folder, tm_error *err) {
    tm_fs_listing listing;
    TM_TRY(tm_fs_list(folder->fs, folder->path, &listing, err));
    bool holds_data = false;
    TM_EACH (entry, listing.entries.items, listing.entries.count) {
        holds_data |=
            entry->is_directory || (entry->size > 0 && strcmp(entry->name, LOG_TOPIC_ID_FILE) != 0);
    }
    tm_fs_listing_free(&listing);
    if (holds_data) {
        TM_LOG_ERROR(
            "a partition has no topic id; its directory is renamed to end in " STRAY_SUFFIX,
            TM_STR("directory", folder->path));
        dir->clean_epoch = LOG_NO_BROKER_EPOCH;
    }
    return move_away(dir, name, holds_data ? STRAY_SUFFIX : LOG_TRASH_SUFFIX, err);
}

static tm_rc examine(log_dir *dir, log_name name, tm_error *err) {
    log_folder folder = {dir->folder.fs, path_of(dir, name)};
    tm_rc rc = log_read_topic_id(&folder, &name.topic_id, err);
    if (rc == TM_OK) TM_VEC_PUSH(&dir->found, (log_dir_entry){.name = name});
    if (rc == TM_NOT_FOUND || rc == TM_CORRUPT) rc = set_aside(dir, name, &folder, err);
    free(folder.path);
    return rc;
}

static tm_rc find_logs(log_dir *dir, const tm_fs_listing *listing, tm_error *err) {
    TM_EACH (entry, listing->entries.items, listing->entries.count) {
        if (log_has_suffix(entry->name, LOG_TRASH_SUFFIX) ||
            log_has_suffix(entry->name, STRAY_SUFFIX))
            count_moved(dir, entry->name);
    }
    TM_EACH (entry, listing->entries.items, listing->entries.count) {
        log_name name;
        if (entry->is_directory && parse_name(dir, entry->name, &name))
            TM_TRY(examine(dir, name, err));
    }
    if (dir->found.count > 1)
        qsort(dir->found.items, dir->found.count, sizeof(log_dir_entry), log_dir_compare_entries);
    return log_dir_read_checkpoint(dir, err);
}

static tm_rc lock(log_dir *dir, tm_error *err) {
    char *path = tm_format("%s/.lock", dir->folder.path);
    tm_rc rc = tm_fs_lock(dir->folder.fs, path, &dir->lock, err);
    free(path);
    if (rc == TM_BUSY)
        tm_hint(err, "Stop that broker, or give this one its own directory in log.dirs.");
    return rc;
}

static tm_rc start(log_dir *dir, const log_dir_options *options, tm_error *err) {
    TM_TRY(tm_fs_make_directories(options->fs, options->path, err));
    /* Once before the lock, whose file would be a change to a directory that is not ours. */
    tm_rc rc = log_dir_read_identity(dir, err);
    if (rc != TM_OK && rc != TM_NOT_FOUND) return rc;
    TM_TRY(lock(dir, err));
    rc = log_dir_read_identity(dir, err);
    TM_TRY(rc == TM_NOT_FOUND ? log_dir_write_identity(dir, (tm_uuid){0}, err) : rc);
    TM_TRY(log_dir_take_stop_record(dir, err));

    tm_fs_listing listing;
    TM_TRY(tm_fs_list(options->fs, options->path, &listing, err));
    rc = log_dir_start_space(dir, options->reserve_bytes, &listing, err);
    if (rc == TM_OK) rc = find_logs(dir, &listing, err);
    tm_fs_listing_free(&listing);
    return rc;
}

tm_rc log_dir_open(const log_dir_options *options, log_dir **out, tm_error *err) {
    log_dir *dir = TM_NEW(log_dir);
    size_t size = strlen(options->path);
    while (size > 1 && options->path[size - 1] == '/') size--;
    dir->folder = (log_folder){options->fs, tm_format("%.*s", (int)size, options->path)};
    dir->node_id = options->node_id;
    dir->other_dirs = options->other_dirs;
    dir->clean_epoch = LOG_NO_BROKER_EPOCH;
    pthread_mutex_init(&dir->mutex, NULL);
    pthread_mutex_init(&dir->space.mutex, NULL);
    if (start(dir, options, err) != TM_OK) {
        log_dir_close(dir);
        return tm_wrap(err, "could not open data directory \"%s\"", options->path);
    }
    *out = dir;
    return TM_OK;
}

void log_dir_close(log_dir *dir) {
    if (dir == NULL) return;
    tm_file_unref(dir->lock);
    TM_VEC_FREE(&dir->found);
    tm_arena_free(&dir->names);
    tm_buf_free(&dir->checkpoint);
    pthread_mutex_destroy(&dir->mutex);
    pthread_mutex_destroy(&dir->space.mutex);
    free(dir->folder.path);
    free(dir);
}

const char *log_dir_path(const log_dir *dir) {
    return dir->folder.path;
}

const log_dir_entry *log_dir_found(const log_dir *dir, size_t *count) {
    *count = dir->found.count;
    return dir->found.items;
}

int64_t log_dir_clean_epoch(log_dir *dir) {
    return dir->clean_epoch;
}

tm_rc log_dir_open_log(log_dir *dir, const log_dir_entry *found, const log_config *config,
                       int64_t now_ms, log_partition **out, tm_error *err) {
    char *path = path_of(dir, found->name);
    /* After a crash the checkpoint may be older than a cut, so it proves nothing. */
    log_options options = {.fs = dir->folder.fs,
                           .path = path,
                           .topic_id = found->name.topic_id,
                           .config = *config,
                           .now_ms = now_ms,
                           .known_end = dir->stopped_cleanly ? found->recovery_point : 0,
                           .stopped_cleanly = dir->stopped_cleanly};
    tm_rc rc = log_open(&options, out, err);
    free(path);
    TM_TRY(rc);
    if (dir->stopped_cleanly) log_raise_start_offset(*out, found->start_offset);
    if ((*out)->damaged || (*out)->lost_more_than_a_tail || (*out)->cut.pending)
        dir->clean_epoch = LOG_NO_BROKER_EPOCH;
    return TM_OK;
}

static tm_rc check_name(log_name name, tm_error *err) {
    if (meta_topic_name_check(tm_str_of(name.topic), err) != TM_OK) return err->code = TM_INVALID;
    return name.partition >= 0 ? TM_OK
                               : tm_fail(err, TM_INVALID, "a partition's number is negative");
}

tm_rc log_dir_create_log(log_dir *dir, log_name name, const log_config *config, int64_t now_ms,
                         log_partition **out, tm_error *err) {
    TM_TRY(check_name(name, err));
    char *path = path_of(dir, name);
    log_options options = {.fs = dir->folder.fs,
                           .path = path,
                           .topic_id = name.topic_id,
                           .config = *config,
                           .now_ms = now_ms};
    tm_rc rc = log_create(&options, out, err);
    free(path);
    return rc;
}

tm_rc log_dir_delete_log(log_dir *dir, log_name name, tm_error *err) {
    TM_TRY(check_name(name, err));
    tm_rc rc = move_away(dir, name, LOG_TRASH_SUFFIX, err);
    return rc == TM_NOT_FOUND ? TM_OK : rc;
}

tm_rc log_dir_sync_deletions(log_dir *dir, tm_error *err) {
    return log_folder_sync(&dir->folder, err);
}

tm_rc log_dir_empty_trash(log_dir *dir, tm_error *err) {
    tm_fs_listing listing;
    TM_TRY(tm_fs_list(dir->folder.fs, dir->folder.path, &listing, err));
    tm_rc rc = TM_OK;
    bool renames_synced = false;
    TM_EACH (entry, listing.entries.items, listing.entries.count) {
        if (rc != TM_OK || !entry->is_directory || !log_has_suffix(entry->name, LOG_TRASH_SUFFIX))
            continue;
        /* Or a power loss could bring back the name with half of its files. */
        if (!renames_synced) rc = log_folder_sync(&dir->folder, err);
        renames_synced = true;
        char *path = tm_format("%s/%s", dir->folder.path, entry->name);
        if (rc == TM_OK) rc = tm_fs_remove_tree(dir->folder.fs, path, err);
        free(path);
    }
    tm_fs_listing_free(&listing);
    return rc;
}
