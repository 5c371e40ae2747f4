/* Clients' quotas, under a virtual clock. */
#include "server/meters.h"

#include "support/test.h"

enum { START_MS = 1000000, RATE = 1000, BURST_BYTES = 10 * RATE };

static const config_limits usual = {
    .quota_windows = 11, .quota_window_seconds = 1, .quota_clients = 1};
static const meta_quota for_each_client = {{{META_QUOTA_ABSENT}, {META_QUOTA_DEFAULT}},
                                           {RATE, RATE}};

static server_meter_verdict note(server_meters *meters, const char *client, server_meter_use use,
                                 int64_t bytes, int64_t after_ms) {
    server_meter_id id = {&for_each_client, META_PRODUCER_RATE, tm_str_of("u"), tm_str_of(client)};
    return server_meters_note(meters, &id, use, bytes, START_MS + after_ms);
}

TEST(the_wait_is_the_time_until_the_bytes_were_due) {
    server_meters *meters = server_meters_new(&usual);
    assert_int_equal(server_meters_burst_bytes(meters, RATE), BURST_BYTES);
    assert_int_equal(server_meters_burst_bytes(meters, INT64_MAX), INT64_MAX);
    assert_int_equal(note(meters, "a", METER_MOVED, BURST_BYTES, 0).throttle_ms, 0);
    assert_int_equal(note(meters, "a", METER_MOVED, 2500, 400).throttle_ms, 2100);
    assert_int_equal(note(meters, "a", METER_MOVED, 500, 10999).throttle_ms, 2001);
    /* The first window has gone, and the 500 bytes are left. */
    assert_int_equal(note(meters, "a", METER_MOVED, BURST_BYTES, 11000).throttle_ms, 500);
    assert_int_equal(note(meters, "a", METER_MOVED, INT32_MAX, 11000).throttle_ms, INT32_MAX);
    server_meters_free(meters);
}

TEST(a_client_that_waits_as_told_moves_about_its_rate) {
    enum { SECONDS = 1000, BATCH_BYTES = 300 };
    for (server_meter_use use = METER_MOVED; use <= METER_WISHED; use++) {
        server_meters *meters = server_meters_new(&usual);
        int64_t moved = 0;
        for (int64_t ms = 0; ms < (int64_t)SECONDS * 1000; ms++) {
            server_meter_verdict verdict = note(meters, "a", use, BATCH_BYTES, ms);
            moved += verdict.counted ? BATCH_BYTES : 0;
            ms += verdict.throttle_ms;
        }
        assert_in_range(moved, RATE * SECONDS * 9 / 10, RATE * SECONDS * 11 / 10);
        server_meters_free(meters);
    }
}

TEST(a_refused_fetch_waits_only_until_there_is_room) {
    server_meters *meters = server_meters_new(&usual);
    assert_true(note(meters, "a", METER_WISHED, BURST_BYTES, 0).counted);
    assert_int_equal(note(meters, "a", METER_WISHED, BURST_BYTES, 0).throttle_ms, 10000);
    assert_int_equal(note(meters, "a", METER_WISHED, BURST_BYTES, 10000).throttle_ms, 1000);
    assert_true(note(meters, "a", METER_WISHED, BURST_BYTES, 11000).counted);
    server_meters_free(meters);
}

TEST(a_batch_above_the_whole_allowance_goes_once_the_windows_are_empty) {
    enum { HUGE_BYTES = 3 * BURST_BYTES };
    server_meters *meters = server_meters_new(&usual);
    assert_true(note(meters, "a", METER_WISHED, 1, 0).counted);
    assert_false(note(meters, "a", METER_WISHED, HUGE_BYTES, 10999).counted);
    server_meter_verdict verdict = note(meters, "a", METER_WISHED, HUGE_BYTES, 11000);
    assert_true(verdict.counted);
    assert_int_equal(verdict.throttle_ms, 20000);
    server_meters_free(meters);
}

TEST(a_client_that_has_gone_quiet_gives_up_its_place_in_the_table) {
    server_meters *meters = server_meters_new(&usual);
    assert_int_equal(note(meters, "a", METER_MOVED, 1, 0).throttle_ms, 0);
    assert_int_equal(note(meters, "b", METER_MOVED, BURST_BYTES, 5000).throttle_ms, 0);
    assert_int_equal(note(meters, "c", METER_MOVED, RATE, 5000).throttle_ms, 1000);
    assert_int_equal(note(meters, "c", METER_MOVED, RATE, 11000).throttle_ms, 0);
    server_meters_free(meters);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_wait_is_the_time_until_the_bytes_were_due),
        cmocka_unit_test(a_client_that_waits_as_told_moves_about_its_rate),
        cmocka_unit_test(a_refused_fetch_waits_only_until_there_is_room),
        cmocka_unit_test(a_batch_above_the_whole_allowance_goes_once_the_windows_are_empty),
        cmocka_unit_test(a_client_that_has_gone_quiet_gives_up_its_place_in_the_table),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
