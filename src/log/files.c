#include "log/files.h"

#include <inttypes.h>
#include <stdio.h>

#include "log/formats.h"
#include "wire/batch.h"

enum { OFFSET_DIGITS = 20, SMALL_FILE_BYTES_MAX = 256 << 20 };
enum { OFFSET_FILE_CRC_AT = 12 };
static const char topic_id_prefix[] = "version: 0\ntopic_id: ";

log_file_name log_numbered(int64_t offset, const char *suffix) {
    log_file_name name;
    (void)snprintf(name.text, sizeof name.text, "%020" PRId64 "%s", offset, suffix);
    return name;
}

bool log_take_number(tm_str *text, char terminator, int64_t *out) {
    int64_t value = 0;
    size_t at = 0;
    for (; at < text->size && text->data[at] >= '0' && text->data[at] <= '9'; at++) {
        if (__builtin_mul_overflow(value, 10, &value)) return false;
        if (__builtin_add_overflow(value, text->data[at] - '0', &value)) return false;
    }
    if (at == 0 || at == text->size || text->data[at] != terminator) return false;
    *text = (tm_str){text->data + at + 1, text->size - at - 1};
    *out = value;
    return true;
}

const char *log_parse_numbered(const char *name, int64_t *offset) {
    tm_str text = tm_str_of(name);
    if (!log_take_number(&text, '.', offset) || text.data != name + OFFSET_DIGITS + 1) return NULL;
    return *offset <= LOG_OFFSET_MAX ? name + OFFSET_DIGITS : NULL;
}

bool log_is_index_suffix(const char *suffix) {
    return strcmp(suffix, LOG_OFFSETS_SUFFIX) == 0 || strcmp(suffix, LOG_TIMES_SUFFIX) == 0 ||
           strcmp(suffix, LOG_ABORTS_SUFFIX) == 0;
}

bool log_has_suffix(const char *name, const char *suffix) {
    return tm_str_ends_with(tm_str_of(name), suffix);
}

static char *path_of(const log_folder *folder, const char *name) {
    return tm_format("%s/%s", folder->path, name);
}

static tm_rc free_path(char *path, tm_rc rc) {
    free(path);
    return rc;
}

tm_rc log_folder_open(const log_folder *folder, const char *name, tm_open_mode mode, tm_file **out,
                      tm_error *err) {
    char *path = path_of(folder, name);
    return free_path(path, tm_fs_open(folder->fs, path, mode, out, err));
}

tm_rc log_folder_touch(const log_folder *folder, const char *name, tm_error *err) {
    tm_file *file;
    TM_TRY(log_folder_open(folder, name, TM_OPEN_CREATE, &file, err));
    tm_file_unref(file);
    return TM_OK;
}

tm_rc log_folder_read(const log_folder *folder, const char *name, tm_buf *out, tm_error *err) {
    char *path = path_of(folder, name);
    return free_path(path, tm_fs_read_file(folder->fs, path, SMALL_FILE_BYTES_MAX, out, err));
}

tm_rc log_folder_write(const log_folder *folder, const char *name, tm_bytes bytes, tm_error *err) {
    char *path = path_of(folder, name);
    return free_path(path, tm_fs_write_file(folder->fs, path, bytes, err));
}

tm_rc log_folder_replace(const log_folder *folder, const char *name, tm_bytes bytes,
                         tm_error *err) {
    char *path = path_of(folder, name);
    return free_path(path, tm_fs_replace_file(folder->fs, path, bytes, err));
}

tm_rc log_folder_rename(const log_folder *folder, const char *from, const char *to, tm_error *err) {
    char *source = path_of(folder, from), *target = path_of(folder, to);
    return free_path(source, free_path(target, tm_fs_rename(folder->fs, source, target, err)));
}

tm_rc log_folder_remove(const log_folder *folder, const char *name, tm_error *err) {
    char *path = path_of(folder, name);
    return free_path(path, tm_fs_remove(folder->fs, path, err));
}

void log_folder_discard(const log_folder *folder, const char *name) {
    tm_error ignored;
    TM_UNUSED tm_rc rc = log_folder_remove(folder, name, &ignored);
}

tm_rc log_folder_sync(const log_folder *folder, tm_error *err) {
    return tm_fs_sync_directory(folder->fs, folder->path, err);
}

tm_rc log_folder_sync_file(const log_folder *folder, const char *name, tm_error *err) {
    tm_file *file;
    TM_TRY(log_folder_open(folder, name, TM_OPEN_EXISTING, &file, err));
    tm_rc rc = tm_file_sync(file, err);
    tm_file_unref(file);
    return rc;
}

tm_rc log_write_topic_id(const log_folder *folder, tm_uuid id, tm_error *err) {
    tm_buf text = {0};
    tm_buf_format(&text, "%s%s", topic_id_prefix, tm_uuid_format(id).text);
    tm_rc rc = log_folder_write(folder, LOG_TOPIC_ID_FILE, tm_buf_bytes(&text), err);
    tm_buf_free(&text);
    return rc;
}

static bool parse_topic_id(tm_bytes text, tm_uuid *out) {
    size_t prefix = strlen(topic_id_prefix);
    if (text.size <= prefix || memcmp(text.data, topic_id_prefix, prefix) != 0) return false;
    size_t size = text.size - prefix - (text.data[text.size - 1] == '\n');
    return tm_uuid_parse((tm_str){(const char *)text.data + prefix, size}, out);
}

tm_rc log_read_topic_id(const log_folder *folder, tm_uuid *out, tm_error *err) {
    tm_buf text = {0};
    tm_rc rc = log_folder_read(folder, LOG_TOPIC_ID_FILE, &text, err);
    if (rc == TM_OK && !parse_topic_id(tm_buf_bytes(&text), out)) {
        rc = tm_fail(err, TM_CORRUPT, "\"%s/%s\" holds no topic id", folder->path,
                     LOG_TOPIC_ID_FILE);
    }
    tm_buf_free(&text);
    return rc;
}

tm_rc log_write_offset(const log_folder *folder, const char *name, int64_t offset, tm_error *err) {
    uint8_t bytes[LOG_OFFSET_FILE_BYTES];
    tm_store_be32(bytes, LOG_OFFSET_FILE_VERSION);
    tm_store_be64(bytes + 4, (uint64_t)offset);
    tm_store_be32(bytes + OFFSET_FILE_CRC_AT, wire_crc32c(bytes, OFFSET_FILE_CRC_AT));
    return log_folder_write(folder, name, (tm_bytes){bytes, sizeof bytes}, err);
}

tm_rc log_read_offset(const log_folder *folder, const char *name, int64_t *out, tm_error *err) {
    tm_buf bytes = {0};
    tm_rc rc = log_folder_read(folder, name, &bytes, err);
    bool sound = rc == TM_OK && bytes.size == LOG_OFFSET_FILE_BYTES &&
                 tm_load_be32(bytes.data) == LOG_OFFSET_FILE_VERSION &&
                 tm_load_be32(bytes.data + OFFSET_FILE_CRC_AT) ==
                     wire_crc32c(bytes.data, OFFSET_FILE_CRC_AT);
    *out = sound ? (int64_t)tm_load_be64(bytes.data + 4) : 0;
    tm_buf_free(&bytes);
    return rc == TM_NOT_FOUND ? TM_OK : rc;
}
