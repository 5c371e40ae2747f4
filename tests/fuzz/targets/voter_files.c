#include "fuzz/targets/voter_files.h"

#include <endian.h>
#include <isa-l/crc.h>

#include "quorum/batches.h"
#include "quorum/directory.h"
#include "quorum/envelope.h"
#include "quorum/formats.h"
#include "support/memory_fs.h"
#include "wire/batch.h"

#define DIRECTORY "/voter"

enum { IDENTITY, OPEN_SEGMENT, NAMED_BY_PAYLOAD, CLOSED_SEGMENT, FILE_COUNT = 8 };
enum { SEALED = 0x80 }; /* In an argument: the checksums are put right. */
enum { NODE = 2, NAME_BYTES_MAX = 80, DISK_BYTES = 2 << 20 };

static const char *const names[FILE_COUNT] = {
    [IDENTITY] = "identity",
    [OPEN_SEGMENT] = "raft/open-1",
    [NAMED_BY_PAYLOAD] = "raft/metadata1",
    [CLOSED_SEGMENT] = "raft/0000000000000001-0000000000000001",
    "raft/0000000000000001-0000000000000002",
    "raft/snapshot-1-5-9",
    "raft/snapshot-1-5-9.meta",
    "raft/metadata2",
};

static void put_word(tm_buf *out, uint64_t word) {
    word = htole64(word);
    tm_buf_append(out, &word, sizeof word);
}

static uint64_t library_crc(tm_bytes bytes) {
    return ~crc32_ieee(UINT32_MAX, bytes.data, bytes.size);
}

static void put_batch(tm_buf *segment, tm_bytes entry) {
    tm_buf headers = {0};
    put_word(&headers, 1);
    put_word(&headers, 1); /* The term. */
    put_word(&headers, RAFT_COMMAND | (uint64_t)entry.size << 32);
    if (segment->size == 0) put_word(segment, 1);
    size_t at = segment->size;
    put_word(segment, library_crc(tm_buf_bytes(&headers)) | library_crc(entry) << 32);
    tm_buf_append(segment, headers.data, headers.size);
    tm_buf_append(segment, entry.data, entry.size);
    FUZZ_REQUIRE(quorum_batch_at(tm_buf_bytes(segment), at).state == QUORUM_BATCH_SOUND);
    tm_buf_free(&headers);
}

static void write_file(tm_fs *fs, char *path, tm_bytes bytes) {
    tm_error ignored; /* The disk may be full. */
    TM_UNUSED tm_rc rc = tm_fs_write_file(fs, path, bytes, &ignored);
    free(path);
}

static void write_named_file(tm_fs *fs, tm_str name) {
    char *text = tm_format("%.*s", (int)tm_min_size(name.size, NAME_BYTES_MAX), name.data);
    if (text[0] != '\0' && text[0] != '.' && strchr(text, '/') == NULL)
        write_file(fs, tm_format(DIRECTORY "/raft/%s", text), (tm_bytes){0});
    free(text);
}

static void take_step(tm_fs *fs, fuzz_step step, tm_buf files[static FILE_COUNT]) {
    int which = step.argument % FILE_COUNT;
    tm_buf *file = &files[which];
    bool sealed = (step.argument & SEALED) != 0;
    if (sealed && which == NAMED_BY_PAYLOAD) {
        write_named_file(fs, fuzz_text(step.payload));
        return;
    }
    if (sealed && which == IDENTITY) {
        file->size = 0;
        tm_store_be32(tm_buf_extend(file, 4), wire_crc32c(step.payload.data, step.payload.size));
    }
    if (sealed && which != IDENTITY) {
        put_batch(file, step.payload);
    } else {
        tm_buf_append(file, step.payload.data, step.payload.size);
    }
    write_file(fs, tm_format(DIRECTORY "/%s", names[which]), tm_buf_bytes(file));
}

static bool opens(tm_fs *fs) {
    quorum_directory directory;
    quorum_status self = {.member = quorum_member_new(NODE, 2)};
    tm_error err;
    tm_rc rc = quorum_check_formats(fs, DIRECTORY, 0, &err);
    if (rc == TM_OK) {
        rc = quorum_directory_open(&directory, fs, DIRECTORY, &self, &err);
        quorum_directory_close(&directory);
    }
    if (rc != TM_OK) fuzz_require_printable(err.message);
    return rc == TM_OK;
}

static memory_fs *found_directory(void) {
    memory_fs *disk = memory_fs_new();
    tm_fs *fs = memory_fs_interface(disk);
    memory_fs_set_capacity(disk, DISK_BYTES); /* Too small for a reserve, which is slow to make. */
    quorum_directory directory;
    quorum_status self = {.member = quorum_member_new(NODE, 1)};
    tm_error err;
    FUZZ_OK(quorum_directory_open(&directory, fs, DIRECTORY, &self, &err), &err);
    self.founding = (quorum_founding){{{1}}, {self.member}, 1};
    FUZZ_OK(quorum_directory_store(&directory, &self, &err), &err);
    quorum_directory_close(&directory);
    write_named_file(fs, tm_str_of("metadata1"));
    write_named_file(fs, tm_str_of("metadata2"));
    write_named_file(fs, tm_str_of(strchr(names[CLOSED_SEGMENT], '/') + 1));
    return disk;
}

static bool opens_after(const fuzz_step *steps, size_t count, uint8_t kind) {
    memory_fs *disk = found_directory();
    tm_buf files[FILE_COUNT] = {0};
    TM_EACH (step, steps, count) {
        if (step->kind == kind) take_step(memory_fs_interface(disk), *step, files);
    }
    bool opened = opens(memory_fs_interface(disk));
    TM_EACH (file, files, FILE_COUNT) tm_buf_free(file);
    memory_fs_free(disk);
    return opened;
}

void voter_files_run(const fuzz_step *steps, size_t count, uint8_t kind) {
    bool has_files = false;
    TM_EACH (step, steps, count) has_files |= step->kind == kind;
    if (has_files) opens_after(steps, count, kind);
}

void voter_files_seed(fuzz_seeds *out, uint8_t kind) {
    static const uint8_t zeros[1024];
    tm_bytes entry = {zeros, ENVELOPE_HEADER_BYTES + 8};
    memory_fs *disk = found_directory();
    tm_buf identity = {0}, input = {0};
    tm_error err;
    FUZZ_OK(tm_fs_read_file(memory_fs_interface(disk), DIRECTORY "/identity", DISK_BYTES, &identity,
                            &err),
            &err);
    const fuzz_step steps[] = {
        {kind, IDENTITY | SEALED, fuzz_after(tm_buf_bytes(&identity), 4)},
        {kind, CLOSED_SEGMENT | SEALED, entry},
        {kind, OPEN_SEGMENT | SEALED, entry},
        {kind, OPEN_SEGMENT, {zeros, sizeof zeros}},
        {kind, NAMED_BY_PAYLOAD | SEALED, fuzz_bytes(tm_str_of("snapshot-1-2-3"))},
        {kind, NAMED_BY_PAYLOAD | SEALED, fuzz_bytes(tm_str_of("snapshot-1-2-3.meta"))},
    };
    FUZZ_REQUIRE(opens_after(steps, TM_COUNT(steps), kind));
    TM_EACH (step, steps, TM_COUNT(steps)) fuzz_step_write(&input, *step);
    fuzz_seeds_add(out, &input);
    tm_buf_free(&identity);
    memory_fs_free(disk);
}
