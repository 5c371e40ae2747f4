#include "quorum/stale_segments.h"

#include <ctype.h>

#include "base/logger.h"

/* Reads a name that is exactly `count` numbers with dashes between them. */
static bool parse_numbers(const char *name, uint64_t *numbers, int count) {
    for (int i = 0; i < count; i++) {
        char *end;
        if (!isdigit((unsigned char)*name)) return false;
        numbers[i] = strtoull(name, &end, 10);
        if (*end != (i + 1 < count ? '-' : '\0')) return false;
        name = end + 1;
    }
    return true;
}

/* Of "FIRST-LAST"; zero for any other file. */
static uint64_t segment_last_index(const char *name) {
    uint64_t numbers[2];
    return parse_numbers(name, numbers, 2) ? numbers[1] : 0;
}

/* Of "snapshot-TERM-INDEX-TIME", which the library uses only if it has its ".meta"; or zero. */
static uint64_t snapshot_index(const tm_fs_listing *log, const char *name) {
    static const char prefix[] = "snapshot-";
    uint64_t numbers[3];
    if (strncmp(name, prefix, strlen(prefix)) != 0 ||
        !parse_numbers(name + strlen(prefix), numbers, 3))
        return 0;
    char *meta = tm_format("%s.meta", name);
    bool is_whole = tm_fs_listing_find(log, meta) != NULL;
    free(meta);
    return is_whole ? numbers[1] : 0;
}

bool quorum_log_has_entries(const tm_fs_listing *log) {
    TM_EACH (file, log->entries.items, log->entries.count) {
        if (segment_last_index(file->name) != 0 || snapshot_index(log, file->name) != 0)
            return true;
    }
    return false;
}

static tm_rc remove_segment(tm_fs *fs, const char *path, const char *name, tm_error *err) {
    if (segment_last_index(name) == 0) return TM_OK;
    char *segment = tm_format("%s/%s", path, name);
    tm_rc rc = tm_fs_remove(fs, segment, err);
    free(segment);
    return rc;
}

static bool start_alike(const char *a, const char *b) {
    uint64_t first[2], second[2];
    return parse_numbers(a, first, 2) && parse_numbers(b, second, 2) && first[0] == second[0];
}

/* Names are padded, so the longer segment follows its copy. It goes last, as it is the sign. */
static tm_rc finish_truncation(tm_fs *fs, const char *path, const tm_fs_listing *log,
                               tm_error *err) {
    const tm_fs_entry *files = log->entries.items;
    for (size_t longer = 1; longer < log->entries.count; longer++) {
        if (!start_alike(files[longer - 1].name, files[longer].name)) continue;
        TM_LOG_INFO("removing metadata entries that a leader replaced",
                    TM_I64("after_index", segment_last_index(files[longer - 1].name)));
        for (size_t at = longer + 1; at < log->entries.count; at++)
            TM_TRY(remove_segment(fs, path, files[at].name, err));
        TM_TRY(tm_fs_sync_directory(fs, path, err));
        TM_TRY(remove_segment(fs, path, files[longer].name, err));
        return tm_fs_sync_directory(fs, path, err);
    }
    return TM_OK;
}

tm_rc quorum_remove_stale_segments(tm_fs *fs, const char *path, const tm_fs_listing *log,
                                   tm_error *err) {
    uint64_t newest_snapshot = 0;
    uint64_t last_index = 0;
    TM_EACH (file, log->entries.items, log->entries.count) {
        newest_snapshot = tm_max_size(newest_snapshot, snapshot_index(log, file->name));
        last_index = tm_max_size(last_index, segment_last_index(file->name));
    }
    if (last_index == 0 || last_index >= newest_snapshot)
        return finish_truncation(fs, path, log, err);
    TM_LOG_INFO("removing metadata segments that a snapshot replaced",
                TM_I64("last_index", last_index), TM_I64("snapshot_index", newest_snapshot));
    TM_EACH (file, log->entries.items, log->entries.count)
        TM_TRY(remove_segment(fs, path, file->name, err));
    return tm_fs_sync_directory(fs, path, err);
}
