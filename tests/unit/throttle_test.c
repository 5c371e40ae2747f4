/* The replication throttle, under a virtual clock. */
#include "node/throttle.h"

#include "support/test.h"

enum { START_MS = 1000000, BURST_MS = 250 };

TEST(replicas_share_the_rate_in_turns) {
    node_throttle throttle;
    throttle_init(&throttle);
    throttle_set_rate(&throttle, 10000);
    throttle_ticket tickets[3] = {0};
    int64_t sent[3] = {0}, turn = throttle_turn_bytes(&throttle, 1 << 20);
    for (int64_t now_ms = START_MS; now_ms < START_MS + 30000 - BURST_MS + 1; now_ms++) {
        for (int at = 0; at < 3; at++) {
            if (throttle_book(&throttle, &tickets[at], turn, now_ms) > now_ms) continue;
            tickets[at].credit -= turn;
            sent[at] += turn;
        }
    }
    for (int at = 0; at < 3; at++) assert_int_equal(sent[at], 100000);
    throttle_destroy(&throttle);
}

TEST(an_overdraft_delays_the_next_turn_until_the_rate_changes) {
    node_throttle throttle;
    throttle_init(&throttle);
    throttle_set_rate(&throttle, 1);
    throttle_ticket ticket = {0};
    assert_true(throttle_book(&throttle, &ticket, 0, START_MS) <= START_MS);
    ticket.credit -= 900;
    assert_int_equal(throttle_book(&throttle, &ticket, 0, START_MS), START_MS + 900000 - BURST_MS);
    throttle_set_rate(&throttle, 1);
    assert_true(throttle_book(&throttle, &ticket, 0, START_MS) > START_MS);
    throttle_set_rate(&throttle, INT64_MAX);
    assert_true(throttle_book(&throttle, &ticket, INT32_MAX, START_MS) <= START_MS);
    throttle_destroy(&throttle);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(replicas_share_the_rate_in_turns),
        cmocka_unit_test(an_overdraft_delays_the_next_turn_until_the_rate_changes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
