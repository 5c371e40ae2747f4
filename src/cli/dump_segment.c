/* A segment's batches and records. A batch whose header is sound is stepped over, however bad. */
#include <inttypes.h>

#include "cli/dump_files.h"
#include "cli/printer.h"
#include "log/scan.h"
#include "wire/txn_marker.h"

typedef struct {
    dump_folder *folder;
    dump_report *report;
    log_scan scan;
    wire_scratch *scratch;
    bool checks_epochs;
    int64_t batches, records, first_offset;
} segment_walk;

static json_t *record_json(const wire_record *record) {
    json_t *out = json_pack("{sI sI}", "offset", (json_int_t)record->offset, "timestamp",
                            (json_int_t)record->timestamp);
    json_t *headers = json_array();
    cli_json_set_bytes(out, "key", "key_base64",
                       (tm_str){(const char *)record->key.data, record->key.size});
    cli_json_set_bytes(out, "value", "value_base64",
                       (tm_str){(const char *)record->value.data, record->value.size});
    tm_bytes rest = record->headers;
    wire_record_header header;
    for (int32_t i = 0; i < record->header_count && wire_record_header_next(&rest, &header); i++) {
        json_t *each = json_object();
        cli_json_set_bytes(each, "name", "name_base64", header.key);
        cli_json_set_bytes(each, "value", "value_base64",
                           (tm_str){(const char *)header.value.data, header.value.size});
        json_array_append_new(headers, each);
    }
    json_object_set_new(out, "headers", headers);
    return out;
}

static void set_number(json_t *object, const char *name, int64_t number) {
    json_object_set_new(object, name, json_integer(number));
}

static json_t *batch_json(const wire_batch *batch, int64_t position, bool is_sound) {
    static const char *const codecs[WIRE_BATCH_CODEC_MASK + 1] = {
        "none", "gzip", "snappy", "lz4", "zstd", "unknown", "unknown", "unknown"};
    bool stamped = (batch->attributes & WIRE_BATCH_LOG_APPEND_TIME) != 0;
    json_t *out = json_object();
    set_number(out, "base_offset", batch->base_offset);
    set_number(out, "last_offset", wire_batch_last_offset(batch));
    set_number(out, "count", batch->record_count);
    set_number(out, "position", position);
    set_number(out, "bytes", (int64_t)batch->size);
    set_number(out, "leader_epoch", batch->leader_epoch);
    set_number(out, stamped ? "log_append_time" : "max_timestamp", batch->max_timestamp);
    json_object_set_new(out, "codec", json_string(codecs[wire_batch_codec(batch)]));
    if (batch->producer_id >= 0) {
        set_number(out, "producer_id", batch->producer_id);
        set_number(out, "producer_epoch", batch->producer_epoch);
        set_number(out, "base_sequence", batch->base_sequence);
    }
    if ((batch->attributes & WIRE_BATCH_DELETE_HORIZON) != 0)
        set_number(out, "delete_horizon", batch->base_timestamp);
    if ((batch->attributes & WIRE_BATCH_TRANSACTIONAL) != 0)
        json_object_set_new(out, "transactional", json_true());
    if ((batch->attributes & WIRE_BATCH_CONTROL) != 0)
        json_object_set_new(out, "control", json_true());
    json_object_set_new(out, "valid", json_boolean(is_sound));
    return out;
}

/* Returns what is wrong with them, or NULL. `list` may be NULL. */
static const char *read_records(segment_walk *walk, tm_bytes bytes, json_t *list) {
    const dump_options *options = walk->folder->options;
    wire_batch_reader reader;
    wire_record record;
    for (wire_batch_reader_open(&reader, walk->scratch, bytes);
         wire_batch_next(&reader, &record);) {
        if (list != NULL && record.offset >= options->from && record.offset <= options->to)
            json_array_append_new(list, record_json(&record));
        walk->records++;
    }
    return reader.problem;
}

static void visit_batch(segment_walk *walk) {
    const dump_options *options = walk->folder->options;
    log_scan *scan = &walk->scan;
    const wire_batch *batch = &scan->batch;
    bool is_listed = walk->report->lists_items && batch->base_offset <= options->to &&
                     wire_batch_last_offset(batch) >= options->from;
    json_t *records = is_listed && options->shows_records ? json_array() : NULL;
    tm_bytes bytes;
    const char *problem =
        log_scan_load(scan, &bytes) ? read_records(walk, bytes, records) : scan->problem;
    if (problem == NULL && walk->checks_epochs &&
        log_journal_at(&walk->folder->journal, batch->base_offset).epoch != batch->leader_epoch)
        problem = "the batch's epoch is not its marker's";
    if (problem != NULL) dump_problem(walk->report, batch->base_offset, scan->at.position, problem);
    if (is_listed) {
        json_t *item = batch_json(batch, scan->at.position, problem == NULL && !scan->failed);
        wire_txn_marker marker;
        if (problem == NULL && !scan->failed && wire_txn_marker_parse(bytes, &marker)) {
            json_object_set_new(item, "marker", json_string(marker.commit ? "commit" : "abort"));
            set_number(item, "coordinator_epoch", marker.coordinator_epoch);
        }
        if (records != NULL) json_object_set_new(item, "records", records);
        dump_item(walk->report, item);
    }
    if (walk->batches++ == 0) walk->first_offset = batch->base_offset;
    scan->problem = NULL;
}

static void check_end(segment_walk *walk, int64_t next_base) {
    log_scan *scan = &walk->scan;
    char *cause = NULL;
    if (log_scan_end(scan) != TM_OK) {
        cause = tm_strdup(scan->err->message);
    } else if (scan->problem != NULL) {
        cause = tm_format("%s; %" PRId64 " bytes from here on are unread", scan->problem,
                          scan->size - scan->at.position);
    } else if (next_base >= 0 && scan->at.offset != next_base) {
        cause =
            tm_format("the segment ends here, but the next starts at offset %" PRId64, next_base);
    }
    if (cause != NULL) dump_problem(walk->report, scan->at.offset, scan->at.position, cause);
    free(cause);
}

void dump_segment(dump_folder *folder, const char *name, int64_t next_base) {
    dump_begin(folder, name, "segment", "batches");
    int64_t base = 0, size = 0;
    tm_error err;
    /* A copy under another name says nothing of where it belongs. */
    const char *suffix = log_parse_numbered(name, &base);
    bool is_in_place = suffix != NULL && strcmp(suffix, LOG_DATA_SUFFIX) == 0;
    tm_file *file = dump_open(folder, name, &size);
    segment_walk walk = {.folder = folder,
                         .report = &folder->options->report,
                         .scan = log_scan_new(file, size, (log_boundary){is_in_place ? base : 0},
                                              folder->has_gaps || !is_in_place, &err),
                         .scratch = wire_scratch_new(),
                         .checks_epochs = is_in_place && folder->has_journal,
                         .first_offset = -1};
    for (; !ferror(stdout) && log_scan_peek(&walk.scan); log_scan_advance(&walk.scan))
        visit_batch(&walk);
    check_end(&walk, file != NULL && !ferror(stdout) ? next_base : -1);
    wire_scratch_free(walk.scratch);
    tm_file_unref(file);
    dump_end_file(walk.report, json_pack("{so sI sI sI sI}", "first_offset",
                                         admin_json_offset(walk.first_offset), "end_offset",
                                         (json_int_t)walk.scan.at.offset, "batch_count",
                                         (json_int_t)walk.batches, "record_count",
                                         (json_int_t)walk.records, "bytes", (json_int_t)size));
}
