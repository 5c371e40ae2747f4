/* Whatever the files hold, the log opens; it reads whole once what it calls corrupt has been
 * quarantined; it takes writes; and it reopens the same. */
#include "fuzz/targets/logs.h"

#include "fuzz/engine/sample_batch.h"
#include "log/formats.h"
#include "log/state.h"
#include "support/log_flush_now.h"
#include "wire/txn_marker.h"

enum { NODE_ID = 1, BROKER_EPOCH = 5, QUARANTINES_MAX = 200, DAY_MS = 86400000 };

typedef struct {
    memory_fs *disk;
    log_dir *dir;
    log_partition *log; /* NULL if the directory has none. */
    log_name name;
    int64_t now_ms, high_watermark;
    tm_error err;
} store;

typedef struct {
    meta_log_end end;
    uint32_t crc;
} summary;

#define OK(s, call) FUZZ_OK(call, &(s)->err)

static log_config small_config(void) {
    log_config config = log_config_default();
    config.segment_bytes = 500;
    config.index_interval_bytes = 100;
    config.producers_max = 8;
    return config;
}

static bool open_store(store *s) {
    log_dir_options options = {memory_fs_interface(s->disk), LOGS_DIRECTORY, NODE_ID};
    if (log_check_formats(options.fs, options.path, NODE_ID, &s->err) != TM_OK ||
        log_dir_open(&options, &s->dir, &s->err) != TM_OK) {
        fuzz_require_printable(s->err.message);
        return false;
    }
    size_t count = 0;
    const log_dir_entry *found = log_dir_found(s->dir, &count);
    if (count == 0) return false;
    log_config config = small_config();
    s->name = found->name;
    OK(s, log_dir_open_log(s->dir, found, &config, s->now_ms, &s->log, &s->err));
    return true;
}

static void close_store(store *s) {
    log_close(s->log);
    log_dir_close(s->dir);
    s->log = NULL;
    s->dir = NULL;
}

static void stop_cleanly(store *s) {
    OK(s, log_flush_now(s->log, LOG_FLUSH_CHECKPOINT, &s->err));
    log_dir_entry entry = {s->name, log_end(s->log).offset, log_recovery_point(s->log),
                           log_start_offset(s->log)};
    OK(s, log_dir_checkpoint(s->dir, &entry, 1, &s->err));
    OK(s, log_dir_record_stop(s->dir, BROKER_EPOCH, &s->err));
    close_store(s);
}

/* As a follower would: returns the offset of the first batch that it would refuse, or the end. */
static int64_t read_until_damage(store *s, tm_buf *all) {
    int64_t offset = log_copy_start(s->log), end = log_end(s->log).offset;
    while (offset < end) {
        log_slice slice;
        tm_rc rc = log_read(s->log, (log_read_request){offset, end, 1, true}, &slice, &s->err);
        if (rc == TM_CORRUPT) break;
        OK(s, rc);
        FUZZ_REQUIRE(slice.next_offset > offset && slice.region.size > 0);
        size_t size = slice.region.size;
        uint8_t *bytes = tm_buf_reserve(all, size);
        OK(s, tm_file_read(slice.region.file, slice.region.position, bytes, size, &s->err));
        tm_file_unref(slice.region.file);
        wire_batch batch;
        if (wire_batch_check((tm_bytes){bytes, size}, &batch) != WIRE_BATCH_OK ||
            batch.leader_epoch != log_marker_at(s->log, batch.base_offset).epoch)
            break;
        FUZZ_REQUIRE(batch.size == size && wire_batch_end_offset(&batch) == slice.next_offset);
        all->size += size;
        offset = slice.next_offset;
    }
    return offset;
}

static summary read_whole(store *s) {
    tm_buf all = {0};
    int quarantines = 0;
    for (int64_t stop; (stop = read_until_damage(s, &all)) < log_end(s->log).offset; all.size = 0) {
        FUZZ_REQUIRE(log_verify(s->log, stop, &s->err) == TM_CORRUPT);
        OK(s, log_quarantine(s->log, stop, s->now_ms, &s->err));
        FUZZ_REQUIRE(log_is_damaged(s->log) && ++quarantines < QUARANTINES_MAX);
    }
    summary found = {log_end(s->log), wire_crc32c(all.data, all.size)};
    FUZZ_REQUIRE(log_start_offset(s->log) >= 0 && log_start_offset(s->log) <= found.end.offset);
    tm_buf_free(&all);
    return found;
}

static void allow_corrupt(store *s, tm_rc rc) {
    if (rc != TM_CORRUPT) OK(s, rc);
}

