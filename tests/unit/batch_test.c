/* What a leader accepts as a producer's batch, in each codec. */
#include <malloc.h>

#include "base/memory.h"
#include "support/record_headers.h"
#include "support/rng.h"
#include "support/test.h"
#include "wire/batch_layout.h"
#include "wire/compression.h"

enum { RECORDS = 12, MUTATIONS = 3000 };

#define EACH_CODEC(codec)                                                                          \
    for (wire_codec codec = WIRE_CODEC_NONE; (codec) <= WIRE_CODEC_ZSTD; (codec)++)

static const wire_batch_rules lenient = {.batch_bytes_max = SIZE_MAX};
static wire_scratch *scratch;

static tm_buf build(wire_codec codec, int count, size_t value_size) {
    uint8_t *zeros = tm_alloc(value_size + 1, 1);
    tm_buf out = {0};
    tm_buf headers = {0};
    record_headers_append(&headers, (wire_record_header){tm_str_of("name"), {zeros, 1}});
    wire_batch_builder builder;
    wire_batch_begin(&builder, &out, 0, codec);
    for (int i = 0; i < count; i++) {
        wire_batch_add(&builder, &(wire_record){.timestamp = 1000 + i,
                                                .key = {i == 5 ? NULL : zeros, i == 5 ? 0 : 1},
                                                .value = {zeros, value_size},
                                                .header_count = 1,
                                                .headers = tm_buf_bytes(&headers)});
    }
    wire_batch_finish(&builder);
    tm_buf_free(&headers);
    free(zeros);
    return out;
}

static void reseal(tm_buf *batch) {
    tm_store_be32(batch->data + BATCH_AT_CRC, wire_batch_compute_crc(batch->data, batch->size));
}

static void assert_readable(tm_bytes bytes, int32_t count) {
    wire_batch batch;
    wire_batch_reader reader;
    wire_record record;
    int32_t read = 0;
    assert_int_equal(wire_batch_check(bytes, &batch), WIRE_BATCH_OK);
    for (wire_batch_reader_open(&reader, scratch, bytes); wire_batch_next(&reader, &record);) {
        assert_int_equal(record.offset, read++);
        assert_true(record.timestamp <= batch.max_timestamp);
    }
    assert_int_equal(reader.rc, TM_OK);
    assert_int_equal(read, count);
}

/* What is accepted can be read, and what is refused is explained and left as it was. */
static wire_error judge(tm_buf batch, const wire_batch_rules *rules, wire_batch_refusal *why) {
    uint8_t *copy = tm_copy(batch.data, batch.size);
    wire_batch accepted;
    *why = (wire_batch_refusal){0};
    wire_error error = wire_batch_validate(scratch, copy, batch.size, rules, &accepted, why);
    if (error == WIRE_NONE) {
        assert_readable((tm_bytes){copy, batch.size}, accepted.record_count);
    } else {
        assert_true(why->message[0] != '\0');
        assert_memory_equal(copy, batch.data, batch.size);
    }
    free(copy);
    return error;
}

static wire_error verdict(tm_buf batch) {
    wire_batch_refusal why;
    return judge(batch, &lenient, &why);
}

TEST(any_flipped_bit_under_the_crc_is_corrupt) {
    EACH_CODEC(codec) {
        tm_buf batch = build(codec, RECORDS, 9);
        assert_int_equal(verdict(batch), WIRE_NONE);
        for (size_t at = BATCH_AT_CRC; at < batch.size; at++) {
            batch.data[at] ^= (uint8_t)(1 << at % 8);
            assert_int_equal(verdict(batch), WIRE_CORRUPT_MESSAGE);
            batch.data[at] ^= (uint8_t)(1 << at % 8);
        }
        tm_buf_free(&batch);
    }
}

TEST(a_batch_cut_short_is_refused_even_with_its_length_and_crc_put_right) {
    EACH_CODEC(codec) {
        tm_buf batch = build(codec, RECORDS, 9);
        while (batch.size-- > 0) {
            assert_int_not_equal(verdict(batch), WIRE_NONE);
            if (batch.size < WIRE_BATCH_HEADER_BYTES) continue;
            tm_store_be32(batch.data + BATCH_AT_LENGTH,
                          (uint32_t)batch.size - WIRE_BATCH_PREFIX_BYTES);
            reseal(&batch);
            assert_int_equal(verdict(batch), WIRE_INVALID_RECORD);
        }
        tm_buf_free(&batch);
    }
}

TEST(a_wrong_record_count_is_refused) {
    static const int32_t counts[] = {INT32_MIN, -1, 0, RECORDS - 1, RECORDS + 1, INT32_MAX};
    EACH_CODEC(codec) {
        tm_buf batch = build(codec, RECORDS, 9);
        TM_EACH (count, counts, TM_COUNT(counts)) {
            tm_store_be32(batch.data + BATCH_AT_RECORD_COUNT, (uint32_t)*count);
            tm_store_be32(batch.data + BATCH_AT_LAST_OFFSET_DELTA, (uint32_t)*count - 1);
            reseal(&batch);
            assert_int_equal(verdict(batch), WIRE_INVALID_RECORD);
        }
        tm_buf_free(&batch);
    }
}

