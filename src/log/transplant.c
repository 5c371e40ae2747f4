#include "log/transplant.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "log/files.h"
#include "log/scan.h"
#include "wire/batch_layout.h"
#include "wire/txn_marker.h"

#define KAFKA_STARTS_FILE "log-start-offset-checkpoint"

enum { OPEN_TRANSACTIONS_MAX = 100000 };

/* No CRC covers a base offset, and each 2^31 offsets of a gap take a batch to fill. */
#define FILLED_OFFSET_MAX (INT64_C(1) << 48)

typedef struct {
    int64_t producer_id, first_offset;
    int16_t producer_epoch;
} open_transaction;

typedef struct {
    const log_transplant_options *options;
    log_transplant_summary *summary;
    log_folder folder;
    tm_fs_listing listing;
    wire_scratch *scratch;
    tm_buf batch;
    int64_t read_end, given_end, last_timestamp;
    TM_VEC(open_transaction) open; /* The oldest first. */
    tm_error *err;
} walk;

tm_rc log_check_is_idle(const char *path, tm_error *err) {
    char *lock_path = tm_format("%s/../.lock", path);
    int descriptor = open(lock_path, O_RDONLY | O_CLOEXEC);
    free(lock_path);
    if (descriptor < 0) return TM_OK;
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    bool is_held = fcntl(descriptor, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
    close(descriptor);
    if (!is_held) return TM_OK;
    tm_fail(err, TM_BUSY, "\"%s\" is in use by process %d", path, (int)lock.l_pid);
    return tm_hint(err, "Stop that broker first.");
}

const char *log_transplant_problem(wire_scratch *scratch, tm_bytes bytes, const wire_batch *batch) {
    wire_txn_marker marker;
    if (wire_batch_is_control(batch) && batch->record_count > 0 &&
        (!wire_batch_is_transactional(batch) || !wire_txn_marker_parse(bytes, &marker)))
        return "the control batch is no transaction marker";
    if (wire_batch_is_transactional(batch) && batch->producer_id < 0)
        return "the transactional batch has no producer";
    wire_batch_reader reader;
    wire_record record;
    wire_batch_reader_open(&reader, scratch, bytes);
    while (wire_batch_next(&reader, &record)) continue;
    return reader.problem;
}

/* ---- Giving batches ---- */

static tm_rc give(walk *w, tm_buf *bytes, wire_batch batch) {
    batch.leader_epoch = 0;
    if (wire_batch_is_transactional(&batch)) {
        batch.producer_id |= LOG_FOREIGN_PRODUCER;
    } else {
        batch.producer_id = batch.base_sequence = batch.producer_epoch = -1;
    }
    w->given_end = wire_batch_end_offset(&batch);
    w->summary->bytes += (int64_t)batch.size;
    if (!wire_batch_is_control(&batch)) w->summary->records += batch.record_count;
    if (w->options->sink == NULL) return TM_OK;
    wire_batch_seal(bytes->data, &batch);
    return w->options->sink(w->options->context, tm_buf_bytes(bytes), &batch, w->err);
}

static tm_rc fill_to(walk *w, int64_t end) {
    if (end > w->given_end && end > FILLED_OFFSET_MAX) {
        return tm_fail(w->err, TM_CORRUPT,
                       "\"%s\" skips to offset %" PRId64
                       ", which is too far to be anything but damage",
                       w->folder.path, end);
    }
    tm_rc rc = TM_OK;
    while (rc == TM_OK && w->given_end < end) {
        tm_buf filler = {0};
        wire_batch_builder builder;
        wire_batch_begin(&builder, &filler, w->given_end, WIRE_CODEC_NONE);
        builder.batch.last_offset_delta = (int32_t)tm_min(end - w->given_end, INT32_MAX) - 1;
        wire_batch_finish(&builder);
        rc = give(w, &filler, builder.batch);
        tm_buf_free(&filler);
    }
    return rc;
}

/* Leaves out the records below the log start, which had been deleted. */
static wire_batch copy_from_start(walk *w, tm_bytes bytes, const wire_batch *whole) {
    int64_t start = w->summary->start_offset;
    wire_batch_builder builder;
    wire_batch_begin(&builder, &w->batch, start, wire_batch_codec(whole));
    builder.batch.attributes = whole->attributes & (uint16_t)~WIRE_BATCH_DELETE_HORIZON;
    builder.batch.producer_id = whole->producer_id;
    builder.batch.producer_epoch = whole->producer_epoch;
    builder.batch.base_sequence = whole->base_sequence;
    wire_batch_reader reader;
    wire_record record;
    for (wire_batch_reader_open(&reader, w->scratch, bytes); wire_batch_next(&reader, &record);) {
        if (record.offset >= start) wire_batch_add_at_offset(&builder, &record);
    }
    builder.batch.last_offset_delta = (int32_t)(wire_batch_last_offset(whole) - start);
    wire_batch_finish(&builder);
    return builder.batch;
}

static tm_rc follow_transaction(walk *w, const wire_batch *batch) {
    size_t at = 0;
    while (at < w->open.count && w->open.items[at].producer_id != batch->producer_id) at++;
    if (wire_batch_is_control(batch)) {
        if (at < w->open.count) TM_VEC_REMOVE(&w->open, at, 1);
    } else if (at < w->open.count) {
        w->open.items[at].producer_epoch = batch->producer_epoch;
    } else if (at < OPEN_TRANSACTIONS_MAX) {
        TM_VEC_PUSH(&w->open, (open_transaction){batch->producer_id, batch->base_offset,
                                                 batch->producer_epoch});
    } else {
        return tm_fail(w->err, TM_LIMIT, "more than %d transactions are open at once",
                       OPEN_TRANSACTIONS_MAX);
    }
    return TM_OK;
}

/* An empty batch only keeps a producer's sequence, so it stays behind. */
static tm_rc take_batch(walk *w, tm_bytes bytes, wire_batch batch) {
    if (wire_batch_end_offset(&batch) <= w->summary->start_offset) return TM_OK;
    w->batch.size = 0;
    if (batch.base_offset < w->summary->start_offset) {
        batch = copy_from_start(w, bytes, &batch);
    } else {
        tm_buf_append(&w->batch, bytes.data, bytes.size);
    }
    if (batch.record_count == 0) return TM_OK;
    if (wire_batch_is_transactional(&batch)) TM_TRY(follow_transaction(w, &batch));
    w->last_timestamp = batch.max_timestamp;
    if (wire_batch_last_offset(&batch) - w->given_end >= INT32_MAX)
        TM_TRY(fill_to(w, batch.base_offset));
    return give(w, &w->batch, batch);
}

static tm_rc end_transactions(walk *w) {
    if (w->open.count > 0 && !w->options->aborts_open) {
        tm_fail(w->err, TM_BUSY,
                "producer %" PRId64 " has a transaction open in \"%s\", from offset %" PRId64,
                w->open.items[0].producer_id, w->folder.path, w->open.items[0].first_offset);
        return tm_hint(w->err, "Its coordinator may have decided to commit it. Let the old cluster "
                               "end it, or pass --abort-open.");
    }
    TM_EACH (each, w->open.items, w->open.count) {
        w->batch.size = 0;
        wire_txn_marker marker = {each->producer_id, each->producer_epoch, .commit = false};
        wire_batch batch = wire_txn_marker_build(&marker, w->last_timestamp, &w->batch);
        batch.base_offset = w->given_end;
        TM_TRY(give(w, &w->batch, batch));
        w->summary->aborted++;
    }
    return TM_OK;
}

/* ---- Reading the directory ---- */

static bool is_segment(const tm_fs_entry *file, int64_t *base) {
    const char *suffix = log_parse_numbered(file->name, base);
    return suffix != NULL && strcmp(suffix, LOG_DATA_SUFFIX) == 0;
}

static tm_rc take_segment(walk *w, const tm_fs_entry *segment, int64_t base) {
    tm_file *file;
    TM_TRY(log_folder_open(&w->folder, segment->name, TM_OPEN_EXISTING, &file, w->err));
    log_scan scan = log_scan_new(file, segment->size, (log_boundary){w->read_end}, true, w->err);
    tm_rc rc = TM_OK;
    tm_bytes bytes;
    while (rc == TM_OK && log_scan_peek(&scan) && log_scan_load(&scan, &bytes)) {
        scan.problem = log_transplant_problem(w->scratch, bytes, &scan.batch);
        if (scan.problem != NULL) break;
        rc = take_batch(w, bytes, scan.batch);
        log_scan_advance(&scan);
    }
    tm_rc read = log_scan_end(&scan);
    tm_file_unref(file);
    w->read_end = tm_max(scan.at.offset, base);
    TM_TRY(rc != TM_OK ? rc : read);
    if (scan.problem == NULL) return TM_OK;
    tm_fail(w->err, TM_CORRUPT, "\"%s/%s\", at byte %" PRId64 ": %s", w->folder.path, segment->name,
            scan.at.position, scan.problem);
    return tm_hint(w->err, "Use the directory of a broker that stopped cleanly. Batches in the "
                           "formats before Kafka 0.11 cannot be moved.");
}

/* Kafka lists a partition there if its start lies within its first segment. */
static tm_rc read_kafka_start(walk *w, int64_t *start) {
    tm_buf text = {0};
    tm_rc rc = log_folder_read(&w->folder, "../" KAFKA_STARTS_FILE, &text, w->err);
    w->summary->start_is_guessed = rc == TM_NOT_FOUND;
    const char *name = strrchr(w->folder.path, '/') + 1, *dash = strrchr(name, '-');
    if (rc == TM_OK && dash != NULL) {
        char *key = tm_format("\n%.*s %s ", (int)(dash - name), name, dash + 1);
        tm_buf_append(&text, "", 1);
        const char *line = strstr((const char *)text.data, key);
        tm_str number = tm_str_of(line != NULL ? line + strlen(key) : "0\n");
        if (!log_take_number(&number, '\n', start))
            rc = tm_fail(w->err, TM_CORRUPT, KAFKA_STARTS_FILE " has a bad line for \"%s\"", name);
        free(key);
    }
    tm_buf_free(&text);
    return rc == TM_NOT_FOUND ? TM_OK : rc;
}

static tm_rc find_start(walk *w) {
    int64_t first = -1, base = 0, start = 0;
    TM_EACH (file, w->listing.entries.items, w->listing.entries.count) {
        if (first < 0 && is_segment(file, &base)) first = base;
        if (!log_has_suffix(file->name, ".swap") && strcmp(file->name, LOG_CUTTING_FILE) != 0)
            continue;
        tm_fail(w->err, TM_BUSY, "\"%s/%s\" is left from unfinished work", w->folder.path,
                file->name);
        return tm_hint(w->err, "Start its broker, and stop it cleanly.");
    }
    if (first < 0) {
        tm_fail(w->err, TM_NOT_FOUND, "\"%s\" holds no segment", w->folder.path);
        return tm_hint(w->err, "Name a partition's directory, such as orders-0.");
    }
    bool is_ours = tm_fs_listing_find(&w->listing, LOG_JOURNAL_FILE) != NULL;
    TM_TRY(is_ours ? log_read_offset(&w->folder, LOG_START_FILE, &start, w->err)
                   : read_kafka_start(w, &start));
    w->summary->start_offset = tm_max(first, start);
    return TM_OK;
}

static tm_rc run(walk *w) {
    TM_TRY(log_check_is_idle(w->folder.path, w->err));
    TM_TRY(tm_fs_list(w->folder.fs, w->folder.path, &w->listing, w->err));
    TM_TRY(find_start(w));
    if (!w->options->from_zero) w->given_end = w->summary->start_offset;
    TM_TRY(fill_to(w, w->summary->start_offset));
    TM_EACH (file, w->listing.entries.items, w->listing.entries.count) {
        int64_t base = 0;
        if (is_segment(file, &base)) TM_TRY(take_segment(w, file, base));
    }
    TM_TRY(fill_to(w, w->read_end));
    TM_TRY(end_transactions(w));
    w->summary->end_offset = w->given_end;
    return TM_OK;
}

tm_rc log_transplant(const log_transplant_options *options, log_transplant_summary *out,
                     tm_error *err) {
    *out = (log_transplant_summary){0};
    char *path = realpath(options->path, NULL);
    if (path == NULL) return tm_fail_errno(err, errno, "could not open \"%s\"", options->path);
    walk w = {
        options, out, {tm_fs_posix_new_reader(), path}, .scratch = wire_scratch_new(), .err = err};
    tm_rc rc = run(&w);
    TM_VEC_FREE(&w.open);
    tm_buf_free(&w.batch);
    wire_scratch_free(w.scratch);
    tm_fs_listing_free(&w.listing);
    tm_fs_posix_free(w.folder.fs);
    free(path);
    return rc;
}