static void search(store *s) {
    int64_t start = log_start_offset(s->log), end = log_end(s->log).offset;
    log_record_time found;
    for (int64_t delay_ms = 0; delay_ms < 200; delay_ms += 70) {
        tm_rc rc = log_find_time(s->log, FUZZ_WALL_MS + delay_ms, end, &found, &s->err);
        allow_corrupt(s, rc);
        FUZZ_REQUIRE(rc != TM_OK || found.offset == -1 ||
                     (found.offset >= start && found.offset < end &&
                      found.timestamp >= FUZZ_WALL_MS + delay_ms));
    }
    allow_corrupt(s, log_find_largest_time(s->log, end, &found, &s->err));
    log_aborted_list aborted = {0};
    allow_corrupt(s, log_find_aborted(s->log, start, end, &aborted, &s->err));
    TM_VEC_FREE(&aborted);
    int64_t stable = log_stable_offset(s->log, end);
    FUZZ_REQUIRE(stable >= start && stable <= end);
}

/* Plain, idempotent and transactional batches, markers and new epochs, as the choice goes up. */
static void append(store *s, int choice) {
    tm_buf bytes = {0};
    int32_t epoch = log_end(s->log).epoch;
    int64_t producer = choice % 2;
    int kind = choice / 2 % 6;
    if (epoch < 0 || (kind == 5 && epoch < INT32_MAX))
        OK(s, log_add_marker(s->log, epoch + 1, &s->err));
    log_producer_summary known = {.last_sequence = -1};
    TM_UNUSED bool is_known = log_find_producer(s->log, producer, &known);
    if (kind == 3 || kind == 4) {
        wire_txn_marker_build(&(wire_txn_marker){producer, 0, kind == 3}, s->now_ms, &bytes);
    } else {
        int32_t sequence = (int32_t)(((int64_t)known.last_sequence + 1) & INT32_MAX);
        fuzz_sample_batch((fuzz_batch_plan){choice % 7 == 6 ? WIRE_CODEC_SNAPPY : WIRE_CODEC_NONE,
                                            kind == 1 || kind == 2, kind == 2, producer, 0,
                                            sequence, choice},
                          &bytes);
    }
    log_sequence_check check = log_check_sequence(s->log, tm_buf_bytes(&bytes), s->now_ms);
    if (check.verdict == LOG_SEQUENCE_NEW || kind == 3 || kind == 4) {
        tm_rc rc = log_append(s->log, bytes.data, bytes.size, s->now_ms, &s->err);
        if (rc != TM_LIMIT) OK(s, rc);
    }
    tm_buf_free(&bytes);
}

static log_partition *lock(void *context) {
    return ((store *)context)->log;
}

static void unlock(void *context TM_UNUSED) {}

static void perform(store *s, fuzz_step step) {
    log_guard guard = {lock, unlock, s, &s->high_watermark};
    s->high_watermark = log_end(s->log).offset;
    if (step.kind == LOGS_APPEND) {
        append(s, step.argument);
    } else if (step.kind == LOGS_TRUNCATE) {
        int64_t offset = tm_max(s->high_watermark - step.argument, 0);
        OK(s, log_truncate(s->log, offset, INT32_MAX, s->now_ms, &s->err));
        FUZZ_REQUIRE(log_end(s->log).offset <= offset);
    } else if (step.kind == LOGS_COMPACT) {
        s->now_ms += (int64_t)(step.argument % 3) * DAY_MS;
        log_compaction options = {.lag_ms_max = DAY_MS,
                                  .tombstone_ms = DAY_MS,
                                  .now_ms = s->now_ms,
                                  .memory_bytes = 65536};
        log_compaction_result result;
        if (log_compaction_urgency(s->log, &options, s->high_watermark) > 0)
            allow_corrupt(s, log_compact(&guard, &options, &result, &s->err));
    } else if (step.kind == LOGS_EXPIRE) {
        log_retention limits = {step.argument % 2 == 0 ? -1 : DAY_MS, step.argument * 10};
        int32_t deleted = 0;
        log_raise_start_offset(s->log,
                               log_retained_start(s->log, limits, s->high_watermark, s->now_ms));
        OK(s, log_delete_segments(&guard, 0, s->now_ms, &deleted, &s->err));
    }
}

/* Below the log start, where no reader goes, a start still checks the last batch, and it cannot
 * step over a broken header. */
