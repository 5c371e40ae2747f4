#include "log/index.h"

enum { OFFSET_ENTRY_BYTES = 8, TIME_ENTRY_BYTES = 12, WAITING_MAX = 512, PAGE_ENTRIES = 512 };

static const struct {
    const char *suffix;
    size_t entry_bytes;
} kinds[] = {
    [LOG_INDEX_OFFSETS] = {LOG_OFFSETS_SUFFIX, OFFSET_ENTRY_BYTES},
    [LOG_INDEX_TIMES] = {LOG_TIMES_SUFFIX, TIME_ENTRY_BYTES},
    [LOG_INDEX_ABORTS] = {LOG_ABORTS_SUFFIX, LOG_ABORT_ENTRY_BYTES},
};

static size_t entry_bytes(const log_index *index) {
    return kinds[index->kind].entry_bytes;
}

static size_t waiting_count(const log_index *index) {
    return index->waiting.size / entry_bytes(index);
}

static log_index_entry decode(const log_index *index, const uint8_t *entries, size_t at) {
    const uint8_t *bytes = entries + at * entry_bytes(index);
    if (index->kind == LOG_INDEX_OFFSETS) {
        return (log_index_entry){index->base + tm_load_be32(bytes), tm_load_be32(bytes + 4)};
    }
    return (log_index_entry){index->base + tm_load_be32(bytes + 8), (int64_t)tm_load_be64(bytes)};
}

log_index log_index_new(const log_folder *folder, int64_t base, log_index_kind kind) {
    return (log_index){.folder = folder, .base = base, .kind = kind};
}

void log_index_release_file(log_index *index) {
    tm_file_unref(index->file);
    index->file = NULL;
}

void log_index_free(log_index *index) {
    log_index_release_file(index);
    tm_buf_free(&index->waiting);
}

log_file_name log_index_name(const log_index *index) {
    return log_numbered(index->base, kinds[index->kind].suffix);
}

void log_index_adopt(log_index *index, int64_t file_bytes) {
    index->exists = true;
    index->written = (size_t)file_bytes / entry_bytes(index);
    index->has_stale_tail = (size_t)file_bytes % entry_bytes(index) != 0;
}

size_t log_index_count(const log_index *index) {
    return index->written + waiting_count(index);
}

size_t log_index_bytes(const log_index *index) {
    return index->written * entry_bytes(index) + index->waiting.size;
}

void log_index_add(log_index *index, log_index_entry entry) {
    int64_t relative = entry.offset - index->base;
    if (relative > INT32_MAX) return; /* Only a segment's one batch, after a huge gap. */
    uint8_t *bytes = tm_buf_extend(&index->waiting, entry_bytes(index));
    if (index->kind == LOG_INDEX_OFFSETS) {
        tm_store_be32(bytes, (uint32_t)relative);
        tm_store_be32(bytes + 4, (uint32_t)entry.value);
    } else {
        tm_store_be64(bytes, (uint64_t)entry.value);
        tm_store_be32(bytes + 8, (uint32_t)relative);
    }
}

static tm_rc open_file(log_index *index, tm_open_mode mode, tm_error *err) {
    if (index->file != NULL) return TM_OK;
    return log_folder_open(index->folder, log_index_name(index).text, mode, &index->file, err);
}

tm_rc log_index_read_bytes(log_index *index, size_t first, size_t count, uint8_t *into,
                           tm_error *err) {
    size_t size = entry_bytes(index);
    TM_TRY(open_file(index, TM_OPEN_EXISTING, err));
    return tm_file_read(index->file, (int64_t)(first * size), into, count * size, err);
}

static bool read_entries(log_index *index, size_t first, size_t count, uint8_t *into) {
    tm_error ignored;
    return log_index_read_bytes(index, first, count, into, &ignored) == TM_OK;
}

static bool is_within(log_index_entry entry, log_index_entry limit) {
    return entry.offset <= limit.offset && entry.value <= limit.value;
}

