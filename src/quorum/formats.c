#include "quorum/formats.h"

#include <ctype.h>

#include "base/format.h"
#include "quorum/batches.h"
#include "quorum/directory.h"
#include "quorum/envelope.h"

/* All of the library's files but a snapshot's data start with its format. */
enum { LIBRARY_FORMAT = 1, WORD_BYTES = 8, HEAD_BYTES = ENVELOPE_HEADER_BYTES + 2 };
#define SEGMENT_BYTES_MAX (2 * QUORUM_ENTRY_BYTES_MAX)

typedef struct {
    const char *directory, *name;
    int16_t entry_version_max;
    tm_error *err;
} inspection;

static tm_rc check(const inspection *at, const char *what, int64_t found, int ours) {
    return tm_format_check(at->directory, at->name, what, found, ours, at->err);
}

static tm_rc check_envelope(const inspection *at, tm_bytes envelope) {
    if (envelope.size < HEAD_BYTES) return TM_OK;
    TM_TRY(check(at, "envelope", tm_load_be32(envelope.data), ENVELOPE_VERSION));
    return check(at, "metadata of protocol", tm_load_be16(envelope.data + ENVELOPE_HEADER_BYTES),
                 at->entry_version_max);
}

static tm_rc check_entries(const inspection *at, tm_bytes segment) {
    quorum_batch batch = {.end = QUORUM_FIRST_BATCH_AT};
    do {
        batch = quorum_batch_at(segment, batch.end);
        int kind;
        for (tm_bytes entry; quorum_batch_take(&batch, &kind, &entry);) {
            if (kind == RAFT_COMMAND) TM_TRY(check_envelope(at, entry));
        }
    } while (batch.state == QUORUM_BATCH_SOUND);
    return TM_OK;
}

static tm_rc check_file(tm_fs *fs, const inspection *at, size_t size) {
    bool is_segment = isdigit((unsigned char)at->name[0]) || strncmp(at->name, "open-", 5) == 0;
    bool is_snapshot = strncmp(at->name, "snapshot-", 9) == 0 && strchr(at->name, '.') == NULL;
    size = tm_min_size(size, is_segment ? SEGMENT_BYTES_MAX : HEAD_BYTES);
    tm_buf bytes = tm_format_peek(fs, at->directory, at->name, size);
    tm_rc rc = TM_OK;
    if (bytes.size >= WORD_BYTES) {
        rc = is_snapshot
                 ? check_envelope(at, tm_buf_bytes(&bytes))
                 : check(at, "format", (int64_t)quorum_load_le64(bytes.data), LIBRARY_FORMAT);
        if (rc == TM_OK && is_segment) rc = check_entries(at, tm_buf_bytes(&bytes));
    }
    tm_buf_free(&bytes);
    return rc;
}

tm_rc quorum_check_formats(tm_fs *fs, const char *path, int16_t entry_version_max, tm_error *err) {
    TM_TRY(quorum_directory_check_identity(fs, path, err));
    char *directory = tm_format("%s/raft", path);
    tm_fs_listing listing = {0};
    tm_error ignored;
    TM_UNUSED tm_rc listed = tm_fs_list(fs, directory, &listing, &ignored);
    tm_rc rc = TM_OK;
    TM_EACH (file, listing.entries.items, listing.entries.count) {
        inspection at = {directory, file->name, entry_version_max, err};
        if (rc == TM_OK) rc = check_file(fs, &at, (size_t)file->size);
    }
    tm_fs_listing_free(&listing);
    free(directory);
    return rc;
}
