#include "support/log_rig.h"

#include <inttypes.h>

#include "base/logger.h"
#include "log/files.h"
#include "wire/txn_marker.h"

enum { VALUE_BYTES_MAX = 44, TIME_SPREAD_MS = 40, FIRST_UNIQUE_KEY = 1000000 };

void rig_fail(const log_rig *rig, const char *what, const char *file, int line) {
    print_error("seed %" PRIu64 ": %s is false; the last error was: %s\n", rig->seed, what,
                rig->err.message);
    _fail(file, line);
    abort();
}

static log_partition *lock(void *context) {
    log_rig *rig = context;
    rig->locks++;
    if (rig->meanwhile != NULL && rig->log != NULL) rig->meanwhile(rig);
    return rig->log;
}

static void unlock(TM_UNUSED void *context) {}

static log_options options_of(log_rig *rig) {
    return (log_options){.fs = memory_fs_interface(rig->disk),
                         .path = RIG_PATH,
                         .topic_id = tm_uuid_from_random(1, 2),
                         .config = rig->config,
                         .now_ms = rig->now_ms};
}

log_rig *log_rig_new(uint64_t seed) {
    tm_log_set_level(TM_LEVEL_OFF);
    log_rig *rig = TM_NEW(log_rig);
    *rig = (log_rig){.seed = seed,
                     .chance = {seed},
                     .disk = memory_fs_new(),
                     .config = log_config_default(),
                     .now_ms = 1000000,
                     .key_count = 12,
                     .guard = {lock, unlock, rig, &rig->high_watermark}};
    rig->config.segment_bytes = 1500;
    rig->config.index_interval_bytes = 250;
    log_options options = options_of(rig);
    RIG_OK(rig, log_create(&options, &rig->log, &rig->err));
    RIG_OK(rig, log_add_marker(rig->log, 0, &rig->err));
    rig_flush(rig, LOG_FLUSH_DATA);
    return rig;
}

void log_rig_free(log_rig *rig) {
    log_close(rig->log);
    memory_fs_free(rig->disk);
    TM_VEC_FREE(&rig->written);
    TM_VEC_FREE(&rig->steps);
    free(rig);
}

void rig_configure(log_rig *rig) {
    log_configure(rig->log, &rig->config);
}

/* ---- Writing ---- */

static tm_bytes value_bytes(int32_t value, uint8_t room[VALUE_BYTES_MAX]) {
    if (value == RIG_TOMBSTONE) return (tm_bytes){0};
    memset(room, 'a' + value % 26, VALUE_BYTES_MAX);
    tm_store_be32(room, (uint32_t)value);
    return (tm_bytes){room, 4 + (size_t)value * 7 % (VALUE_BYTES_MAX - 4)};
}

void rig_encode(rig_batch batch, tm_buf *out) {
    wire_batch_builder builder;
    wire_batch_begin(&builder, out, 0, batch.codec);
    builder.batch.attributes |= batch.attributes;
    if (batch.producer_id != 0) {
        builder.batch.producer_id = batch.producer_id;
        builder.batch.producer_epoch = batch.producer_epoch;
        builder.batch.base_sequence = batch.sequence;
    }
    TM_EACH (each, batch.records, batch.count) {
        uint8_t key[4], room[VALUE_BYTES_MAX];
        wire_record record = {.timestamp = each->timestamp,
                              .value = value_bytes(each->value, room)};
        tm_store_be32(key, (uint32_t)each->key);
        if (each->key != RIG_NO_KEY) record.key = (tm_bytes){key, sizeof key};
        wire_batch_add(&builder, &record);
    }
    wire_batch_finish(&builder);
}

tm_rc rig_try_append(log_rig *rig, rig_batch batch) {
    tm_buf bytes = {0};
    rig_encode(batch, &bytes);
    meta_log_end end = log_end(rig->log);
    tm_rc rc = log_append(rig->log, bytes.data, bytes.size, rig->now_ms, &rig->err);
    tm_buf_free(&bytes);
    TM_EACH (each, batch.records, rc == TM_OK ? batch.count : 0) {
        TM_VEC_PUSH(&rig->written, (rig_record){each->key, each->value, each->timestamp,
                                                end.offset++, end.epoch, TM_NEVER});
    }
    RIG_CHECK(rig, rig_end(rig) == end.offset);
    return rc;
}

