#include "log/markers.h"

#include <inttypes.h>

#include "log/formats.h"
#include "wire/batch.h"

enum { EPOCH_AT = 4, START_AT = 8, CRC_AT = 16, RECORD_BYTES = LOG_JOURNAL_RECORD_BYTES };

log_marker log_journal_newest(const log_journal *journal) {
    size_t count = journal->list.count;
    return count > 0 ? journal->list.items[count - 1] : (log_marker){-1, -1};
}

static size_t count_within(const log_journal *journal, log_marker limit) {
    size_t low = 0;
    for (size_t high = journal->list.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        const log_marker *marker = &journal->list.items[middle];
        if (marker->epoch <= limit.epoch && marker->start <= limit.start) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

size_t log_journal_count_to_epoch(const log_journal *journal, int32_t epoch) {
    return count_within(journal, (log_marker){epoch, INT64_MAX});
}

size_t log_journal_count_to_offset(const log_journal *journal, int64_t offset) {
    return count_within(journal, (log_marker){INT32_MAX, offset});
}

log_marker log_journal_at(const log_journal *journal, int64_t offset) {
    size_t count = log_journal_count_to_offset(journal, offset);
    return count > 0 ? journal->list.items[count - 1] : (log_marker){-1, -1};
}

static bool can_follow(const log_journal *journal, log_marker marker) {
    log_marker newest = log_journal_newest(journal);
    return marker.epoch > newest.epoch && marker.start >= tm_max(newest.start, 0);
}

void log_journal_add(log_journal *journal, log_marker marker) {
    TM_ASSERT(can_follow(journal, marker));
    TM_VEC_PUSH(&journal->list, marker);
    journal->copy_is_stale = true;
}

void log_journal_cut(log_journal *journal, int32_t epoch_max, int64_t start_max) {
    size_t count = count_within(journal, (log_marker){epoch_max, start_max});
    if (count == journal->list.count) return;
    journal->list.count = count;
    journal->written = tm_min_size(journal->written, count);
    if (count == 0) journal->forgotten = 0;
    journal->has_stale_tail = journal->copy_is_stale = true;
}

void log_journal_forget_below(log_journal *journal, int64_t offset) {
    /* The marker of the record before `offset` stays, for a follower that ends just there. */
    size_t count = tm_min_size(log_journal_count_to_offset(journal, offset - 1), journal->written);
    if (count <= 1) return;
    TM_VEC_REMOVE(&journal->list, 0, count - 1);
    journal->forgotten += count - 1;
    journal->written -= count - 1;
    journal->copy_is_stale = true;
}

static void encode_records(const log_journal *journal, size_t first, tm_buf *out) {
    for (size_t i = first; i < journal->list.count; i++) {
        uint8_t *record = tm_buf_extend(out, RECORD_BYTES);
        tm_store_be32(record, LOG_JOURNAL_VERSION);
        tm_store_be32(record + EPOCH_AT, (uint32_t)journal->list.items[i].epoch);
        tm_store_be64(record + START_AT, (uint64_t)journal->list.items[i].start);
        tm_store_be32(record + CRC_AT, wire_crc32c(record, CRC_AT));
    }
}

static void decode_records(log_journal *journal, tm_bytes bytes) {
    for (size_t at = 0; at + RECORD_BYTES <= bytes.size; at += RECORD_BYTES) {
        const uint8_t *record = bytes.data + at;
        log_marker marker = {(int32_t)tm_load_be32(record + EPOCH_AT),
                             (int64_t)tm_load_be64(record + START_AT)};
        if (tm_load_be32(record) != LOG_JOURNAL_VERSION || !can_follow(journal, marker) ||
            tm_load_be32(record + CRC_AT) != wire_crc32c(record, CRC_AT)) {
            break;
        }
        TM_VEC_PUSH(&journal->list, marker);
    }
    journal->written = journal->list.count;
    journal->has_stale_tail = journal->written * RECORD_BYTES != bytes.size;
}

static void encode_copy(const log_journal *journal, tm_buf *out) {
    tm_buf_format(out, "0\n%zu\n", journal->list.count);
    TM_EACH (marker, journal->list.items, journal->list.count) {
        tm_buf_format(out, "%" PRId32 " %" PRId64 "\n", marker->epoch, marker->start);
    }
}

static void decode_copy(log_journal *journal, tm_str text) {
    int64_t version = 0, count = 0, epoch = 0, start = 0;
    if (!log_take_number(&text, '\n', &version) || version != 0) return;
    if (!log_take_number(&text, '\n', &count)) return;
    while (log_take_number(&text, ' ', &epoch) && log_take_number(&text, '\n', &start) &&
           epoch <= INT32_MAX && can_follow(journal, (log_marker){(int32_t)epoch, start})) {
        TM_VEC_PUSH(&journal->list, (log_marker){(int32_t)epoch, start});
    }
    if (text.size > 0 || (size_t)count != journal->list.count) journal->list.count = 0;
}

tm_rc log_journal_load(log_journal *journal, bool *intact, tm_error *err) {
    tm_buf records = {0}, copy = {0}, expected = {0};
    tm_error ignored;
    bool has_copy = log_folder_read(journal->folder, LOG_EPOCHS_FILE, &copy, &ignored) == TM_OK;
    tm_rc rc = log_folder_read(journal->folder, LOG_JOURNAL_FILE, &records, err);
    if (rc == TM_OK) decode_records(journal, tm_buf_bytes(&records));
    tm_str text = {(const char *)copy.data, copy.size};
    if (rc == TM_NOT_FOUND) {
        decode_copy(journal, text);
        journal->has_stale_tail = true;
    }
    *intact = !journal->has_stale_tail;
    encode_copy(journal, &expected);
    journal->copy_is_stale =
        has_copy ? !tm_str_equal(text, (tm_str){(const char *)expected.data, expected.size})
                 : journal->list.count > 0;
    tm_buf_free(&records);
    tm_buf_free(&copy);
    tm_buf_free(&expected);
    return rc == TM_NOT_FOUND ? TM_OK : rc;
}

void log_journal_release_file(log_journal *journal) {
    tm_file_unref(journal->file);
    journal->file = NULL;
}

void log_journal_free(log_journal *journal) {
    log_journal_release_file(journal);
    TM_VEC_FREE(&journal->list);
}

bool log_journal_is_written(const log_journal *journal) {
    return journal->written == journal->list.count && !journal->has_stale_tail;
}

tm_rc log_journal_write_records(log_journal *journal, tm_error *err) {
    if (log_journal_is_written(journal)) return TM_OK;
    if (journal->file == NULL) {
        TM_TRY(log_folder_open(journal->folder, LOG_JOURNAL_FILE, TM_OPEN_CREATE, &journal->file,
                               err));
    }
    journal->stamp = LOG_DIRTY;
    int64_t position = (int64_t)((journal->forgotten + journal->written) * RECORD_BYTES);
    if (journal->has_stale_tail) TM_TRY(tm_file_truncate(journal->file, position, err));
    tm_buf records = {0};
    encode_records(journal, journal->written, &records);
    tm_rc rc = records.size > 0
                   ? tm_file_write(journal->file, position, tm_buf_bytes(&records), err)
                   : TM_OK;
    tm_buf_free(&records);
    journal->has_stale_tail = rc != TM_OK;
    if (rc == TM_OK) journal->written = journal->list.count;
    return rc;
}

tm_rc log_journal_write(log_journal *journal, tm_error *err) {
    TM_TRY(log_journal_write_records(journal, err));
    if (!journal->copy_is_stale) return TM_OK;
    tm_buf copy = {0};
    tm_error ignored; /* Nothing depends on the copy, and the next write tries again. */
    encode_copy(journal, &copy);
    journal->copy_is_stale =
        log_folder_write(journal->folder, LOG_EPOCHS_FILE, tm_buf_bytes(&copy), &ignored) != TM_OK;
    tm_buf_free(&copy);
    return TM_OK;
}

tm_rc log_journal_shrink(log_journal *journal, tm_error *err) {
    if (journal->forgotten <= journal->list.count || !log_journal_is_written(journal)) return TM_OK;
    tm_buf records = {0};
    encode_records(journal, 0, &records);
    log_journal_release_file(journal);
    tm_rc rc = log_folder_replace(journal->folder, LOG_JOURNAL_FILE, tm_buf_bytes(&records), err);
    tm_buf_free(&records);
    if (rc == TM_OK) journal->forgotten = 0;
    return rc == TM_NO_SPACE ? TM_OK : rc;
}
