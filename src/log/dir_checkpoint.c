/* The offsets of every log in a data directory. Kafka's three checkpoint files name no topic id, so
 * a topic that is deleted and created again would inherit a high watermark from them. They are
 * written as copies; what is read is one file of our own, with ids and a CRC. */
#include <inttypes.h>
#include <stdio.h>

#include "base/logger.h"
#include "log/dir_state.h"
#include "log/formats.h"
#include "wire/batch.h"

#define CHECKPOINT_FILE "partition-checkpoint"

enum { CRC_LINE_BYTES = 11 };

static const struct {
    const char *name, *temporary;
    size_t field;
} copies[] = {
    {"replication-offset-checkpoint", "replication-offset-checkpoint.tmp",
     offsetof(log_dir_entry, high_watermark)},
    {"recovery-point-offset-checkpoint", "recovery-point-offset-checkpoint.tmp",
     offsetof(log_dir_entry, recovery_point)},
    {"log-start-offset-checkpoint", "log-start-offset-checkpoint.tmp",
     offsetof(log_dir_entry, start_offset)},
};

/* A word and what ends it. With thousands of partitions, printf would be most of a checkpoint. */
static void put_word(tm_buf *out, const char *word, char end) {
    tm_buf_append(out, word, strlen(word));
    tm_buf_append(out, &end, 1);
}

static void put_number(tm_buf *out, int64_t number, char end) {
    char text[sizeof "9223372036854775807"] = {0};
    char *first = &text[sizeof text - 1];
    TM_ASSERT(number >= 0);
    do {
        *--first = (char)('0' + number % 10);
        number /= 10;
    } while (number > 0);
    put_word(out, first, end);
}

static void encode(const log_dir_entry *entries, size_t count, tm_buf *out) {
    tm_buf_format(out, "%d\n", LOG_CHECKPOINT_VERSION);
    TM_EACH (entry, entries, count) {
        put_word(out, entry->name.topic, ' ');
        put_number(out, entry->name.partition, ' ');
        put_word(out, tm_uuid_format(entry->name.topic_id).text, ' ');
        put_number(out, entry->high_watermark, ' ');
        put_number(out, entry->recovery_point, ' ');
        put_number(out, entry->start_offset, '\n');
    }
    tm_buf_format(out, "%010" PRIu32 "\n", wire_crc32c(out->data, out->size));
}

static tm_rc write_copies(log_dir *dir, const log_dir_entry *entries, size_t count, tm_error *err) {
    tm_buf text = {0};
    tm_rc rc = TM_OK;
    for (size_t i = 0; i < TM_COUNT(copies) && rc == TM_OK; i++) {
        text.size = 0;
        tm_buf_format(&text, "0\n%zu\n", count);
        TM_EACH (entry, entries, count) {
            int64_t offset;
            memcpy(&offset, (const char *)entry + copies[i].field, sizeof offset);
            put_word(&text, entry->name.topic, ' ');
            put_number(&text, entry->name.partition, ' ');
            put_number(&text, offset, '\n');
        }
        rc = log_folder_write(&dir->folder, copies[i].temporary, tm_buf_bytes(&text), err);
        if (rc == TM_OK)
            rc = log_folder_rename(&dir->folder, copies[i].temporary, copies[i].name, err);
    }
    tm_buf_free(&text);
    return rc == TM_NO_SPACE ? TM_OK : rc;
}

tm_rc log_dir_checkpoint(log_dir *dir, const log_dir_entry *entries, size_t count, tm_error *err) {
    tm_buf text = {0};
    encode(entries, count, &text);
    tm_rc rc = TM_OK;
    pthread_mutex_lock(&dir->mutex);
    if (text.size != dir->checkpoint.size ||
        memcmp(text.data, dir->checkpoint.data, text.size) != 0) {
        dir->checkpoint.size = 0;
        rc = log_dir_replace(dir, CHECKPOINT_FILE, &text, err);
        if (rc == TM_OK) rc = write_copies(dir, entries, count, err);
        if (rc == TM_OK) tm_buf_append(&dir->checkpoint, text.data, text.size);
    }
    pthread_mutex_unlock(&dir->mutex);
    tm_buf_free(&text);
    return rc;
}

static bool take_word(tm_str *text, tm_str *word) {
    const char *space = memchr(text->data, ' ', text->size);
    if (space == NULL) return false;
    *word = (tm_str){text->data, (size_t)(space - text->data)};
    *text = (tm_str){space + 1, text->size - word->size - 1};
    return true;
}

static bool apply_line(log_dir *dir, tm_str *text) {
    char name[LOG_TOPIC_NAME_MAX + 1];
    log_dir_entry entry = {.name.topic = name};
    tm_str topic, id;
    int64_t partition = 0;
    if (!take_word(text, &topic) || topic.size > LOG_TOPIC_NAME_MAX ||
        !log_take_number(text, ' ', &partition) || !take_word(text, &id) ||
        !tm_uuid_parse(id, &entry.name.topic_id) ||
        !log_take_number(text, ' ', &entry.high_watermark) ||
        !log_take_number(text, ' ', &entry.recovery_point) ||
        !log_take_number(text, '\n', &entry.start_offset)) {
        return false;
    }
    (void)snprintf(name, sizeof name, "%.*s", TM_STR_ARGS(topic));
    entry.name.partition = (int32_t)partition;
    log_dir_entry *found = dir->found.count > 0
                               ? bsearch(&entry, dir->found.items, dir->found.count, sizeof entry,
                                         log_dir_compare_entries)
                               : NULL;
    if (found != NULL && tm_uuid_equal(found->name.topic_id, entry.name.topic_id)) {
        entry.name = found->name;
        *found = entry;
    } else {
        TM_LOG_WARN("a partition of the last checkpoint is missing",
                    TM_STR("directory", dir->folder.path), TM_STR("topic", name),
                    TM_I64("partition", partition));
        dir->clean_epoch = LOG_NO_BROKER_EPOCH;
    }
    return true;
}

static bool apply_file(log_dir *dir, const tm_buf *file) {
    if (file->size < CRC_LINE_BYTES) return false;
    tm_str text = {(const char *)file->data, file->size - CRC_LINE_BYTES};
    tm_str crc_line = {text.data + text.size, CRC_LINE_BYTES};
    int64_t crc = 0, version = 0;
    if (!log_take_number(&crc_line, '\n', &crc) || crc != wire_crc32c(text.data, text.size))
        return false;
    if (!log_take_number(&text, '\n', &version) || version != LOG_CHECKPOINT_VERSION) return false;
    while (text.size > 0) {
        if (!apply_line(dir, &text)) return false;
    }
    return true;
}

tm_rc log_dir_read_checkpoint(log_dir *dir, tm_error *err) {
    tm_buf file = {0};
    tm_rc rc = log_folder_read(&dir->folder, CHECKPOINT_FILE, &file, err);
    bool applied = rc == TM_OK && apply_file(dir, &file);
    tm_buf_free(&file);
    if (rc != TM_OK && rc != TM_NOT_FOUND) return rc;
    if (rc == TM_OK && !applied)
        TM_LOG_WARN("ignored a corrupt " CHECKPOINT_FILE, TM_STR("directory", dir->folder.path));
    if (!applied) dir->clean_epoch = LOG_NO_BROKER_EPOCH;
    return TM_OK;
}