void rig_append(log_rig *rig, rig_batch batch) {
    RIG_OK(rig, rig_try_append(rig, batch));
}

rig_batch rig_random_batch(log_rig *rig, rig_record records[RIG_RANDOM_RECORDS_MAX]) {
    rng *chance = &rig->chance;
    rig_batch batch = {records, (size_t)rng_range(chance, 1, RIG_RANDOM_RECORDS_MAX)};
    if (rng_percent(chance, 15))
        batch.codec = (wire_codec)rng_range(chance, WIRE_CODEC_GZIP, WIRE_CODEC_ZSTD);
    rig->now_ms += 10;
    TM_EACH (record, records, batch.count) {
        record->key = (int32_t)rng_range(chance, 0, rig->key_count - 1);
        if (rng_percent(chance, 2)) record->key = RIG_NO_KEY;
        record->value = rng_percent(chance, 20) ? RIG_TOMBSTONE : rig->next_value++;
        record->timestamp = rig->now_ms - rng_range(chance, 0, TIME_SPREAD_MS);
    }
    return batch;
}

tm_rc rig_try_append_random(log_rig *rig) {
    rig_record records[RIG_RANDOM_RECORDS_MAX];
    return rig_try_append(rig, rig_random_batch(rig, records));
}

void rig_fill(log_rig *rig, int batches) {
    for (int i = 0; i < batches; i++) {
        while (log_end(rig->log).epoch < 0 || rng_percent(&rig->chance, 10))
            RIG_OK(rig, log_add_marker(rig->log, log_end(rig->log).epoch + 1, &rig->err));
        RIG_OK(rig, rig_try_append_random(rig));
    }
}

void rig_roll(log_rig *rig) {
    log_config tiny = rig->config;
    tiny.segment_bytes = 1;
    log_configure(rig->log, &tiny);
    int32_t value = rig->next_value++;
    rig_append(rig, (rig_batch){RIG_RECORDS({FIRST_UNIQUE_KEY + value, value, rig->now_ms})});
    rig_configure(rig);
}

void rig_flush(log_rig *rig, log_flush_kind kind) {
    RIG_OK(rig, log_flush_now(rig->log, kind, &rig->err));
}

int64_t rig_read_batches(log_rig *rig, log_read_request request, tm_buf *out) {
    log_slice slice;
    RIG_OK(rig, log_read(rig->log, request, &slice, &rig->err));
    out->size = 0;
    if (slice.region.size > 0) {
        RIG_OK(rig,
               tm_file_read(slice.region.file, slice.region.position,
                            tm_buf_extend(out, slice.region.size), slice.region.size, &rig->err));
    }
    tm_file_unref(slice.region.file);
    return slice.next_offset;
}

bool rig_copy_step(log_rig *to, log_rig *from, size_t bytes_max) {
    meta_log_end end = log_end(to->log);
    if (meta_log_end_compare(end, log_end(from->log)) == 0) return false;
    tm_buf bytes = {0};
    int64_t bad_offset = -1;
    int64_t next =
        rig_read_batches(from, (log_read_request){end.offset, INT64_MAX, bytes_max, true}, &bytes);
    if (log_has_gaps(from->log)) RIG_OK(to, log_allow_gaps(to->log, &to->err));
    RIG_OK(to, log_append_replicated(to->log, tm_buf_bytes(&bytes),
                                     log_markers_after(from->log, end.epoch, next), to->now_ms,
                                     &bad_offset, &to->err));
    tm_buf_free(&bytes);
    TM_EACH (record, from->written.items, from->written.count) {
        if (record->offset >= end.offset && record->offset < next)
            TM_VEC_PUSH(&to->written, *record);
    }
    TM_EACH (step, from->steps.items, from->steps.count) {
        if (step->offset >= end.offset && step->offset < next) TM_VEC_PUSH(&to->steps, *step);
    }
    return true;
}

/* ---- Crashes ---- */

