/* How long writes wait for a shared sync, under a virtual clock. */
#include "replica/round.h"

#include "support/test.h"

enum { NOW_MS = 1000, LATE_MS = NOW_MS + REPLICA_ROUND_WAIT_MS_MAX, WINDOW = 5 };

/* Producers that keep `window` writes in flight. Returns how many the last round held. */
static int32_t run(replica_round *round, int32_t window, int rounds) {
    int32_t held = 0;
    for (int i = 0; i < rounds; i++) {
        while (round->next_writes == 0 || !replica_round_may_begin(round)) {
            if (round->next_writes == window) break; /* They are stuck until the wait ends. */
            replica_round_add_write(round, NOW_MS);
        }
        replica_round_begin(round, 0);
        held = round->writes;
        for (int32_t more = held; more < window; more++) replica_round_add_write(round, NOW_MS);
        replica_round_answered(round);
    }
    return held;
}

TEST(writes_that_come_one_at_a_time_never_wait) {
    replica_round round = {0};
    for (int i = 0; i < 10; i++) {
        replica_round_add_write(&round, NOW_MS);
        assert_true(replica_round_may_begin(&round));
        replica_round_begin(&round, i);
        assert_false(round.withholds);
        replica_round_answered(&round);
    }
}

TEST(a_write_waits_for_the_round_before_but_not_for_long) {
    for (int is_answered = 0; is_answered <= 1; is_answered++) {
        replica_round round = {0};
        replica_round_add_write(&round, NOW_MS);
        replica_round_begin(&round, 1);
        replica_round_add_write(&round, NOW_MS);
        replica_round_add_write(&round, LATE_MS - 1);
        assert_false(replica_round_expire(&round, LATE_MS - 1));
        assert_false(replica_round_may_begin(&round));
        if (is_answered) {
            replica_round_answered(&round);
        } else {
            assert_true(replica_round_expire(&round, LATE_MS));
        }
        assert_true(replica_round_may_begin(&round));
        assert_int_equal(round.withholds, is_answered);
    }
}

TEST(a_fixed_window_comes_to_share_one_sync) {
    replica_round round = {0};
    assert_int_equal(run(&round, WINDOW, 1), 1);
    assert_int_equal(run(&round, WINDOW, 4), WINDOW);
    assert_int_equal(run(&round, WINDOW, 100), WINDOW);
}

TEST(a_window_that_has_closed_is_soon_forgotten) {
    replica_round round = {0};
    run(&round, WINDOW, 100);
    run(&round, 1, 3);
    replica_round_add_write(&round, NOW_MS);
    assert_true(replica_round_may_begin(&round));
}

TEST(writes_with_no_fixed_window_wait_for_no_others) {
    replica_round round = {0};
    for (int32_t i = 0; i < 100; i++) {
        if (round.next_writes == 0) replica_round_add_write(&round, NOW_MS);
        assert_true(replica_round_may_begin(&round));
        replica_round_begin(&round, 0);
        for (int32_t more = 0; more < i % 4; more++) replica_round_add_write(&round, NOW_MS);
        replica_round_answered(&round);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(writes_that_come_one_at_a_time_never_wait),
        cmocka_unit_test(a_write_waits_for_the_round_before_but_not_for_long),
        cmocka_unit_test(a_fixed_window_comes_to_share_one_sync),
        cmocka_unit_test(a_window_that_has_closed_is_soon_forgotten),
        cmocka_unit_test(writes_with_no_fixed_window_wait_for_no_others),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
