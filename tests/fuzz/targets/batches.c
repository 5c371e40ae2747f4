/* Record batches in every codec, and the coordinators' records that are stored in them. */
#include "fuzz/engine/sample_batch.h"
#include "fuzz/targets/stored_records.h"
#include "wire/batch_layout.h"
#include "wire/compression.h"
#include "wire/txn_marker.h"

enum { BATCH = STORED_KIND_COUNT, KIND_COUNT };

/* Bits of a batch's argument. The lowest three are the codec to convert it to. */
enum { REQUIRES_KEYS = 8, BOUNDS_TIME = 16, SMALL_LIMITS = 32, KEEPS_FRAMING = 64 };

enum { INFLATED_BYTES_MAX = 3 * WIRE_WINDOW_BYTES, SMALL_BYTES = 200 };

typedef struct {
    tm_rc rc;
    int32_t count;
    int64_t newest_ms;
    uint64_t hash;
} contents;

static void mix(uint64_t *hash, uint64_t value) {
    *hash = (*hash ^ value) * 0x100000001b3ULL;
}

static void mix_bytes(uint64_t *hash, tm_bytes bytes) {
    /* ASan cannot see into the CRC's library, so the ends are read here. */
    if (bytes.size > 0) mix(hash, (uint64_t)bytes.data[0] << 8 | bytes.data[bytes.size - 1]);
    mix(hash, bytes.data != NULL ? wire_crc32c(bytes.data, bytes.size) : UINT64_MAX);
}

static contents read_records(wire_scratch *scratch, tm_bytes bytes, wire_batch_builder *copy) {
    contents found = {.newest_ms = -1};
    wire_batch_reader reader;
    wire_record record;
    for (wire_batch_reader_open(&reader, scratch, bytes); wire_batch_next(&reader, &record);) {
        found.count++;
        found.newest_ms = tm_max(found.newest_ms, record.timestamp);
        mix(&found.hash, (uint64_t)record.offset);
        mix(&found.hash, (uint64_t)record.timestamp);
        mix_bytes(&found.hash, record.key);
        mix_bytes(&found.hash, record.value);
        int32_t headers = 0;
        wire_record_header header;
        for (tm_bytes rest = record.headers; wire_record_header_next(&rest, &header); headers++) {
            mix_bytes(&found.hash, fuzz_bytes(header.key));
            mix_bytes(&found.hash, header.value);
        }
        FUZZ_REQUIRE(headers == record.header_count);
        if (copy != NULL) wire_batch_add_at_offset(copy, &record);
    }
    found.rc = reader.rc;
    FUZZ_REQUIRE((reader.rc == TM_OK) == (reader.problem == NULL));
    return found;
}

static void require_contents(wire_scratch *scratch, tm_buf *bytes, contents expected) {
    wire_batch batch;
    FUZZ_REQUIRE(wire_batch_check(tm_buf_bytes(bytes), &batch) == WIRE_BATCH_OK);
    contents found = read_records(scratch, tm_buf_bytes(bytes), NULL);
    FUZZ_REQUIRE(found.rc == TM_OK && found.count == expected.count && found.hash == expected.hash);
    tm_buf_free(bytes);
}

/* What a leader accepts, every later reader must be able to read, convert and rewrite. */
static void check_accepted(wire_scratch *scratch, tm_bytes bytes, wire_batch batch,
                           wire_codec codec) {
    wire_batch stored;
    FUZZ_REQUIRE(wire_batch_check(bytes, &stored) == WIRE_BATCH_OK && stored.crc == batch.crc);
    tm_buf other = {0};
    wire_batch_builder builder;
    wire_batch_begin(&builder, &other, 0, WIRE_CODEC_NONE);
    contents found = read_records(scratch, bytes, &builder);
    FUZZ_REQUIRE(found.rc == TM_OK && found.count == batch.record_count);
    FUZZ_REQUIRE(found.newest_ms == batch.max_timestamp);
    wire_batch_finish(&builder);
    require_contents(scratch, &other, found);
    if (codec > WIRE_CODEC_ZSTD || codec == wire_batch_codec(&batch)) return;
    FUZZ_REQUIRE(wire_batch_recode(scratch, bytes.data, &batch, codec, INT32_MAX, &other));
    require_contents(scratch, &other, found);
}

