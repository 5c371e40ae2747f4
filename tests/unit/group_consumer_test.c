/* Consumer groups and migration under a virtual clock. tests/cluster has the plain exchanges. */
#include "support/group_rig.h"
#include "wire/gen/group_records.h"

#define AT_ONCE "group.consumer.assignment.interval.ms=0", "group.initial.rebalance.delay.ms=0"
enum { ALL = 0xf, CONSUMER_SESSION_MS = 45000 };

static void obey(group_rig *r, rig_consumer *m) {
    assert_int_equal(rig_beat(r, m).error_code, WIRE_NONE);
    m->owned = m->given;
    assert_int_equal(rig_beat(r, m).error_code, WIRE_NONE);
    m->owned = m->given;
}

TEST(a_member_that_will_not_let_go_is_removed_even_by_a_new_coordinator) {
    group_rig *r = RIG_NEW(AT_ONCE);
    rig_consumer a = {"a"}, b = {"b"};
    obey(r, &a);
    obey(r, &b);
    rig_beat(r, &a);
    rig_reload(r, true);
    rig_pass(r, RIG_REBALANCE_MS - 1);
    assert_int_equal(rig_beat(r, &a).error_code, WIRE_NONE);
    assert_int_equal(rig_beat(r, &b).heartbeat_interval_ms, 500);
    assert_int_equal(b.given, 0);
    rig_pass(r, 1);
    assert_int_equal(rig_beat(r, &b).heartbeat_interval_ms, 5000);
    assert_int_equal(b.given, ALL);
    assert_int_equal(rig_beat(r, &a).error_code, WIRE_UNKNOWN_MEMBER_ID);
    group_rig_free(r);
}

TEST(a_static_member_that_does_not_return_loses_its_partitions) {
    group_rig *r = RIG_NEW(AT_ONCE);
    rig_consumer a = {"a", "instance"}, b = {"b"};
    obey(r, &a);
    obey(r, &b);
    obey(r, &a);
    a.epoch = -2;
    rig_beat(r, &a);
    rig_pass(r, CONSUMER_SESSION_MS - 1);
    obey(r, &b);
    assert_int_equal(b.given, ALL & ~a.owned);
    rig_pass(r, 1);
    obey(r, &b);
    assert_int_equal(b.given, ALL);
    group_rig_free(r);
}

TEST(a_crowd_shares_one_assignment) {
    group_rig *r = RIG_NEW("group.consumer.assignment.interval.ms=1000");
    rig_consumer members[] = {{"a"}, {"b"}, {"c"}, {"d"}};
    TM_EACH (m, members, 4) obey(r, m);
    assert_string_equal(rig_state(r), "consumer Assigning");
    assert_int_equal(members[0].given, ALL);
    rig_pass(r, 1000);
    TM_EACH (m, members, 4) obey(r, m);
    TM_EACH (m, members, 4) assert_int_equal(m->given_count, 1);
    assert_string_equal(rig_state(r), "consumer Stable");
    group_rig_free(r);
}

TEST(a_new_coordinator_starts_an_epoch_only_if_the_topics_changed) {
    group_rig *r = RIG_NEW(AT_ONCE);
    rig_consumer a = {"a", .regex = "t|u.*"};
    obey(r, &a);
    int32_t epoch = a.epoch;
    rig_add_topic(r, "other", 1);
    rig_reload(r, true);
    obey(r, &a);
    assert_int_equal(a.epoch, epoch);
    rig_add_topic(r, "u2", 3);
    rig_reload(r, true);
    obey(r, &a);
    assert_int_equal(a.given_count, 7);
    rig_remove_topic(r, "u2");
    obey(r, &a);
    assert_int_equal(a.given_count, 4);
    group_rig_free(r);
}

TEST(a_huge_expression_and_a_member_too_many_are_refused) {
    group_rig *r = RIG_NEW(AT_ONCE, "group.consumer.max.size=1");
    rig_consumer a = {"a"}, b = {"b"}, huge = {"c", .regex = "(abcdefghijklmnopqrstuvwxyz){1000}"};
    assert_int_equal(rig_beat(r, &huge).error_code, WIRE_INVALID_REGULAR_EXPRESSION);
    obey(r, &a);
    assert_int_equal(rig_beat(r, &b).error_code, WIRE_GROUP_MAX_SIZE_REACHED);
    group_rig_free(r);
}

