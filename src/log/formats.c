#include "log/formats.h"

#include "base/format.h"
#include "log/dir_state.h"
#include "log/index.h"
#include "log/scan.h"
#include "wire/batch_layout.h"

enum { TEXT_HEAD_BYTES = 16, RECORDS_BYTES_MAX = 16 << 20, CRC_BYTES = 4, INDEX_ENTRY_BYTES = 8 };

/* A text file starts with `prefix` and its version. A binary one starts with its version, as does
 * each of its records. */
typedef struct {
    const char *suffix;
    int version;
    const char *prefix;
    size_t version_bytes, record_bytes;
    bool has_crc; /* At the end of each record, and of the version too. */
} file_kind;

static const file_kind kinds[] = {
    {"clean-shutdown", LOG_STOP_VERSION, .prefix = "version="},
    {"partition-checkpoint", LOG_CHECKPOINT_VERSION, .prefix = ""},
    {"-offset-checkpoint", LOG_KAFKA_TEXT_VERSION, .prefix = ""},
    {LOG_EPOCHS_FILE, LOG_KAFKA_TEXT_VERSION, .prefix = ""},
    {LOG_TOPIC_ID_FILE, LOG_KAFKA_TEXT_VERSION, .prefix = "version: "},
    {LOG_JOURNAL_FILE, LOG_JOURNAL_VERSION, NULL, 4, LOG_JOURNAL_RECORD_BYTES, true},
    {LOG_START_FILE, LOG_OFFSET_FILE_VERSION, NULL, 4, LOG_OFFSET_FILE_BYTES, true},
    {LOG_COMPACTED_FILE, LOG_OFFSET_FILE_VERSION, NULL, 4, LOG_OFFSET_FILE_BYTES, true},
    {LOG_TOMBSTONES_FILE, LOG_OFFSET_FILE_VERSION, NULL, 4, LOG_OFFSET_FILE_BYTES, true},
    {LOG_ABORTS_SUFFIX, LOG_ABORTS_VERSION, NULL, 2, LOG_ABORT_ENTRY_BYTES},
    {LOG_SNAPSHOT_SUFFIX, LOG_SNAPSHOT_VERSION, NULL, 2},
};

static int64_t text_version(const file_kind *kind, tm_bytes head) {
    size_t skip = strlen(kind->prefix);
    if (head.size <= skip || memcmp(head.data, kind->prefix, skip) != 0) return -1;
    int64_t version = -1;
    tm_str rest = {(const char *)head.data + skip, head.size - skip};
    return log_take_number(&rest, '\n', &version) ? version : -1;
}

/* Whether the record is ours with only its version damaged. */
static bool has_our_crc(const file_kind *kind, uint8_t *record, size_t size) {
    if (!kind->has_crc || size < kind->record_bytes) return false;
    size_t covered = kind->record_bytes - CRC_BYTES;
    tm_store_be32(record, (uint32_t)kind->version);
    return wire_crc32c(record, covered) == tm_load_be32(record + covered);
}

/* The first that is not ours, if any. */
static int64_t binary_version(const file_kind *kind, tm_buf *bytes) {
    size_t step = kind->record_bytes > 0 ? kind->record_bytes : bytes->size;
    for (size_t at = 0; at + kind->version_bytes <= bytes->size; at += step) {
        uint8_t *record = bytes->data + at;
        int64_t version = kind->version_bytes == 2 ? tm_load_be16(record) : tm_load_be32(record);
        if (version != kind->version)
            return has_our_crc(kind, record, bytes->size - at) ? -1 : version;
    }
    return -1;
}

/* A release appends only to a log's newest files, so the start of an older one speaks for it. */
static tm_rc check_file(const log_folder *folder, const tm_fs_entry *file, bool is_older,
                        tm_error *err) {
    const file_kind *kind = NULL;
    TM_EACH (each, kinds, TM_COUNT(kinds)) {
        if (log_has_suffix(file->name, each->suffix)) kind = each;
    }
    if (kind == NULL) return TM_OK;
    size_t wanted = kind->record_bytes > 0 && !is_older ? RECORDS_BYTES_MAX : TEXT_HEAD_BYTES;
    tm_buf bytes = tm_format_peek(folder->fs, folder->path, file->name,
                                  tm_min_size(wanted, (size_t)file->size));
    int64_t version = kind->prefix != NULL ? text_version(kind, tm_buf_bytes(&bytes))
                                           : binary_version(kind, &bytes);
    tm_buf_free(&bytes);
    return tm_format_check(folder->path, file->name, "format", version, kind->version, err);
}

