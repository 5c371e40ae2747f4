/* Java's properties syntax, as people save it. */
#include <stdio.h>

#include "config/properties.h"
#include "config/text.h"
#include "support/rng.h"
#include "support/test.h"

#define BYTES(literal) ((tm_bytes){(const uint8_t *)(literal), sizeof(literal) - 1})

/* Each property as "[name|value|where]", or the error. */
static void expect(tm_bytes content, const char *expected) {
    tm_arena arena = {0};
    config_properties all = {0};
    tm_error err;
    tm_buf seen = {0};
    tm_buf_format(&seen, "%s", "");
    if (config_properties_parse(content, "f", &arena, &all, &err) != TM_OK) {
        tm_buf_format(&seen, "%s", err.message);
    } else {
        TM_EACH (each, all.items, all.count)
            tm_buf_format(&seen, "[%s|%s|%s]", each->name.data, each->value.data, each->where);
    }
    assert_string_equal((const char *)seen.data, expected);
    tm_buf_free(&seen);
    TM_VEC_FREE(&all);
    tm_arena_free(&arena);
}

TEST(a_name_ends_at_an_equals_sign_a_colon_or_a_blank) {
    expect(BYTES("a=1\nb:2\nc 3\n \td \t= \t4 \t\ne : 5\nf"),
           "[a|1|f:1][b|2|f:2][c|3|f:3][d|4|f:4][e|5|f:5][f||f:6]");
    expect(BYTES("a=b=c:d e\nx = = y"), "[a|b=c:d e|f:1][x|= y|f:2]");
}

TEST(every_kind_of_line_end_counts_as_one) {
    expect(BYTES("a=1\r\nb=2\rc=3\n\r\n\rd=4\r"), "[a|1|f:1][b|2|f:2][c|3|f:3][d|4|f:6]");
}

TEST(a_comment_is_skipped_and_never_continues) {
    expect(BYTES("# x=1\n  ! y=2 \\\na=1"), "[a|1|f:3]");
    expect(BYTES(""), "");
}

TEST(an_odd_backslash_continues_a_line) {
    expect(BYTES("a=1,\\\r\n    2,\\\n\t#3\nb=2"), "[a|1,2,#3|f:1][b|2|f:4]");
    expect(BYTES("a=c:\\\\\nb=2"), "[a|c:\\|f:1][b|2|f:2]");
    expect(BYTES("a=1\\\n\nb=2\\"), "[a|1|f:1][b|2|f:3]");
}

TEST(escapes_stand_for_characters) {
    expect(BYTES("a\\ b\\=c=x\\ty\\:\\q"), "[a b=c|x\ty:q|f:1]");
    expect(BYTES("a=\\u00e9\\u20AC\\ud83c\\udf0a"), "[a|é€🌊|f:1]");
    expect(BYTES("\na=c:\\users"), "f:2: \\u needs four hexadecimal digits, not all zero");
    expect(BYTES("a=\\u00"), "f:1: \\u needs four hexadecimal digits, not all zero");
    expect(BYTES("a=\\u0000"), "f:1: \\u needs four hexadecimal digits, not all zero");
}

TEST(each_encoding_gives_the_same_text) {
    const tm_bytes files[] = {
        BYTES("x=\xc3\xa9"),           BYTES("\xef\xbb\xbfx=\xc3\xa9"), BYTES("x=\xe9"),
        BYTES("\xff\xfex\0=\0\xe9\0"), BYTES("\xfe\xff\0x\0=\0\xe9"),   BYTES("x\0=\0\xe9\0"),
        BYTES("\0x\0=\0\xe9"),         BYTES("\xef\xbb\xbfx=\xe9"),
    };
    TM_EACH (file, files, TM_COUNT(files)) expect(*file, "[x|é|f:1]");
    expect(BYTES("x=1\n\xef\xbb\xbfy=2"), "[x|1|f:1][y|2|f:2]");
}

TEST(what_is_not_text_is_refused) {
    expect(BYTES("ab=1\0\n"), "f is not text in UTF-8, UTF-16 or ISO 8859-1");
    expect(BYTES("\xff\xfex\0="), "f is not text in UTF-8, UTF-16 or ISO 8859-1");
}

TEST(the_number_of_settings_is_limited) {
    tm_buf file = {0};
    for (int i = 0; i <= CONFIG_PROPERTIES_MAX; i++) tm_buf_format(&file, "a=1\n");
    expect(tm_buf_bytes(&file), "f:4097: more than 4096 settings");
    tm_buf_free(&file);
}

static tm_str random_text(rng *r, tm_arena *arena) {
    static const char *const pieces[] = {"\\", "=", ":", " ", "#", "!", "\n", "\r", "\t",
                                         "u",  "n", "0", "é", "a", ",", "\"", "\f"};
    tm_str text = tm_str_of("");
    for (int64_t left = rng_range(r, 0, 8); left > 0; left--) {
        text = tm_arena_format(arena, "%s%s", text.data,
                               pieces[rng_range(r, 0, TM_COUNT(pieces) - 1)]);
    }
    return config_trim(text);
}

TEST(what_is_written_reads_back_the_same) {
    rng r = {1};
    for (int round = 0; round < 5000; round++) {
        tm_arena arena = {0};
        tm_str name = random_text(&r, &arena);
        tm_str value = random_text(&r, &arena);
        if (name.size == 0) name = tm_str_of("name");
        tm_buf line = {0};
        config_properties all = {0};
        tm_error err;
        config_properties_format(&line, name, value);
        assert_int_equal(config_properties_parse(tm_buf_bytes(&line), "f", &arena, &all, &err),
                         TM_OK);
        assert_int_equal(all.count, 1);
        assert_string_equal(all.items[0].name.data, tm_arena_str(&arena, name).data);
        assert_string_equal(all.items[0].value.data, tm_arena_str(&arena, value).data);
        TM_VEC_FREE(&all);
        tm_buf_free(&line);
        tm_arena_free(&arena);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_name_ends_at_an_equals_sign_a_colon_or_a_blank),
        cmocka_unit_test(every_kind_of_line_end_counts_as_one),
        cmocka_unit_test(a_comment_is_skipped_and_never_continues),
        cmocka_unit_test(an_odd_backslash_continues_a_line),
        cmocka_unit_test(escapes_stand_for_characters),
        cmocka_unit_test(each_encoding_gives_the_same_text),
        cmocka_unit_test(what_is_not_text_is_refused),
        cmocka_unit_test(the_number_of_settings_is_limited),
        cmocka_unit_test(what_is_written_reads_back_the_same),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
