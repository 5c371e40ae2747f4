#include "log/aborts.h"

#include "log/formats.h"

enum { PRODUCER_AT = 2, FIRST_AT = 10, LAST_AT = 18, STABLE_AT = 26 };

void log_aborts_add(log_index *index, const log_aborted *aborted) {
    uint8_t *entry = tm_buf_extend(&index->waiting, LOG_ABORT_ENTRY_BYTES);
    tm_store_be16(entry, LOG_ABORTS_VERSION);
    tm_store_be64(entry + PRODUCER_AT, (uint64_t)aborted->producer_id);
    tm_store_be64(entry + FIRST_AT, (uint64_t)aborted->first_offset);
    tm_store_be64(entry + LAST_AT, (uint64_t)aborted->last_offset);
    tm_store_be64(entry + STABLE_AT, (uint64_t)aborted->stable_offset);
}

/* The entries that wait in memory need no page. NULL after a failure. */
static const uint8_t *entry_at(log_aborts_reader *reader, size_t at, size_t read_ahead) {
    log_index *index = reader->index;
    if (at >= index->written)
        return index->waiting.data + (at - index->written) * LOG_ABORT_ENTRY_BYTES;
    if (at < reader->page_first || at >= reader->page_first + reader->page_count) {
        reader->page_first = at;
        reader->page_count = tm_min_size(read_ahead, index->written - at);
        reader->rc = log_index_read_bytes(index, at, reader->page_count, reader->page, reader->err);
        if (reader->rc != TM_OK) return NULL;
    }
    return reader->page + (at - reader->page_first) * LOG_ABORT_ENTRY_BYTES;
}

void log_aborts_open(log_aborts_reader *reader, log_index *index, int64_t offset, tm_error *err) {
    reader->index = index;
    reader->next = reader->page_first = reader->page_count = 0;
    reader->previous = index->base - 1;
    reader->rc = TM_OK;
    reader->err = err;
    size_t high = offset > index->base ? log_index_count(index) : 0;
    /* Most readers are near the end, so the first look is at the oldest entry in memory. */
    size_t middle = index->written < high ? index->written : high / 2;
    for (; reader->next < high; middle = reader->next + (high - reader->next) / 2) {
        const uint8_t *entry = entry_at(reader, middle, 1);
        if (entry == NULL) return;
        if ((int64_t)tm_load_be64(entry + LAST_AT) < offset) {
            reader->next = middle + 1;
        } else {
            high = middle;
        }
    }
}

bool log_aborts_next(log_aborts_reader *reader, log_aborted *out) {
    if (reader->rc != TM_OK || reader->next == log_index_count(reader->index)) return false;
    const uint8_t *entry =
        entry_at(reader, reader->next, sizeof reader->page / LOG_ABORT_ENTRY_BYTES);
    if (entry == NULL) return false;
    *out = (log_aborted){
        (int64_t)tm_load_be64(entry + PRODUCER_AT), (int64_t)tm_load_be64(entry + FIRST_AT),
        (int64_t)tm_load_be64(entry + LAST_AT), (int64_t)tm_load_be64(entry + STABLE_AT)};
    if (tm_load_be16(entry) != LOG_ABORTS_VERSION || out->producer_id < 0 ||
        out->first_offset < 0 || out->first_offset >= out->last_offset ||
        out->last_offset <= reader->previous || out->stable_offset < 0 ||
        out->stable_offset - 1 > out->last_offset) {
        reader->rc =
            tm_fail(reader->err, TM_CORRUPT, "\"%s/%s\" is corrupt at entry %zu",
                    reader->index->folder->path, log_index_name(reader->index).text, reader->next);
        return false;
    }
    reader->previous = out->last_offset;
    reader->next++;
    return true;
}
