#include "quorum/open_segments.h"

#include "config/text.h"
#include "quorum/batches.h"
#include "quorum/quorum.h"

enum { SECTOR_BYTES = 512 };

static bool is_blank(tm_bytes segment, size_t from, size_t end) {
    while (from < end && segment.data[from] == 0) from++;
    return from == end;
}

/* A segment starts out as zeros, and a disk writes each sector whole or not at all. */
static bool has_unwritten_sector(tm_bytes segment, size_t from, size_t end) {
    for (size_t next; from < end; from = next) {
        next = tm_min_size((from / SECTOR_BYTES + 1) * SECTOR_BYTES, segment.size);
        if (is_blank(segment, from, next)) return true;
    }
    return false;
}

static tm_rc cut(tm_fs *fs, const char *path, size_t size, tm_error *err) {
    tm_file *file;
    TM_TRY(tm_fs_open(fs, path, TM_OPEN_EXISTING, &file, err));
    tm_rc rc = tm_file_truncate(file, size > QUORUM_FIRST_BATCH_AT ? (int64_t)size : 0, err);
    tm_file_unref(file);
    return rc;
}

static tm_rc check_batches(tm_fs *fs, const char *path, tm_bytes segment, tm_error *err) {
    for (size_t at = QUORUM_FIRST_BATCH_AT; at < segment.size;) {
        quorum_batch batch = quorum_batch_at(segment, at);
        if (batch.state == QUORUM_BATCH_SOUND) {
            at = batch.end;
            continue;
        }
        /* The file had yet to grow for a large entry, or has no room for another count. */
        bool is_cut_short = batch.state == QUORUM_BATCH_CUT_SHORT;
        if (is_cut_short || has_unwritten_sector(segment, at, batch.end))
            return cut(fs, path, at, err);
        return tm_fail(err, TM_CORRUPT, "\"%s\" is damaged in the entries at byte %zu", path, at);
    }
    return TM_OK;
}

static tm_rc check_segment(tm_fs *fs, const char *path, tm_error *err) {
    tm_buf segment = {0};
    tm_rc rc = tm_fs_read_file(fs, path, QUORUM_SNAPSHOT_BYTES_MAX, &segment, err);
    if (rc == TM_OK) rc = check_batches(fs, path, tm_buf_bytes(&segment), err);
    tm_buf_free(&segment);
    return rc;
}

tm_rc quorum_check_open_segments(tm_fs *fs, const char *path, const tm_fs_listing *log,
                                 tm_error *err) {
    TM_EACH (file, log->entries.items, log->entries.count) {
        if (!config_starts_with(tm_str_of(file->name), "open-")) continue;
        char *segment = tm_format("%s/%s", path, file->name);
        tm_rc rc = check_segment(fs, segment, err);
        free(segment);
        TM_TRY(rc);
    }
    return TM_OK;
}
