/* A data directory's files as steps, and back. */
#include <inttypes.h>

#include "fuzz/targets/logs.h"
#include "log/files.h"
#include "wire/batch.h"

typedef enum {
    NO_CRC,
    CRC_AFTER_EACH_RECORD,
    CRC_OF_SNAPSHOT,
    CRC_IN_LAST_LINE,
} crc_place;

typedef struct {
    const char *directory, *name; /* A name that starts with a dot follows an offset. */
    crc_place crc;
    size_t record_bytes;
} file_kind;

static const file_kind kinds[] = {
    {LOGS_PARTITION, LOG_DATA_SUFFIX},
    {LOGS_PARTITION, LOG_OFFSETS_SUFFIX},
    {LOGS_PARTITION, LOG_TIMES_SUFFIX},
    {LOGS_PARTITION, LOG_ABORTS_SUFFIX},
    {LOGS_PARTITION, LOG_SNAPSHOT_SUFFIX, CRC_OF_SNAPSHOT},
    {LOGS_PARTITION, LOG_DELETED_SUFFIX},
    {LOGS_PARTITION, LOG_TOPIC_ID_FILE},
    {LOGS_PARTITION, LOG_EPOCHS_FILE},
    {LOGS_PARTITION, LOG_JOURNAL_FILE, CRC_AFTER_EACH_RECORD, 20},
    {LOGS_PARTITION, LOG_START_FILE, CRC_AFTER_EACH_RECORD, 16},
    {LOGS_PARTITION, LOG_COMPACTED_FILE, CRC_AFTER_EACH_RECORD, 16},
    {LOGS_PARTITION, LOG_TOMBSTONES_FILE, CRC_AFTER_EACH_RECORD, 16},
    {LOGS_PARTITION, LOG_DAMAGED_FILE},
    {LOGS_PARTITION, LOG_CUTTING_FILE},
    {LOGS_DIRECTORY, "meta.properties"},
    {LOGS_DIRECTORY, "clean-shutdown"},
    {LOGS_DIRECTORY, "partition-checkpoint", CRC_IN_LAST_LINE},
    {LOGS_DIRECTORY, "log-start-offset-checkpoint"},
};

enum { CRC_BYTES = 4, SNAPSHOT_CRC_AT = 2, CRC_LINE_BYTES = 11 };

static const file_kind *kind_of(fuzz_step step) {
    return &kinds[(step.argument & ~LOGS_KEEPS_CRC) % TM_COUNT(kinds)];
}

static bool is_numbered(const file_kind *kind) {
    return kind->name[0] == '.';
}

static void put_crc_right(const file_kind *kind, tm_buf *file) {
    size_t each = kind->record_bytes, covered = SNAPSHOT_CRC_AT + CRC_BYTES;
    if (kind->crc == CRC_AFTER_EACH_RECORD) {
        for (size_t at = 0; at + each <= file->size; at += each) {
            uint8_t *record = file->data + at;
            tm_store_be32(record + each - CRC_BYTES, wire_crc32c(record, each - CRC_BYTES));
        }
    } else if (kind->crc == CRC_OF_SNAPSHOT && file->size >= covered) {
        tm_store_be32(file->data + SNAPSHOT_CRC_AT,
                      wire_crc32c(file->data + covered, file->size - covered));
    } else if (kind->crc == CRC_IN_LAST_LINE && file->size >= CRC_LINE_BYTES) {
        file->size -= CRC_LINE_BYTES;
        tm_buf_format(file, "%010" PRIu32 "\n", wire_crc32c(file->data, file->size));
    }
}

static void write_file(tm_fs *fs, const char *root, fuzz_step step) {
    const file_kind *kind = kind_of(step);
    size_t skipped = is_numbered(kind) ? sizeof(uint64_t) : 0;
    if (step.payload.size < skipped) return;
    char *path = skipped > 0 ? tm_format("%s%s/%020" PRIu64 "%s", root, kind->directory,
                                         tm_load_be64(step.payload.data), kind->name)
                             : tm_format("%s%s/%s", root, kind->directory, kind->name);
    tm_buf file = {0};
    tm_buf_append(&file, step.payload.data + skipped, step.payload.size - skipped);
    if (file.data != NULL && (step.argument & LOGS_KEEPS_CRC) == 0) put_crc_right(kind, &file);
    tm_error err;
    FUZZ_OK(tm_fs_write_file(fs, path, tm_buf_bytes(&file), &err), &err);
    tm_buf_free(&file);
    free(path);
}

void logs_write_files(tm_fs *fs, const char *root, const fuzz_step *steps, size_t count) {
    tm_error err;
    char *partition = tm_format("%s%s", root, LOGS_PARTITION);
    FUZZ_OK(tm_fs_make_directories(fs, partition, &err), &err);
    free(partition);
    TM_EACH (step, steps, count) {
        if (step->kind == LOGS_FILE) write_file(fs, root, *step);
    }
}

static void read_file(tm_fs *fs, const file_kind *kind, const char *name, tm_buf *input) {
    int64_t offset = 0;
    const char *suffix = is_numbered(kind) ? log_parse_numbered(name, &offset) : name;
    if (suffix == NULL || strcmp(suffix, kind->name) != 0) return;
    tm_buf payload = {0};
    tm_error err;
    char *path = tm_format("%s/%s", kind->directory, name);
    if (is_numbered(kind)) tm_store_be64(tm_buf_extend(&payload, sizeof offset), (uint64_t)offset);
    FUZZ_OK(tm_fs_read_file(fs, path, FUZZ_PAYLOAD_BYTES_MAX, &payload, &err), &err);
    fuzz_step_write(input, (fuzz_step){LOGS_FILE, (uint8_t)(kind - kinds), tm_buf_bytes(&payload)});
    tm_buf_free(&payload);
    free(path);
}

void logs_read_files(tm_fs *fs, tm_buf *input) {
    TM_EACH (kind, kinds, TM_COUNT(kinds)) {
        tm_fs_listing listing;
        tm_error err;
        FUZZ_OK(tm_fs_list(fs, kind->directory, &listing, &err), &err);
        TM_EACH (entry, listing.entries.items, listing.entries.count)
            read_file(fs, kind, entry->name, input);
        tm_fs_listing_free(&listing);
    }
}

fuzz_shape logs_shape(fuzz_step step) {
    if (step.kind != LOGS_FILE || !is_numbered(kind_of(step))) return (fuzz_shape){0};
    return (fuzz_shape){sizeof(uint64_t), .is_batches = kind_of(step) == &kinds[0]};
}
