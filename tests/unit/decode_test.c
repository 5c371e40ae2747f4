/* The decoder against bad bytes, for every message of every schema. */
#include "support/rng.h"
#include "support/test.h"
#include "wire/catalog.h"
#include "wire/field.h"
#include "wire/gen/metadata.h"
#include "wire/peer.h"

enum { SAMPLES = 6, MUTATIONS = 60 };

static void fill_struct(rng *r, const wire_type *type, tm_arena *arena, uint8_t *out);

static void fill_value(rng *r, const wire_field *field, tm_arena *arena, void *out) {
    static const uint8_t text[] = "any text will do";
    tm_bytes bytes = {text, (size_t)rng_range(r, 0, sizeof text - 1)};
    switch (field->kind) {
    case WIRE_KIND_BOOL: *(bool *)out = rng_percent(r, 50); break;
    case WIRE_KIND_STRING:
    case WIRE_KIND_BYTES:
    case WIRE_KIND_RECORDS: memcpy(out, &bytes, sizeof bytes); break;
    case WIRE_KIND_STRUCT: fill_struct(r, field->type, arena, out); break;
    default:
        for (size_t i = 0; i < wire_field_value_size(field); i++)
            ((uint8_t *)out)[i] = (uint8_t)rng_next(r);
    }
}

static void fill_struct(rng *r, const wire_type *type, tm_arena *arena, uint8_t *out) {
    memcpy(out, type->defaults, type->size);
    TM_EACH (field, type->fields, type->field_count) {
        if (rng_percent(r, 15)) continue;
        uint8_t *member = out + field->offset;
        if (!field->is_array && !wire_field_is_pointer(field)) {
            fill_value(r, field, arena, member);
            continue;
        }
        size_t count = field->is_array ? (size_t)rng_range(r, 0, 2) : 1;
        size_t size = wire_field_value_size(field);
        uint8_t *items = tm_arena_alloc(arena, count, size);
        for (size_t i = 0; i < count; i++) fill_value(r, field, arena, items + i * size);
        if (field->is_array) {
            wire_array_store(member, (wire_array){items, (int32_t)count});
        } else {
            wire_pointer_store(member, items);
        }
    }
}

/* Decodes a copy of exactly that size, so that a sanitizer sees any read past it. */
static tm_rc recode(const wire_type *type, int16_t version, tm_bytes input, tm_frame *out) {
    uint8_t *copy = tm_copy(input.data, input.size);
    void *message = tm_alloc(1, type->size);
    tm_arena arena = {0};
    tm_error err;
    tm_rc rc = wire_decode(type, version, (tm_bytes){copy, input.size}, &arena, message, &err);
    if (rc == TM_OK) {
        wire_encode(type, version, message, out);
    } else {
        assert_memory_equal(message, type->defaults, type->size);
        assert_non_null(strstr(err.message, type->name));
    }
    /* Memory follows from the bytes that came, never from a count that they state. */
    assert_in_range(arena.allocated, 0, 1024 * (input.size + 1));
    tm_arena_free(&arena);
    free(message);
    free(copy);
    return rc;
}

typedef void sample_check(rng *r, const wire_type *type, int16_t version, tm_bytes sample);

static void for_each_sample(sample_check *check) {
    rng r = {1};
    assert_non_null(wire_catalog_messages[0]);
    for (const wire_type *const *each = wire_catalog_messages; *each != NULL; each++) {
        const wire_type *type = *each;
        for (int i = 0; i < SAMPLES * (type->version_max - type->version_min + 1); i++) {
            int16_t version = (int16_t)(type->version_min + i / SAMPLES);
            tm_arena arena = {0};
            tm_frame frame = {0};
            uint8_t *message = tm_arena_alloc(&arena, 1, type->size);
            fill_struct(&r, type, &arena, message);
            wire_encode(type, version, message, &frame);
            if (frame.bytes.size > 0) check(&r, type, version, tm_buf_bytes(&frame.bytes));
            tm_frame_free(&frame);
            tm_arena_free(&arena);
        }
    }
}

static void check_round_trip(TM_UNUSED rng *r, const wire_type *type, int16_t version,
                             tm_bytes sample) {
    tm_frame again = {0};
    assert_int_equal(recode(type, version, sample, &again), TM_OK);
    assert_int_equal(again.bytes.size, sample.size);
    assert_memory_equal(again.bytes.data, sample.data, sample.size);
    tm_frame_free(&again);
}

static void check_prefixes(TM_UNUSED rng *r, const wire_type *type, int16_t version,
                           tm_bytes sample) {
    tm_frame unused = {0};
    for (size_t size = 0; size < sample.size; size++)
        assert_int_equal(recode(type, version, (tm_bytes){sample.data, size}, &unused), TM_INVALID);
}