TEST(the_topics_rules_name_the_first_record_at_fault) {
    EACH_CODEC(codec) {
        tm_buf batch = build(codec, RECORDS, 9);
        wire_batch_refusal why;
        wire_batch_rules rules = {.batch_bytes_max = batch.size - 1};
        assert_int_equal(judge(batch, &rules, &why), WIRE_MESSAGE_TOO_LARGE);
        rules.batch_bytes_max++;
        assert_int_equal(judge(batch, &rules, &why), WIRE_NONE);
        rules.require_keys = true;
        assert_int_equal(judge(batch, &rules, &why), WIRE_INVALID_RECORD);
        assert_int_equal(why.record_index, 5);
        rules.bound_timestamps = true;
        rules.timestamp_max = 1007;
        assert_int_equal(judge(batch, &rules, &why), WIRE_INVALID_TIMESTAMP);
        assert_int_equal(why.record_index, 8);
        tm_buf_free(&batch);
    }
}

static size_t heap_bytes(void) {
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

TEST(a_decompression_bomb_is_too_large_and_is_never_held_whole) {
    for (wire_codec codec = WIRE_CODEC_GZIP; codec <= WIRE_CODEC_ZSTD; codec++) {
        tm_buf batch = build(codec, 1, 24 << 20);
        wire_batch_rules rules = {.batch_bytes_max = 2 << 20, .inflated_bytes_max = 20 << 20};
        wire_batch_refusal why;
        assert_int_equal(judge(batch, &rules, &why), WIRE_MESSAGE_TOO_LARGE);
        assert_non_null(strstr(why.message, "decompress"));

        size_t before = heap_bytes();
        size_t inflated = 0;
        wire_batch header = wire_batch_load_header(batch.data);
        wire_window window =
            wire_inflate_start(scratch, codec, wire_batch_payload(batch.data, &header), 32 << 20);
        for (; wire_window_need(&window, 1); window.at = window.end)
            inflated += wire_window_size(&window);
        assert_true(inflated > 24 << 20);
        assert_true(heap_bytes() < before + (8 << 20));
        tm_buf_free(&batch);
    }
}

TEST(a_snappy_block_is_not_believed_about_its_size) {
    static const uint8_t claims_200_mib[] = {0x80, 0x80, 0x80, 0x64, 0x00, 'x'};
    size_t before = heap_bytes();
    wire_window window =
        wire_inflate_start(scratch, WIRE_CODEC_SNAPPY, (tm_bytes){claims_200_mib, 6}, 256 << 20);
    assert_false(wire_window_need(&window, 1));
    assert_non_null(wire_inflate_problem(scratch));
    assert_true(heap_bytes() < before + (4 << 20));
}

static bool zstd_inflates(const uint8_t *frames, size_t size) {
    wire_window window = wire_inflate_start(scratch, WIRE_CODEC_ZSTD, (tm_bytes){frames, size}, 64);
    while (wire_window_need(&window, 1)) window.at = window.end;
    return wire_inflate_problem(scratch) == NULL;
}

TEST(a_zstd_frame_that_consumers_would_have_no_room_for_is_refused) {
    enum { FRAME_BYTES = 10 };
    /* Twice "x", with windows of 128 and 144 MiB, and between them a frame to skip. */
    static const uint8_t frames[] = "\x28\xb5\x2f\xfd\0\x88\x09\0\0x"
                                    "\x5a\x2a\x4d\x18\x02\0\0\0.."
                                    "\x28\xb5\x2f\xfd\0\x89\x09\0\0x";
    assert_true(zstd_inflates(frames, FRAME_BYTES));
    assert_true(zstd_inflates(frames, 2 * FRAME_BYTES));
    assert_false(zstd_inflates(frames, 3 * FRAME_BYTES));
    assert_false(zstd_inflates(frames + 2 * FRAME_BYTES, FRAME_BYTES));
}

TEST(a_mutated_batch_is_refused_or_is_readable) {
    rng r = {1};
    EACH_CODEC(codec) {
        tm_buf sound = build(codec, RECORDS, 9);
        int refused = 0;
        for (int i = 0; i < MUTATIONS; i++) {
            tm_buf batch = {tm_copy(sound.data, sound.size), sound.size, sound.size};
            for (int64_t edits = rng_range(&r, 1, 3); edits > 0; edits--)
                batch.data[rng_range(&r, 0, (int64_t)batch.size - 1)] = (uint8_t)rng_next(&r);
            reseal(&batch);
            refused += verdict(batch) != WIRE_NONE;
            tm_buf_free(&batch);
        }
        assert_in_range(refused, MUTATIONS / 4, MUTATIONS - 1);
        assert_int_equal(verdict(sound), WIRE_NONE);
        tm_buf_free(&sound);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_flipped_bit_under_the_crc_is_corrupt),
        cmocka_unit_test(a_batch_cut_short_is_refused_even_with_its_length_and_crc_put_right),
        cmocka_unit_test(a_wrong_record_count_is_refused),
        cmocka_unit_test(the_topics_rules_name_the_first_record_at_fault),
        cmocka_unit_test(a_decompression_bomb_is_too_large_and_is_never_held_whole),
        cmocka_unit_test(a_snappy_block_is_not_believed_about_its_size),
        cmocka_unit_test(a_zstd_frame_that_consumers_would_have_no_room_for_is_refused),
        cmocka_unit_test(a_mutated_batch_is_refused_or_is_readable),
    };
    scratch = wire_scratch_new();
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    wire_scratch_free(scratch);
    return failures;
}