static int64_t last_indexed_position(const log_folder *folder, const tm_fs_listing *listing,
                                     int64_t base) {
    log_file_name name = log_numbered(base, LOG_OFFSETS_SUFFIX);
    const tm_fs_entry *index = tm_fs_listing_find(listing, name.text);
    tm_file *file;
    tm_error ignored;
    if (index == NULL || index->size < INDEX_ENTRY_BYTES ||
        log_folder_open(folder, name.text, TM_OPEN_EXISTING, &file, &ignored) != TM_OK)
        return 0;
    uint8_t entry[INDEX_ENTRY_BYTES];
    int64_t at = (index->size / INDEX_ENTRY_BYTES - 1) * INDEX_ENTRY_BYTES;
    bool is_read = tm_file_read(file, at, entry, sizeof entry, &ignored) == TM_OK;
    tm_file_unref(file);
    return is_read ? tm_load_be32(entry + 4) : 0;
}

/* Of the bytes at which a scan stopped, if they are framed as a batch of the segment, and are not
 * one of ours with only its magic damaged. Every format keeps the offset, length and magic. */
static int64_t foreign_magic(log_scan *scan, int64_t base) {
    int64_t left = scan->size - scan->at.position;
    const uint8_t *bytes =
        left > BATCH_AT_MAGIC ? log_scan_bytes(scan, scan->at.position, BATCH_AT_MAGIC + 1) : NULL;
    if (bytes == NULL || bytes[BATCH_AT_MAGIC] <= WIRE_BATCH_MAGIC) return -1;
    int64_t magic = bytes[BATCH_AT_MAGIC];
    int64_t size = WIRE_BATCH_PREFIX_BYTES + (int64_t)tm_load_be32(bytes + BATCH_AT_LENGTH);
    if (tm_load_be64(bytes) - (uint64_t)base > INT32_MAX || size > left) return -1;
    if (size < WIRE_BATCH_HEADER_BYTES) return magic;
    bytes = log_scan_bytes(scan, scan->at.position, (size_t)size);
    bool is_ours = bytes == NULL || wire_batch_compute_crc(bytes, (size_t)size) ==
                                        tm_load_be32(bytes + BATCH_AT_CRC);
    return is_ours ? -1 : magic;
}

static tm_rc check_tail(const log_folder *folder, const tm_fs_listing *listing,
                        const tm_fs_entry *segment, tm_error *err) {
    int64_t base = 0;
    tm_file *file;
    tm_error ignored;
    if (log_parse_numbered(segment->name, &base) == NULL ||
        log_folder_open(folder, segment->name, TM_OPEN_EXISTING, &file, &ignored) != TM_OK)
        return TM_OK;
    log_boundary from = {base, last_indexed_position(folder, listing, base)};
    log_scan scan = log_scan_new(file, segment->size, from, true, &ignored);
    while (log_scan_peek(&scan)) log_scan_advance(&scan);
    int64_t magic = foreign_magic(&scan, base);
    TM_UNUSED tm_rc ended = log_scan_end(&scan);
    tm_file_unref(file);
    return tm_format_check(folder->path, segment->name, "a batch of format", magic,
                           WIRE_BATCH_MAGIC, err);
}

static tm_rc check_files(const log_folder *folder, const tm_fs_listing *listing, tm_error *err) {
    bool seen_segment = false, seen_aborts = false;
    for (size_t at = listing->entries.count; at-- > 0;) {
        const tm_fs_entry *file = &listing->entries.items[at];
        if (file->is_directory || file->size == 0) continue;
        bool is_aborts = log_has_suffix(file->name, LOG_ABORTS_SUFFIX);
        TM_TRY(check_file(folder, file, is_aborts && seen_aborts, err));
        seen_aborts |= is_aborts;
        if (seen_segment || !log_has_suffix(file->name, LOG_DATA_SUFFIX)) continue;
        seen_segment = true;
        TM_TRY(check_tail(folder, listing, file, err));
    }
    return TM_OK;
}

static tm_rc check_folder(const log_folder *folder, tm_fs_listing *listing, tm_error *err) {
    tm_error ignored;
    if (tm_fs_list(folder->fs, folder->path, listing, &ignored) != TM_OK) return TM_OK;
    return check_files(folder, listing, err);
}

static bool is_replica(const tm_fs_entry *entry) {
    const char *dash = strrchr(entry->name, '-');
    return entry->is_directory && dash != NULL && dash[1] >= '0' && dash[1] <= '9';
}

tm_rc log_check_formats(tm_fs *fs, const char *path, int32_t node_id, tm_error *err) {
    log_dir dir = {.folder = {fs, (char *)path}, .node_id = node_id};
    tm_rc rc = log_dir_read_identity(&dir, err);
    if (rc == TM_UNSUPPORTED || rc == TM_INVALID)
        return tm_wrap(err, "could not open data directory \"%s\"", path);
    tm_fs_listing top = {0};
    rc = check_folder(&dir.folder, &top, err);
    TM_EACH (entry, top.entries.items, top.entries.count) {
        if (rc != TM_OK || !is_replica(entry)) continue;
        log_folder folder = {fs, tm_format("%s/%s", path, entry->name)};
        tm_fs_listing listing = {0};
        rc = check_folder(&folder, &listing, err);
        tm_fs_listing_free(&listing);
        free(folder.path);
    }
    tm_fs_listing_free(&top);
    return rc;
}