static void check_mutations(rng *r, const wire_type *type, int16_t version, tm_bytes sample) {
    static const uint8_t extremes[] = {0x00, 0x01, 0x7f, 0x80, 0xff};
    for (int i = 0; i < MUTATIONS; i++) {
        uint8_t *mutant = tm_copy(sample.data, sample.size);
        size_t at = (size_t)rng_range(r, 0, (int64_t)sample.size - 1);
        size_t run = tm_min_size((size_t)rng_range(r, 1, 4), sample.size - at);
        memset(mutant + at, i % 2 == 0 ? extremes[i % 5] : (uint8_t)rng_next(r), run);
        tm_frame accepted = {0};
        if (recode(type, version, (tm_bytes){mutant, sample.size}, &accepted) == TM_OK)
            check_round_trip(r, type, version, tm_buf_bytes(&accepted.bytes));
        tm_frame_free(&accepted);
        free(mutant);
    }
}

TEST(every_message_survives_a_round_trip) {
    for_each_sample(check_round_trip);
}

TEST(every_message_cut_short_is_refused) {
    for_each_sample(check_prefixes);
}

TEST(a_mutated_message_is_refused_or_is_sound) {
    for_each_sample(check_mutations);
}

static tm_rc decode_metadata(int16_t version, tm_bytes input, size_t *allocated, tm_error *err) {
    tm_arena arena = {0};
    wire_metadata_request request;
    tm_rc rc = wire_decode(&wire_metadata_request_type, version, input, &arena, &request, err);
    *allocated = arena.allocated;
    tm_arena_free(&arena);
    return rc;
}

TEST(a_count_beyond_the_frame_allocates_nothing_and_names_the_field) {
    static const uint8_t fixed[] = {0x00, 0x01, 0x00, 0x00, 0, 0};
    static const uint8_t compact[] = {0x80, 0x80, 0x04, 0, 0};
    size_t allocated;
    tm_error err;
    assert_int_equal(decode_metadata(1, (tm_bytes){fixed, sizeof fixed}, &allocated, &err),
                     TM_INVALID);
    assert_int_equal(allocated, 0);
    assert_non_null(strstr(err.message, "metadata_request.topics"));
    assert_int_equal(decode_metadata(9, (tm_bytes){compact, sizeof compact}, &allocated, &err),
                     TM_INVALID);
    assert_int_equal(allocated, 0);
}

TEST(a_request_may_hold_so_many_elements_and_no_more) {
    size_t size = 4 + 2 * ((size_t)WIRE_REQUEST_ELEMENTS_MAX + 1);
    uint8_t *empty_names = tm_alloc(size, 1);
    size_t allocated;
    tm_error err;
    tm_store_be32(empty_names, WIRE_REQUEST_ELEMENTS_MAX);
    assert_int_equal(decode_metadata(1, (tm_bytes){empty_names, size}, &allocated, &err), TM_OK);
    tm_store_be32(empty_names, WIRE_REQUEST_ELEMENTS_MAX + 1);
    assert_int_equal(decode_metadata(1, (tm_bytes){empty_names, size}, &allocated, &err), TM_LIMIT);
    assert_int_equal(allocated, 0);
    free(empty_names);
}

TEST(a_version_outside_the_schema_is_unsupported) {
    static const uint8_t zeros[16];
    size_t allocated;
    tm_error err;
    int16_t versions[] = {-1, (int16_t)(wire_metadata_request_type.version_max + 1)};
    TM_EACH (version, versions, TM_COUNT(versions)) {
        assert_int_equal(decode_metadata(*version, (tm_bytes){zeros, 16}, &allocated, &err),
                         TM_UNSUPPORTED);
    }
}

TEST(a_request_header_cut_short_is_refused) {
    tm_frame frame = {0};
    wire_request_write_header(&wire_metadata_api, 9, 77, tm_str_of("client"), &frame);
    for (size_t size = 0; size <= frame.bytes.size; size++) {
        tm_bytes input = {tm_copy(frame.bytes.data, size), size};
        wire_request_header header;
        tm_bytes body;
        tm_error err;
        tm_rc rc = wire_request_peek(input, &header, &err);
        if (rc == TM_OK)
            rc = wire_request_read_header(&wire_metadata_api, input, &header, &body, &err);
        assert_int_equal(rc, size == frame.bytes.size ? TM_OK : TM_INVALID);
        free((void *)input.data);
    }
    tm_frame_free(&frame);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_message_survives_a_round_trip),
        cmocka_unit_test(every_message_cut_short_is_refused),
        cmocka_unit_test(a_mutated_message_is_refused_or_is_sound),
        cmocka_unit_test(a_count_beyond_the_frame_allocates_nothing_and_names_the_field),
        cmocka_unit_test(a_request_may_hold_so_many_elements_and_no_more),
        cmocka_unit_test(a_version_outside_the_schema_is_unsupported),
        cmocka_unit_test(a_request_header_cut_short_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