TEST(an_upgrade_waits_for_what_a_cooperative_member_is_still_revoking) {
    group_rig *r = RIG_NEW(AT_ONCE);
    rig_classic old = {.metadata = rig_subscription(r, ALL)};
    rig_join(r, &old);
    rig_sync(r, &old, rig_assignment(r, 0x3));
    rig_consumer b = {"b"};
    obey(r, &b);
    assert_int_equal(b.given, 0);

    rig_reload(r, true);
    assert_int_equal(rig_heartbeat(r, &old), WIRE_REBALANCE_IN_PROGRESS);
    old.metadata = rig_subscription(r, 0x3);
    rig_join(r, &old);
    assert_int_equal(rig_assigned(r, rig_sync(r, &old, (tm_bytes){0})->assignment), 0x3);
    obey(r, &b);
    assert_int_equal(b.given, 0xc);
    group_rig_free(r);
}

TEST(a_static_member_may_return_as_a_classic_one_without_a_rebalance) {
    group_rig *r = RIG_NEW(AT_ONCE);
    rig_consumer a = {"a", "instance"};
    obey(r, &a);
    rig_classic old = {.instance_id = "instance", .metadata = rig_subscription(r, 0)};
    assert_int_equal(rig_join(r, &old)->generation_id, a.epoch);
    assert_string_equal(rig_state(r), "classic Stable");
    assert_int_equal(rig_live_keys(r), 1);
    rig_reload(r, true);
    assert_int_equal(rig_assigned(r, rig_sync(r, &old, (tm_bytes){0})->assignment), ALL);
    group_rig_free(r);
}

TEST(the_migration_policy_is_honoured) {
    const struct {
        const char *setting;
        int16_t upgrade;
        const char *afterwards;
    } cases[] = {
        {"group.consumer.migration.policy=disabled", WIRE_GROUP_ID_NOT_FOUND, "classic Stable"},
        {"group.consumer.migration.policy=downgrade", WIRE_GROUP_ID_NOT_FOUND, "classic Stable"},
        {"group.consumer.migration.policy=upgrade", WIRE_NONE, "consumer Assigning"},
        {"group.consumer.migration.policy=BIDIRECTIONAL", WIRE_NONE, "classic PreparingRebalance"},
    };
    TM_EACH (c, cases, TM_COUNT(cases)) {
        group_rig *r = RIG_NEW(AT_ONCE, c->setting);
        rig_classic old = {.metadata = rig_subscription(r, 0)};
        rig_join(r, &old);
        rig_sync(r, &old, rig_assignment(r, ALL));
        rig_consumer b = {"b"};
        assert_int_equal(rig_beat(r, &b).error_code, c->upgrade);
        b.epoch = -1;
        rig_beat(r, &b);
        assert_string_equal(rig_state(r), c->afterwards);
        group_rig_free(r);
    }
}

TEST(the_default_assignor_is_the_first_listed_and_unknown_ones_stop_the_node) {
    group_rig *r = RIG_NEW(AT_ONCE, "group.consumer.assignors=range");
    obey(r, &(rig_consumer){"a"});
    tm_str name = group_describe_consumer(r->shard, tm_str_of("g"), &r->arena).assignor_name;
    assert_true(tm_str_is(name, "range"));
    group_rig_free(r);

    config_server *config = NULL;
    tm_error err;
    const char *setting = "group.consumer.assignors=uniform,com.example.Mine";
    assert_int_equal(config_server_load(NULL, &setting, 1, &config, &err), TM_INVALID);
    assert_non_null(strstr(err.message, "com.example.Mine"));
}

TEST(a_group_stored_at_the_largest_epoch_starts_again_from_the_first) {
    enum { EPOCH_RECORD = 3, EPOCH_AT = 2 };
    group_rig *r = RIG_NEW(AT_ONCE);
    obey(r, &(rig_consumer){"a"});
    rig_drain(r);
    TM_EACH (record, r->log.items, r->log.count) {
        if (tm_load_be16(record->key.data) == EPOCH_RECORD)
            tm_store_be32((uint8_t *)record->value.data + EPOCH_AT, INT32_MAX);
    }
    rig_reload(r, false);
    rig_consumer b = {"b"};
    assert_int_equal(rig_beat(r, &b).error_code, WIRE_NONE);
    assert_int_equal(b.epoch, 1);
    group_rig_free(r);
}