static void run_batch(wire_scratch *scratch, fuzz_step step) {
    size_t size = step.payload.size;
    uint8_t *bytes = tm_copy(step.payload.data, size);
    if ((step.argument & KEEPS_FRAMING) == 0 && size >= WIRE_BATCH_HEADER_BYTES) {
        wire_batch header = wire_batch_load_header(bytes);
        header.size = size;
        wire_batch_seal(bytes, &header);
    }
    bool is_strict = (step.argument & SMALL_LIMITS) != 0;
    wire_batch_rules rules = {.batch_bytes_max = is_strict ? SMALL_BYTES : INT32_MAX,
                              .inflated_bytes_max = is_strict ? SMALL_BYTES : INFLATED_BYTES_MAX,
                              .refuse_zstd = is_strict,
                              .require_keys = (step.argument & REQUIRES_KEYS) != 0,
                              .bound_timestamps = (step.argument & BOUNDS_TIME) != 0,
                              .timestamp_min = FUZZ_WALL_MS,
                              .timestamp_max = FUZZ_WALL_MS + 2};
    wire_batch batch;
    wire_batch_refusal why;
    wire_error error = wire_batch_validate(scratch, bytes, size, &rules, &batch, &why);
    if (error == WIRE_NONE) {
        check_accepted(scratch, (tm_bytes){bytes, size}, batch,
                       (wire_codec)(step.argument & WIRE_BATCH_CODEC_MASK));
    } else {
        fuzz_require_printable(why.message);
        /* A follower takes its leader's word for a batch, so readers meet these as well. */
        wire_txn_marker marker;
        contents found = read_records(scratch, (tm_bytes){bytes, size}, NULL);
        FUZZ_REQUIRE(!wire_txn_marker_parse((tm_bytes){bytes, size}, &marker) || found.count > 0);
    }
    free(bytes);
}

static void run(const fuzz_step *steps, size_t count) {
    wire_scratch *scratch = wire_scratch_new();
    bool has_records = false;
    TM_EACH (step, steps, count) {
        if (step->kind == BATCH) run_batch(scratch, *step);
        has_records |= step->kind == STORED_VALUE;
    }
    wire_scratch_free(scratch);
    if (has_records) stored_records_run(steps, count);
}

static void seed(fuzz_seeds *out) {
    tm_buf batch = {0};
    for (wire_codec codec = WIRE_CODEC_NONE; codec <= WIRE_CODEC_ZSTD; codec++) {
        /* A record longer than the window streams through it. Snappy cannot shrink one enough. */
        bool shrinks = codec != WIRE_CODEC_NONE && codec != WIRE_CODEC_SNAPPY;
        const size_t sizes[] = {3, shrinks ? WIRE_WINDOW_BYTES + 9 : SMALL_BYTES};
        TM_EACH (size, sizes, TM_COUNT(sizes)) {
            fuzz_sample_batch((fuzz_batch_plan){codec, true, .zeros_bytes = *size}, &batch);
            uint8_t argument = *size < SMALL_BYTES ? (codec + 1) | REQUIRES_KEYS | BOUNDS_TIME : 7;
            fuzz_seeds_add_step(out, (fuzz_step){BATCH, argument, tm_buf_bytes(&batch)});
            batch.size = 0;
        }
    }
    wire_txn_marker_build(&(wire_txn_marker){7, 1, true, 2}, FUZZ_WALL_MS, &batch);
    fuzz_seeds_add_step(out, (fuzz_step){BATCH, 0, tm_buf_bytes(&batch)});
    tm_buf_free(&batch);
    stored_records_seed(out);
}

static fuzz_shape shape(fuzz_step step) {
    return step.kind == BATCH ? (fuzz_shape){.is_batches = true} : stored_records_shape(step);
}

const fuzz_target fuzz_batches = {"batches", KIND_COUNT, run, seed, shape};