void rig_crash_now(log_rig *rig, rig_crash kind) {
    log_close(rig->log);
    rig->log = NULL;
    if (kind == RIG_KILL) {
        memory_fs_crash(rig->disk);
    } else {
        memory_fs_lose_power(rig->disk,
                             kind == RIG_LOSE_ALL_UNSYNCED ? 0 : rng_next(&rig->chance) | 1);
    }
}

tm_rc rig_try_open(log_rig *rig) {
    log_options options = options_of(rig);
    return log_open(&options, &rig->log, &rig->err);
}

void rig_restart(log_rig *rig, rig_crash kind) {
    rig_crash_now(rig, kind);
    RIG_OK(rig, rig_try_open(rig));
}

void rig_accept_end(log_rig *rig) {
    rig_records *written = &rig->written;
    while (written->count > 0 && written->items[written->count - 1].offset >= rig_end(rig))
        written->count--;
    while (rig->steps.count > 0 && rig->steps.items[rig->steps.count - 1].offset >= rig_end(rig))
        rig->steps.count--;
    rig->high_watermark = tm_min(rig->high_watermark, rig_end(rig));
}

/* ---- Files ---- */

static log_folder folder_of(log_rig *rig) {
    return (log_folder){memory_fs_interface(rig->disk), RIG_PATH};
}

static tm_fs_listing list(log_rig *rig) {
    tm_fs_listing listing;
    RIG_OK(rig, tm_fs_list(memory_fs_interface(rig->disk), RIG_PATH, &listing, &rig->err));
    return listing;
}

rig_offsets rig_bases(log_rig *rig) {
    tm_fs_listing listing = list(rig);
    rig_offsets bases = {0};
    TM_EACH (entry, listing.entries.items, listing.entries.count) {
        if (log_has_suffix(entry->name, ".log"))
            TM_VEC_PUSH(&bases, strtoll(entry->name, NULL, 10));
    }
    tm_fs_listing_free(&listing);
    return bases;
}

int64_t rig_base(log_rig *rig, size_t segment) {
    rig_offsets bases = rig_bases(rig);
    RIG_CHECK(rig, segment < bases.count);
    int64_t base = bases.items[segment];
    TM_VEC_FREE(&bases);
    return base;
}

int rig_count_files(log_rig *rig, const char *suffix) {
    tm_fs_listing listing = list(rig);
    int count = 0;
    TM_EACH (entry, listing.entries.items, listing.entries.count)
        count += log_has_suffix(entry->name, suffix);
    tm_fs_listing_free(&listing);
    return count;
}

void rig_read_file(log_rig *rig, int64_t base, const char *suffix, tm_buf *out) {
    log_folder folder = folder_of(rig);
    RIG_OK(rig, log_folder_read(&folder, log_numbered(base, suffix).text, out, &rig->err));
}

void rig_write_file(log_rig *rig, int64_t base, const char *suffix, tm_bytes bytes) {
    log_folder folder = folder_of(rig);
    RIG_OK(rig, log_folder_replace(&folder, log_numbered(base, suffix).text, bytes, &rig->err));
}

void rig_flip(log_rig *rig, int64_t base, const char *suffix, int64_t position) {
    char *path = tm_format(RIG_PATH "/%s", log_numbered(base, suffix).text);
    RIG_CHECK(rig, memory_fs_flip(rig->disk, path, position, 0x10));
    free(path);
}

/* ---- Reading ---- */

int64_t rig_end(const log_rig *rig) {
    return log_end(rig->log).offset;
}

static rig_record decode(log_rig *rig, const wire_batch *batch, const wire_record *record) {
    bool has_horizon = (batch->attributes & WIRE_BATCH_DELETE_HORIZON) != 0;
    rig_record out = {
        record->key.data != NULL ? (int32_t)tm_load_be32(record->key.data) : RIG_NO_KEY,
        record->value.data != NULL ? (int32_t)tm_load_be32(record->value.data) : RIG_TOMBSTONE,
        record->timestamp,
        record->offset,
        batch->leader_epoch,
        has_horizon ? batch->base_timestamp : TM_NEVER};
    uint8_t room[VALUE_BYTES_MAX];
    tm_bytes value = value_bytes(out.value, room);
    RIG_CHECK(rig, value.size == record->value.size &&
                       (value.data == NULL || memcmp(room, record->value.data, value.size) == 0));
    return out;
}

