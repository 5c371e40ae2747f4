/* Expiry, the limits on offsets, and the log as it is read back. */
#include "support/group_rig.h"

#define BRIEF                                                                                      \
    "offsets.retention.minutes=1", "offsets.retention.check.interval.ms=1000",                     \
        "group.initial.rebalance.delay.ms=0"
#define NOBODY tm_str_of(""), -1
enum { RETENTION_MS = 60000, CHECK_MS = 1000 };

static void expect_expiry_from_now(group_rig *r) {
    rig_pass(r, RETENTION_MS / 2);
    rig_reload(r, true);
    rig_pass(r, RETENTION_MS / 2 - 1);
    assert_int_equal(rig_offset(r, "t"), 7);
    rig_pass(r, CHECK_MS);
    assert_int_equal(rig_offset(r, "t"), -1);
    assert_string_equal(rig_state(r), "");
    assert_int_equal(rig_live_keys(r), 0);
    group_rig_free(r);
}

TEST(an_offset_without_members_expires_from_its_last_commit) {
    group_rig *r = RIG_NEW(BRIEF);
    assert_int_equal(rig_commit(r, NOBODY, "t", 6), WIRE_NONE);
    rig_pass(r, RETENTION_MS - 1);
    assert_int_equal(rig_commit(r, NOBODY, "t", 7), WIRE_NONE);
    expect_expiry_from_now(r);
}

TEST(a_classic_group_keeps_what_it_subscribes_to_until_long_empty) {
    group_rig *r = RIG_NEW(BRIEF);
    rig_add_topic(r, "dropped", 1);
    rig_classic m = {.metadata = rig_subscription(r, 0)};
    rig_join(r, &m);
    rig_sync(r, &m, (tm_bytes){0});
    assert_int_equal(rig_commit(r, m.id, m.generation, "t", 7), WIRE_NONE);
    assert_int_equal(rig_commit(r, m.id, m.generation, "dropped", 8), WIRE_NONE);
    for (int i = 0; i < 2 * RETENTION_MS / 5000; i++, rig_pass(r, 5000)) rig_heartbeat(r, &m);
    assert_int_equal(rig_offset(r, "dropped"), -1);
    rig_leave(r, &m);
    expect_expiry_from_now(r);
}

TEST(a_consumer_group_keeps_what_it_subscribes_to_until_long_empty) {
    group_rig *r = RIG_NEW(BRIEF);
    rig_add_topic(r, "dropped", 1);
    rig_consumer m = {"a", .regex = "t.*"};
    rig_beat(r, &m);
    assert_int_equal(rig_commit(r, tm_str_of("a"), m.epoch, "t", 7), WIRE_NONE);
    assert_int_equal(rig_commit(r, tm_str_of("a"), m.epoch, "dropped", 8), WIRE_NONE);
    for (int i = 0; i < 2 * RETENTION_MS / 5000; i++, rig_pass(r, 5000)) rig_beat(r, &m);
    assert_int_equal(rig_offset(r, "dropped"), -1);
    m.epoch = -1;
    rig_beat(r, &m);
    expect_expiry_from_now(r);
}

TEST(a_topic_made_again_while_nobody_coordinated_has_no_offsets) {
    group_rig *r = RIG_NEW(BRIEF);
    rig_add_topic(r, "kept", 1);
    assert_int_equal(rig_commit(r, NOBODY, "t", 7), WIRE_NONE);
    assert_int_equal(rig_commit(r, NOBODY, "kept", 8), WIRE_NONE);
    rig_remove_topic(r, "t");
    rig_add_topic(r, "t", 4);
    rig_reload(r, false);
    assert_int_equal(rig_offset(r, "t"), -1);
    assert_int_equal(rig_offset(r, "kept"), 8);
    assert_int_equal(rig_live_keys(r), 1);
    group_rig_free(r);
}

