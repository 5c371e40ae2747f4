/* The pace of readers that are catching up, under a virtual clock. */
#include "base/pace.h"

#include "support/test.h"

enum { START_MS = 1000000, BASE = 10000000 };

typedef struct {
    pace_meter meters[2];
    pace_estimate estimate;
    int64_t now_ms;
} rig;

/* Each loop takes that many bytes every millisecond. Returns the pace at the end. */
static int64_t run(rig *r, int64_t ms, size_t bytes) {
    int64_t pace = -1;
    for (int64_t end_ms = r->now_ms + ms; r->now_ms < end_ms; r->now_ms++) {
        pace_reading sum = {0};
        for (size_t i = 0; i < TM_COUNT(r->meters); i++) {
            if (bytes > 0) pace_count(&r->meters[i], bytes, r->now_ms);
            pace_read(&r->meters[i], &sum);
        }
        pace = pace_decide(&r->estimate, sum, (pace_rule){BASE, 200, PACE_IDLE_MS}, r->now_ms);
    }
    return pace;
}

TEST(readers_are_paced_only_while_producers_write) {
    rig r = {.now_ms = START_MS};
    assert_int_equal(run(&r, 1000, 0), PACE_UNLIMITED);
    assert_int_equal(run(&r, 1, 1), BASE);
    assert_int_equal(run(&r, 200, 0), BASE);
    assert_int_equal(run(&r, 100, 0), PACE_UNLIMITED);
}

TEST(a_reader_may_go_twice_as_fast_as_all_producers_together) {
    rig r = {.now_ms = START_MS};
    assert_int_equal(run(&r, 300, 500000), BASE + (int64_t)2 * 1000000000);
    assert_int_equal(run(&r, 300, 50), BASE + 2 * 100000);
}

TEST(a_burst_that_ended_while_nobody_asked_does_not_set_the_pace) {
    rig r = {.now_ms = START_MS};
    run(&r, 300, 0);
    pace_count(&r.meters[0], 1000000000, r.now_ms);
    r.now_ms += 10000;
    assert_int_equal(run(&r, 1, 1), BASE);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_burst_that_ended_while_nobody_asked_does_not_set_the_pace),
        cmocka_unit_test(readers_are_paced_only_while_producers_write),
        cmocka_unit_test(a_reader_may_go_twice_as_fast_as_all_producers_together),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