/* Its age would overflow, which UBSan reports. */
TEST(an_assignment_stored_at_the_earliest_time_is_old_enough_to_replace) {
    enum { ASSIGNMENT_EPOCH_RECORD = 6 };
    group_rig *r = RIG_NEW("group.consumer.assignment.interval.ms=1000");
    rig_consumer a = {"a"}, b = {"b"};
    obey(r, &a);
    rig_drain(r);
    TM_EACH (record, r->log.items, r->log.count) {
        if (tm_load_be16(record->key.data) != ASSIGNMENT_EPOCH_RECORD) continue;
        record->value = wire_encode_prefixed(&r->arena, 0, &wire_assignment_epoch_record_type, 0,
                                             &(wire_assignment_epoch_record){a.epoch, INT64_MIN});
    }
    rig_reload(r, false);
    assert_int_equal(rig_beat(r, &b).error_code, WIRE_NONE);
    assert_int_equal(b.epoch, a.epoch + 1);
    group_rig_free(r);
}

#define SMALL_SHARD AT_ONCE, "group.shard.max.bytes=200000"
enum { WIDE = 5000 }; /* Partitions whose assignment alone overfills that shard. */

TEST(assigned_partitions_count_towards_the_limit_even_after_a_reload) {
    group_rig *r = RIG_NEW(SMALL_SHARD);
    rig_add_topic(r, "wide", WIDE);
    rig_consumer a = {"a", .regex = ".*"}, b = {"b"};
    assert_int_equal(rig_beat(r, &a).error_code, WIRE_NONE);
    assert_int_equal(a.given_count, WIDE + 4);
    assert_int_equal(rig_beat(r, &b).error_code, WIRE_GROUP_MAX_SIZE_REACHED);
    rig_reload(r, true);
    assert_int_equal(rig_beat(r, &b).error_code, WIRE_GROUP_MAX_SIZE_REACHED);
    rig_pass(r, CONSUMER_SESSION_MS);
    obey(r, &b);
    assert_int_equal(b.given, ALL);
    group_rig_free(r);
}

TEST(a_full_shard_lets_an_assignment_shrink_but_not_grow) {
    group_rig *r = RIG_NEW(SMALL_SHARD);
    rig_add_topic(r, "wide", WIDE);
    rig_consumer a = {"a", .regex = ".*"};
    obey(r, &a);
    rig_add_topic(r, "more", 3);
    obey(r, &a);
    assert_int_equal(a.given_count, WIDE + 4);
    assert_string_equal(rig_state(r), "consumer Assigning");
    rig_remove_topic(r, "wide");
    obey(r, &a);
    assert_int_equal(a.given_count, 4 + 3);
    group_rig_free(r);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_member_that_will_not_let_go_is_removed_even_by_a_new_coordinator),
        cmocka_unit_test(a_static_member_that_does_not_return_loses_its_partitions),
        cmocka_unit_test(a_crowd_shares_one_assignment),
        cmocka_unit_test(a_new_coordinator_starts_an_epoch_only_if_the_topics_changed),
        cmocka_unit_test(a_huge_expression_and_a_member_too_many_are_refused),
        cmocka_unit_test(an_upgrade_waits_for_what_a_cooperative_member_is_still_revoking),
        cmocka_unit_test(a_static_member_may_return_as_a_classic_one_without_a_rebalance),
        cmocka_unit_test(a_group_stored_at_the_largest_epoch_starts_again_from_the_first),
        cmocka_unit_test(an_assignment_stored_at_the_earliest_time_is_old_enough_to_replace),
        cmocka_unit_test(assigned_partitions_count_towards_the_limit_even_after_a_reload),
        cmocka_unit_test(a_full_shard_lets_an_assignment_shrink_but_not_grow),
        cmocka_unit_test(the_migration_policy_is_honoured),
        cmocka_unit_test(the_default_assignor_is_the_first_listed_and_unknown_ones_stop_the_node),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