TEST(a_commit_too_large_for_one_batch_changes_nothing) {
    enum { COUNT = GROUP_COMMIT_BYTES_MAX / 4096 };
    group_rig *r = RIG_NEW(BRIEF);
    wire_offset_commit_topic topic = {
        tm_str_of("t"), WIRE_NEW(&r->arena, wire_offset_commit_partition, COUNT), COUNT};
    tm_str note = {tm_arena_alloc(&r->arena, 4096, 1), 4096};
    TM_EACH (p, topic.partitions, COUNT) p->committed_metadata = note;
    wire_offset_commit_request request = {tm_str_of("g"), -1, .topics = &topic, .topics_count = 1};
    coord_caller caller = rig_caller(r, 9);
    wire_offset_commit_response response =
        group_commit_offsets(r->shard, &caller, &request, &r->arena);
    assert_int_equal(response.topics->partitions->error_code, WIRE_INVALID_COMMIT_OFFSET_SIZE);
    assert_int_equal(rig_live_keys(r), 0);
    group_rig_free(r);
}

TEST(a_full_shard_refuses_new_groups_and_serves_the_old) {
    group_rig *r = RIG_NEW(BRIEF);
    assert_int_equal(rig_commit(r, NOBODY, "t", 1), WIRE_NONE);
    wire_offset_commit_topic topic = {tm_str_of("t"), &(wire_offset_commit_partition){0}, 1};
    coord_caller caller = rig_caller(r, 9);
    for (int i = 1; i <= r->config->groups.shard_groups_max; i++) {
        wire_offset_commit_request request = {tm_arena_format(&r->arena, "%d", i), -1,
                                              .topics = &topic, .topics_count = 1};
        assert_int_equal(group_commit_offsets(r->shard, &caller, &request, &r->arena)
                             .topics->partitions->error_code,
                         i < r->config->groups.shard_groups_max ? WIRE_NONE
                                                                : WIRE_INVALID_COMMIT_OFFSET_SIZE);
    }
    assert_int_equal(rig_commit(r, NOBODY, "t", 2), WIRE_NONE);
    rig_pass(r, RETENTION_MS + 2 * CHECK_MS);
    assert_string_equal(rig_state(r), "");
    group_rig_free(r);
}

TEST(replay_skips_foreign_kinds_and_refuses_what_it_cannot_read) {
    group_rig *r = RIG_NEW(BRIEF);
    rig_commit(r, NOBODY, "t", 7);
    rig_drain(r);
    coord_record record = r->log.items[0];
    group_shard *shard = group_shard_new(&r->config->groups, (group_topics){0}, 1);
    tm_error err;
    tm_bytes share_group_key = {(const uint8_t[]){0, 11, 0xff}, 3};
    assert_int_equal(group_shard_replay(shard, share_group_key, record.value, &err), TM_OK);
    for (size_t size = 0; size < record.value.size; size++) {
        tm_bytes cut = {record.value.data, size};
        assert_int_not_equal(group_shard_replay(shard, record.key, cut, &err), TM_OK);
    }
    tm_bytes newer = {(const uint8_t[]){0, 5, 0}, 3};
    assert_int_equal(group_shard_replay(shard, record.key, newer, &err), TM_UNSUPPORTED);
    group_shard_free(shard);
    group_rig_free(r);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_offset_without_members_expires_from_its_last_commit),
        cmocka_unit_test(a_classic_group_keeps_what_it_subscribes_to_until_long_empty),
        cmocka_unit_test(a_consumer_group_keeps_what_it_subscribes_to_until_long_empty),
        cmocka_unit_test(a_topic_made_again_while_nobody_coordinated_has_no_offsets),
        cmocka_unit_test(a_commit_too_large_for_one_batch_changes_nothing),
        cmocka_unit_test(a_full_shard_refuses_new_groups_and_serves_the_old),
        cmocka_unit_test(replay_skips_foreign_kinds_and_refuses_what_it_cannot_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