static bool may_hide_damage(store *s) {
    int64_t start = log_copy_start(s->log);
    bool may_hide = start == log_end(s->log).offset;
    TM_EACH (each, s->log->segments.items, s->log->segments.count) {
        log_segment *segment = *each;
        if (segment->base >= start || segment->size == 0) continue;
        OK(s, log_segment_open_file(segment, &s->err));
        log_scan scan = log_scan_new(segment->file, segment->size, (log_boundary){segment->base},
                                     segment->layout->has_gaps, &s->err);
        while (scan.at.offset < start && log_scan_peek(&scan)) log_scan_advance(&scan);
        /* A header may also be sound in itself, and not lead to the first batch that is read. */
        TM_UNUSED bool has_next = scan.problem == NULL && log_scan_peek(&scan);
        may_hide |= scan.problem != NULL;
        OK(s, log_scan_end(&scan));
    }
    return may_hide;
}

static void use(store *s, const fuzz_step *steps, size_t count) {
    search(s);
    /* Otherwise the work meets damage that no reader has found yet. */
    if (count % 2 == 0) read_whole(s);
    TM_EACH (step, steps, count) perform(s, *step);
    summary before = read_whole(s);
    bool may_differ = may_hide_damage(s);
    stop_cleanly(s);
    FUZZ_REQUIRE(open_store(s));
    summary after = read_whole(s);
    bool is_same = meta_log_end_compare(before.end, after.end) == 0 && before.crc == after.crc;
    FUZZ_REQUIRE(is_same || (may_differ && log_is_damaged(s->log)));
    search(s);
}

static void run(const fuzz_step *steps, size_t count) {
    store s = {memory_fs_new(), .now_ms = FUZZ_WALL_MS};
    tm_fs *fs = memory_fs_interface(s.disk);
    logs_write_files(fs, "", steps, count);
    if (count > 0 && steps[count - 1].kind == LOGS_IMPORT) logs_import(steps, count);
    if (open_store(&s)) use(&s, steps, count);
    close_store(&s);
    memory_fs_free(s.disk);
}

static void seed_one(fuzz_seeds *out, int batches, const fuzz_step *history, bool stops_cleanly) {
    static const uint8_t choices[] = {0, 2, 5, 10, 17, 21, 26, 35, 41, 43, 48, 53, 62, 64};
    static const fuzz_step later[] = {{LOGS_APPEND, 3},
                                      {LOGS_COMPACT, 2},
                                      {LOGS_TRUNCATE, 9},
                                      {LOGS_EXPIRE, 60},
                                      {LOGS_IMPORT, 1}};
    store s = {memory_fs_new(), .name = {"t", {{1}}, 0}, .now_ms = FUZZ_WALL_MS};
    log_config config = small_config();
    FUZZ_REQUIRE(!open_store(&s));
    OK(&s, log_dir_create_log(s.dir, s.name, &config, s.now_ms, &s.log, &s.err));
    for (int i = 0; i < batches; i++) {
        append(&s, choices[i]);
        if (i == batches / 2) OK(&s, log_flush_now(s.log, LOG_FLUSH_CHECKPOINT, &s.err));
    }
    if (history != NULL) perform(&s, *history);
    summary written = read_whole(&s);
    if (stops_cleanly) stop_cleanly(&s);
    close_store(&s);

    tm_buf input = {0};
    logs_read_files(memory_fs_interface(s.disk), &input);
    TM_EACH (step, later, out->count % (TM_COUNT(later) + 1)) fuzz_step_write(&input, *step);
    if (batches == TM_COUNT(choices))
        fuzz_step_write(&input, (fuzz_step){LOGS_IMPORT, (uint8_t)(out->count * 4)});
    fuzz_seeds_add(out, &input);
    FUZZ_REQUIRE(open_store(&s) && read_whole(&s).crc == written.crc && !log_is_damaged(s.log));
    close_store(&s);
    memory_fs_free(s.disk);
}

static void seed(fuzz_seeds *out) {
    for (int is_clean = 0; is_clean < 2; is_clean++) {
        seed_one(out, 3, NULL, is_clean);
        seed_one(out, 8, NULL, is_clean);
        seed_one(out, 14, NULL, is_clean);
        seed_one(out, 14, &(fuzz_step){LOGS_COMPACT}, is_clean);
        seed_one(out, 14, &(fuzz_step){LOGS_EXPIRE, 60}, is_clean);
        seed_one(out, 10, &(fuzz_step){LOGS_TRUNCATE, 5}, is_clean);
    }
}

const fuzz_target fuzz_logs = {"logs", LOGS_KIND_COUNT, run, seed, logs_shape};
