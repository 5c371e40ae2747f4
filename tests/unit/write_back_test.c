/* The steps in which a growing file goes to the disk. */
#include "base/write_back.h"

#include "support/test.h"

#define KIB INT64_C(1024)
#define MIB (1024 * KIB)
#define SLOW (4 * MIB)

/* Appends that share of each step meanwhile. Returns how much is left unwritten. */
static int64_t left_after_run(int64_t bytes, int appended_percent) {
    write_back_range unwritten = {0};
    write_back_run run = {0};
    write_back_note(&unwritten, 0, bytes);
    for (int64_t written = 0, size = bytes;;) {
        write_back_range step = write_back_next(&run, &unwritten, SLOW);
        if (step.from == step.to) return size - written;
        assert_int_equal(step.from, written);
        written = step.to;
        int64_t more = (step.to - step.from) * appended_percent / 100;
        write_back_note(&unwritten, size, more);
        size += more;
        assert_in_range(size, 0, 4 * bytes);
    }
}

TEST(it_starts_where_the_writes_did_and_leaves_the_end_to_appends) {
    write_back_range unwritten = {0};
    write_back_run run = {0};
    write_back_note(&unwritten, 100 * MIB + 5, 300 * KIB);
    write_back_range step = write_back_next(&run, &unwritten, PACE_UNLIMITED);
    assert_int_equal(step.from, 100 * MIB + 5);
    assert_int_equal(step.to, 100 * MIB + 256 * KIB);
    assert_int_equal(write_back_next(&run, &unwritten, PACE_UNLIMITED).to, 0);
}

TEST(steps_grow_with_the_pace) {
    const int64_t paces[] = {SLOW, 100 * MIB, 1000 * MIB, PACE_UNLIMITED};
    const int64_t steps[] = {256 * KIB, MIB, 2 * MIB, 2 * MIB};
    for (size_t i = 0; i < TM_COUNT(paces); i++) {
        write_back_range unwritten = {0, 64 * MIB};
        assert_int_equal(write_back_next(&(write_back_run){0}, &unwritten, paces[i]).to, steps[i]);
    }
}

TEST(it_follows_a_file_that_grows_only_while_it_gains_on_it) {
    assert_int_equal(left_after_run(64 * MIB, 0), 0);
    assert_in_range(left_after_run(64 * MIB, 50), 0, MIB);
    assert_int_equal(left_after_run(64 * MIB, 100), 64 * MIB);
    assert_int_equal(left_after_run(64 * MIB, 200), 128 * MIB);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_starts_where_the_writes_did_and_leaves_the_end_to_appends),
        cmocka_unit_test(steps_grow_with_the_pace),
        cmocka_unit_test(it_follows_a_file_that_grows_only_while_it_gains_on_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
