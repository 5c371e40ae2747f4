/* The files beside the segments: indexes, producer snapshots and epoch markers. */
#include "cli/dump_files.h"

#include "log/aborts.h"
#include "log/producers.h"
#include "log/scan.h"

static bool has_file(const log_folder *folder, const char *name) {
    tm_file *file = NULL;
    tm_error err;
    tm_rc rc = log_folder_open(folder, name, TM_OPEN_EXISTING, &file, &err);
    tm_file_unref(file);
    return rc != TM_NOT_FOUND;
}

void dump_folder_open(dump_folder *out, dump_options *options, log_folder folder) {
    tm_error ignored; /* It then counts as not intact. */
    *out = (dump_folder){.options = options, .folder = folder, .journal.folder = &out->folder};
    bool is_ours = has_file(&folder, LOG_JOURNAL_FILE);
    out->has_journal =
        log_journal_load(&out->journal, &out->journal_is_intact, &ignored) == TM_OK && is_ours;
    out->has_gaps = !is_ours || has_file(&folder, LOG_COMPACTED_FILE);
}

void dump_folder_close(dump_folder *folder) {
    log_journal_free(&folder->journal);
}

void dump_begin(dump_folder *folder, const char *name, const char *kind, const char *items) {
    char *path = tm_format("%s/%s", folder->folder.path, name);
    dump_begin_file(&folder->options->report, path, kind, items);
    free(path);
}

tm_file *dump_open(dump_folder *folder, const char *name, int64_t *size) {
    tm_file *file = NULL;
    tm_error err;
    if (log_folder_open(&folder->folder, name, TM_OPEN_EXISTING, &file, &err) == TM_OK &&
        tm_file_size(file, size, &err) == TM_OK)
        return file;
    dump_problem(&folder->options->report, -1, -1, err.message);
    tm_file_unref(file);
    *size = 0;
    return NULL;
}

static void end_with_count(dump_folder *folder, const char *name, size_t count) {
    dump_end_file(&folder->options->report, json_pack("{sI}", name, (json_int_t)count));
}

/* Moves the scan on to the entry's batch, and keeps the largest timestamp of those passed. */
static bool matches_segment(log_scan *scan, log_index_kind kind, log_index_entry entry,
                            int64_t *largest) {
    for (; log_scan_peek(scan); log_scan_advance(scan)) {
        const wire_batch *batch = &scan->batch;
        *largest = tm_max(*largest, batch->max_timestamp);
        if (wire_batch_last_offset(batch) < entry.offset) continue;
        return batch->base_offset <= entry.offset &&
               entry.value == (kind == LOG_INDEX_OFFSETS ? scan->at.position : *largest);
    }
    return false;
}

/* Only the first wrong entry is reported: the broker would rebuild the whole index. */
static void list_entries(dump_folder *folder, log_index *index, log_scan *scan) {
    dump_options *options = folder->options;
    int64_t largest = -1, previous = -1;
    bool checks = scan->file != NULL;
    for (size_t at = 0; at < log_index_count(index) && !ferror(stdout); at++) {
        log_index_entry entry;
        if (!log_index_read(index, at, &entry)) {
            dump_problem(&options->report, -1, -1, "the index cannot be read");
            return;
        }
        if (checks &&
            (entry.offset <= previous || !matches_segment(scan, index->kind, entry, &largest))) {
            dump_problem(&options->report, entry.offset, -1,
                         "the entry does not match the segment");
            checks = false;
        }
        previous = entry.offset;
        if (entry.offset < options->from || entry.offset > options->to) continue;
        dump_item(&options->report,
                  json_pack("{sI sI}", "offset", (json_int_t)entry.offset,
                            index->kind == LOG_INDEX_OFFSETS ? "position" : "timestamp",
                            (json_int_t)entry.value));
    }
}

/* Moves the scan on to the entry's marker. */
static bool names_its_marker(log_scan *scan, const log_aborted *entry) {
    while (log_scan_peek(scan) && scan->batch.base_offset < entry->last_offset)
        log_scan_advance(scan);
    tm_bytes bytes;
    wire_txn_marker marker;
    return log_scan_peek(scan) && scan->batch.base_offset == entry->last_offset &&
           log_scan_load(scan, &bytes) && wire_txn_marker_parse(bytes, &marker) && !marker.commit &&
           marker.producer_id == entry->producer_id;
}