rig_records rig_read(log_rig *rig) {
    rig_records records = {0};
    tm_buf bytes = {0};
    wire_scratch *scratch = wire_scratch_new();
    for (int64_t offset = log_start_offset(rig->log); offset < rig_end(rig);) {
        int64_t next =
            rig_read_batches(rig, (log_read_request){offset, INT64_MAX, 700, true}, &bytes);
        wire_batch batch = {0};
        for (size_t at = 0; at < bytes.size; at += batch.size) {
            tm_bytes rest = {bytes.data + at, bytes.size - at};
            RIG_CHECK(rig, wire_batch_check(rest, &batch) == WIRE_BATCH_OK);
            if (wire_batch_is_control(&batch)) continue;
            wire_batch_reader reader;
            wire_record record;
            for (wire_batch_reader_open(&reader, scratch, rest); wire_batch_next(&reader, &record);)
                if (record.offset >= offset) TM_VEC_PUSH(&records, decode(rig, &batch, &record));
            RIG_OK(rig, reader.rc);
        }
        RIG_CHECK(rig, bytes.size > 0 && next >= wire_batch_end_offset(&batch));
        offset = next;
    }
    wire_scratch_free(scratch);
    tm_buf_free(&bytes);
    return records;
}

bool rig_same(const rig_record *a, const rig_record *b) {
    return a->offset == b->offset && a->key == b->key && a->value == b->value &&
           a->timestamp == b->timestamp && a->epoch == b->epoch;
}

static void expect_times(log_rig *rig, const rig_records *expected, int64_t time, int64_t end) {
    log_record_time first = {-1, -1, -1}, largest = first, found;
    TM_EACH (record, expected->items, expected->count) {
        if (record->offset >= end) break;
        log_record_time this = {record->offset, record->timestamp, record->epoch};
        if (first.offset < 0 && record->timestamp >= time) first = this;
        if (record->timestamp > largest.timestamp) largest = this;
    }
    RIG_OK(rig, log_find_time(rig->log, time, end, &found, &rig->err));
    RIG_CHECK(rig, found.offset == first.offset && found.timestamp == first.timestamp &&
                       found.epoch == first.epoch);
    RIG_OK(rig, log_find_largest_time(rig->log, end, &found, &rig->err));
    RIG_CHECK(rig, found.offset == largest.offset && found.timestamp == largest.timestamp);
}

static void expect_lookups(log_rig *rig, const rig_records *expected) {
    /* A generator of its own, so that a check changes nothing that follows it. */
    rng chance = {rig->chance.state};
    tm_buf bytes = {0};
    for (int i = 0; i < 12 && expected->count > 0; i++) {
        const rig_record *record =
            &expected->items[rng_range(&chance, 0, (int64_t)expected->count - 1)];
        wire_batch batch;
        rig_read_batches(rig, (log_read_request){record->offset, INT64_MAX, 1, true}, &bytes);
        RIG_CHECK(rig, wire_batch_check(tm_buf_bytes(&bytes), &batch) == WIRE_BATCH_OK);
        RIG_CHECK(rig, batch.size == bytes.size && batch.base_offset <= record->offset &&
                           record->offset < wire_batch_end_offset(&batch));
        RIG_CHECK(rig, log_marker_at(rig->log, record->offset).epoch == record->epoch);
        int64_t end = i % 2 == 0 ? rig_end(rig)
                                 : rng_range(&chance, log_start_offset(rig->log), rig_end(rig));
        expect_times(rig, expected, record->timestamp + rng_range(&chance, -1, 1), end);
    }
    tm_buf_free(&bytes);
}

void rig_expect(log_rig *rig, const rig_records *expected) {
    rig_records found = rig_read(rig);
    RIG_CHECK(rig, found.count == expected->count);
    for (size_t i = 0; i < found.count; i++)
        RIG_CHECK(rig, rig_same(&found.items[i], &expected->items[i]));
    TM_VEC_FREE(&found);
    expect_lookups(rig, expected);
}

void rig_expect_written(log_rig *rig) {
    rig_records kept = rig->written;
    for (; kept.count > 0 && kept.items[0].offset < log_start_offset(rig->log); kept.count--)
        kept.items++;
    rig_expect(rig, &kept);
}