/* Each of these two counts the entries within the limit, and sets *last to the last of them. */
static size_t search_memory(const log_index *index, const uint8_t *entries, size_t count,
                            log_index_entry limit, log_index_entry *last) {
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        log_index_entry entry = decode(index, entries, middle);
        if (is_within(entry, limit)) {
            *last = entry;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static size_t search(log_index *index, log_index_entry limit, log_index_entry *last) {
    size_t found = search_memory(index, index->waiting.data, waiting_count(index), limit, last);
    if (found > 0) return index->written + found;
    uint8_t page[PAGE_ENTRIES * TIME_ENTRY_BYTES];
    size_t low = 0, high = index->written;
    while (high - low > PAGE_ENTRIES) {
        size_t middle = low + (high - low) / 2;
        if (!read_entries(index, middle, 1, page)) return low;
        if (search_memory(index, page, 1, limit, last) == 1) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    if (low == high || !read_entries(index, low, high - low, page)) return low;
    return low + search_memory(index, page, high - low, limit, last);
}

bool log_index_floor(log_index *index, log_index_entry limit, log_index_entry *out) {
    return search(index, limit, out) > 0;
}

bool log_index_read(log_index *index, size_t at, log_index_entry *out) {
    uint8_t bytes[TIME_ENTRY_BYTES];
    if (!read_entries(index, at, 1, bytes)) return false;
    *out = decode(index, bytes, 0);
    return true;
}

bool log_index_last(log_index *index, log_index_entry *out) {
    if (index->waiting.size > 0) {
        *out = decode(index, index->waiting.data, waiting_count(index) - 1);
        return true;
    }
    return index->written > 0 && log_index_read(index, index->written - 1, out);
}

void log_index_keep(log_index *index, size_t count) {
    if (count < index->written) {
        index->written = count;
        index->has_stale_tail = true;
    }
    index->waiting.size = (count - index->written) * entry_bytes(index);
}

void log_index_clear(log_index *index) {
    log_index_keep(index, 0);
}

void log_index_cut(log_index *index, int64_t end) {
    log_index_entry last;
    log_index_keep(index, search(index, (log_index_entry){end - 1, INT64_MAX}, &last));
}

static size_t count_in_order(log_index *index, int64_t end) {
    uint8_t page[PAGE_ENTRIES * TIME_ENTRY_BYTES];
    log_index_entry previous = {-1, -1};
    for (size_t at = 0; at < index->written; at++) {
        size_t count = tm_min_size(PAGE_ENTRIES, index->written - at);
        if (at % PAGE_ENTRIES == 0 && !read_entries(index, at, count, page)) return at;
        log_index_entry entry = decode(index, page, at % PAGE_ENTRIES);
        if (entry.offset >= end || entry.offset <= previous.offset ||
            entry.value <= previous.value) {
            return at;
        }
        previous = entry;
    }
    return index->written;
}

void log_index_cut_unsynced(log_index *index, int64_t end) {
    log_index_keep(index, end > index->base ? count_in_order(index, end) : 0);
}

bool log_index_is_written(const log_index *index) {
    return (index->exists || index->kind == LOG_INDEX_ABORTS) && !index->has_stale_tail &&
           index->waiting.size == 0;
}

bool log_index_should_write(const log_index *index) {
    return waiting_count(index) >= WAITING_MAX;
}

tm_rc log_index_write_to(log_index *index, tm_file *file, tm_error *err) {
    if (index->waiting.size == 0) return TM_OK;
    int64_t position = (int64_t)(index->written * entry_bytes(index));
    TM_TRY(tm_file_write(file, position, tm_buf_bytes(&index->waiting), err));
    index->written += waiting_count(index);
    tm_buf_free(&index->waiting);
    return TM_OK;
}

tm_rc log_index_write(log_index *index, tm_error *err) {
    if (log_index_is_written(index)) return TM_OK;
    TM_TRY(open_file(index, TM_OPEN_CREATE, err));
    index->exists = true;
    index->stamp = LOG_DIRTY;
    if (index->has_stale_tail) {
        TM_TRY(tm_file_truncate(index->file, (int64_t)(index->written * entry_bytes(index)), err));
    }
    tm_rc rc = log_index_write_to(index, index->file, err);
    index->has_stale_tail = rc != TM_OK;
    return rc;
}