static void list_aborts(dump_folder *folder, log_index *index, log_scan *scan) {
    dump_options *options = folder->options;
    bool checks = scan->file != NULL;
    log_aborts_reader reader;
    log_aborted entry;
    tm_error err;
    for (log_aborts_open(&reader, index, 0, &err);
         !ferror(stdout) && log_aborts_next(&reader, &entry);) {
        if (checks && !names_its_marker(scan, &entry)) {
            dump_problem(&options->report, entry.last_offset, -1,
                         "the entry does not match the segment");
            checks = false;
        }
        if (entry.last_offset < options->from || entry.first_offset > options->to) continue;
        dump_item(&options->report,
                  json_pack("{sI sI sI sI}", "producer_id", (json_int_t)entry.producer_id,
                            "first_offset", (json_int_t)entry.first_offset, "last_offset",
                            (json_int_t)entry.last_offset, "last_stable_offset",
                            (json_int_t)entry.stable_offset));
    }
    if (reader.rc != TM_OK) dump_problem(&options->report, -1, -1, err.message);
}

void dump_index(dump_folder *folder, const char *name) {
    static const char *const titles[] = {[LOG_INDEX_OFFSETS] = "offset_index",
                                         [LOG_INDEX_TIMES] = "time_index",
                                         [LOG_INDEX_ABORTS] = "transaction_index"};
    int64_t base = 0, size = 0, segment_bytes = 0;
    const char *suffix = log_parse_numbered(name, &base);
    log_index_kind kind = strcmp(suffix, LOG_OFFSETS_SUFFIX) == 0 ? LOG_INDEX_OFFSETS
                          : strcmp(suffix, LOG_TIMES_SUFFIX) == 0 ? LOG_INDEX_TIMES
                                                                  : LOG_INDEX_ABORTS;
    dump_begin(folder, name, titles[kind], "entries");
    log_index index = log_index_new(&folder->folder, base, kind);
    index.file = dump_open(folder, name, &size);
    log_index_adopt(&index, size);
    tm_file *segment = dump_open(folder, log_numbered(base, LOG_DATA_SUFFIX).text, &segment_bytes);
    tm_error err;
    log_scan scan = log_scan_new(segment, segment_bytes, (log_boundary){base}, true, &err);
    (kind == LOG_INDEX_ABORTS ? list_aborts : list_entries)(folder, &index, &scan);
    if (log_scan_end(&scan) != TM_OK) dump_problem(&folder->options->report, -1, -1, err.message);
    if (index.has_stale_tail)
        dump_problem(&folder->options->report, -1, (int64_t)log_index_bytes(&index),
                     "the index ends inside an entry");
    end_with_count(folder, "entry_count", log_index_count(&index));
    log_index_free(&index);
    tm_file_unref(segment);
}

static void list_producer(void *report, const log_producer_summary *producer) {
    json_t *item = json_pack(
        "{sI si si sI}", "producer_id", (json_int_t)producer->id, "producer_epoch", producer->epoch,
        "last_sequence", producer->last_sequence, "last_offset", (json_int_t)producer->last_offset);
    if (producer->coordinator_epoch >= 0)
        json_object_set_new(item, "coordinator_epoch", json_integer(producer->coordinator_epoch));
    if (producer->transaction_start >= 0)
        json_object_set_new(item, "transaction_start", json_integer(producer->transaction_start));
    dump_item(report, item);
}

void dump_snapshot(dump_folder *folder, const char *name) {
    dump_report *report = &folder->options->report;
    dump_begin(folder, name, "snapshot", "producers");
    tm_buf bytes = {0};
    log_producers producers = {0};
    tm_error err;
    if (log_folder_read(&folder->folder, name, &bytes, &err) != TM_OK) {
        dump_problem(report, -1, -1, err.message);
    } else if (!log_producers_decode(&producers, tm_buf_bytes(&bytes), LOG_OFFSET_MAX, INT32_MAX,
                                     0)) {
        dump_problem(report, -1, -1, "the snapshot has a wrong version, length or CRC");
    }
    log_producers_visit(&producers, list_producer, report);
    end_with_count(folder, "producer_count", (size_t)log_producers_count(&producers));
    log_producers_clear(&producers);
    tm_buf_free(&bytes);
}

void dump_markers(dump_folder *folder, const char *name) {
    dump_report *report = &folder->options->report;
    dump_begin(folder, name, "epochs", "markers");
    TM_EACH (marker, folder->journal.list.items, folder->journal.list.count) {
        dump_item(report, json_pack("{si sI}", "leader_epoch", marker->epoch, "start_offset",
                                    (json_int_t)marker->start));
    }
    if (!folder->journal_is_intact) dump_problem(report, -1, -1, "the rest cannot be read");
    end_with_count(folder, "marker_count", folder->journal.list.count);
}

void dump_damage_flag(dump_folder *folder, const char *name) {
    dump_begin(folder, name, "flag", "entries");
    dump_problem(&folder->options->report, -1, -1,
                 "the broker has cut this log at damage, and has not yet copied the rest back");
    dump_end_file(&folder->options->report, json_object());
}
