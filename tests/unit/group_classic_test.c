/* What only a virtual clock can show of classic groups. tests/cluster has the plain exchanges. */
#include "support/group_rig.h"

#define NO_DELAY "group.initial.rebalance.delay.ms=0"
#define BYTES(text) ((tm_bytes){(const uint8_t *)(text), sizeof(text) - 1})

static void settle_pair(group_rig *r, rig_classic *leader, rig_classic *follower) {
    assert_non_null(rig_join(r, leader));
    assert_null(rig_join(r, follower));
    assert_int_equal(rig_join(r, leader)->members_count, 2);
    assert_non_null(rig_joined(r, follower));
    assert_null(rig_sync(r, follower, BYTES("")));
    assert_int_equal(rig_sync(r, leader, BYTES("share"))->error_code, WIRE_NONE);
    assert_int_equal(rig_synced(r, follower)->error_code, WIRE_NONE);
}

static void pass_heartbeating(group_rig *r, const rig_classic *m, int64_t ms) {
    for (; ms > 0; ms -= 1000) {
        assert_int_not_equal(rig_heartbeat(r, m), WIRE_UNKNOWN_MEMBER_ID);
        rig_pass(r, 1000);
    }
}

TEST(a_new_group_waits_while_members_keep_arriving) {
    group_rig *r = RIG_NEW("group.initial.rebalance.delay.ms=3000");
    rig_classic a = {0}, b = {0};
    assert_null(rig_join(r, &a));
    rig_pass(r, 2000);
    assert_null(rig_join(r, &b));
    rig_pass(r, 3999);
    assert_null(rig_joined(r, &a));
    rig_pass(r, 1);
    assert_int_equal(rig_joined(r, &a)->members_count, 2);
    assert_int_equal(rig_joined(r, &b)->generation_id, 1);
    group_rig_free(r);
}

TEST(a_member_that_heartbeats_but_does_not_rejoin_is_left_out) {
    group_rig *r = RIG_NEW(NO_DELAY);
    rig_classic a = {0}, b = {0}, c = {0};
    settle_pair(r, &a, &b);
    assert_null(rig_join(r, &c));
    assert_null(rig_join(r, &b));
    pass_heartbeating(r, &a, RIG_REBALANCE_MS);
    assert_int_equal(rig_joined(r, &b)->members_count, 2);
    assert_int_equal(rig_heartbeat(r, &a), WIRE_UNKNOWN_MEMBER_ID);
    group_rig_free(r);
}

TEST(a_static_member_that_misses_a_rebalance_keeps_its_place_but_not_the_lead) {
    group_rig *r = RIG_NEW(NO_DELAY);
    rig_classic a = {.instance_id = "a"}, b = {0};
    settle_pair(r, &a, &b);
    b.metadata = BYTES("changed");
    assert_null(rig_join(r, &b));
    pass_heartbeating(r, &a, RIG_REBALANCE_MS);
    assert_int_equal(rig_joined(r, &b)->members_count, 2);
    assert_int_equal(rig_heartbeat(r, &a), WIRE_ILLEGAL_GENERATION);
    group_rig_free(r);
}

TEST(a_leader_that_never_assigns_is_removed) {
    group_rig *r = RIG_NEW(NO_DELAY);
    rig_classic a = {0}, b = {0};
    rig_join(r, &a);
    rig_join(r, &b);
    rig_join(r, &a);
    rig_joined(r, &b);
    assert_null(rig_sync(r, &b, BYTES("")));
    pass_heartbeating(r, &a, RIG_REBALANCE_MS);
    assert_int_equal(rig_synced(r, &b)->error_code, WIRE_REBALANCE_IN_PROGRESS);
    assert_int_equal(rig_join(r, &b)->members_count, 1);
    group_rig_free(r);
}

TEST(the_protocol_is_the_favourite_among_those_that_all_support) {
    group_rig *r = RIG_NEW("group.initial.rebalance.delay.ms=1");
    rig_classic members[] = {{.protocol = "x", .other_protocol = "y"},
                             {.protocol = "y", .other_protocol = "x"},
                             {.protocol = "y", .other_protocol = "x"}};
    TM_EACH (m, members, 3) rig_join(r, m);
    rig_pass(r, 2);
    TM_EACH (m, members, 3) assert_true(tm_str_is(rig_joined(r, m)->protocol_name, "y"));
    rig_classic choosy = {.protocol = "z", .other_protocol = "x"};
    rig_join(r, &choosy);
    TM_EACH (m, members, 3) rig_join(r, m);
    assert_true(tm_str_is(rig_joined(r, &choosy)->protocol_name, "x"));
    group_rig_free(r);
}

TEST(a_repeated_join_answers_the_earlier_one) {
    group_rig *r = RIG_NEW(NO_DELAY);
    rig_classic a = {0}, b = {0};
    settle_pair(r, &a, &b);
    assert_null(rig_join(r, &a));
    rig_classic earlier = a;
    assert_null(rig_join(r, &a));
    assert_int_equal(rig_joined(r, &earlier)->error_code, WIRE_REBALANCE_IN_PROGRESS);
    group_rig_free(r);
}

TEST(a_new_coordinator_gives_each_member_a_whole_session) {
    group_rig *r = RIG_NEW(NO_DELAY);
    rig_classic a = {0}, b = {0};
    settle_pair(r, &a, &b);
    rig_pass(r, RIG_SESSION_MS - 1);
    rig_reload(r, true);
    rig_pass(r, RIG_SESSION_MS - 1);
    assert_memory_equal(rig_sync(r, &a, BYTES(""))->assignment.data, "share", 5);
    rig_pass(r, 1);
    assert_int_equal(rig_heartbeat(r, &a), WIRE_REBALANCE_IN_PROGRESS);
    assert_int_equal(rig_heartbeat(r, &b), WIRE_UNKNOWN_MEMBER_ID);
    group_rig_free(r);
}

TEST(a_static_members_old_self_stays_fenced_after_a_reload) {
    group_rig *r = RIG_NEW(NO_DELAY);
    rig_classic a = {0}, old = {.instance_id = "i"}, successor = old;
    settle_pair(r, &a, &old);
    assert_int_equal(rig_join(r, &successor)->generation_id, old.generation);
    rig_reload(r, false);
    assert_int_equal(rig_heartbeat(r, &old), WIRE_FENCED_INSTANCE_ID);
    assert_int_equal(rig_heartbeat(r, &successor), WIRE_NONE);
    group_rig_free(r);
}

TEST(members_past_a_limit_are_refused) {
    group_rig *r = RIG_NEW(NO_DELAY, "group.max.size=2");
    tm_bytes huge = {tm_arena_alloc(&r->arena, GROUP_MEMBER_BYTES_MAX, 1), GROUP_MEMBER_BYTES_MAX};
    rig_classic a = {0}, b = {0}, c = {0}, greedy = {.metadata = huge};
    assert_int_equal(rig_join(r, &greedy)->error_code, WIRE_GROUP_MAX_SIZE_REACHED);
    settle_pair(r, &a, &b);
    assert_int_equal(rig_join(r, &c)->error_code, WIRE_GROUP_MAX_SIZE_REACHED);
    assert_string_equal(rig_state(r), "classic Stable");
    group_rig_free(r);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_new_group_waits_while_members_keep_arriving),
        cmocka_unit_test(a_member_that_heartbeats_but_does_not_rejoin_is_left_out),
        cmocka_unit_test(a_static_member_that_misses_a_rebalance_keeps_its_place_but_not_the_lead),
        cmocka_unit_test(a_leader_that_never_assigns_is_removed),
        cmocka_unit_test(the_protocol_is_the_favourite_among_those_that_all_support),
        cmocka_unit_test(a_repeated_join_answers_the_earlier_one),
        cmocka_unit_test(a_new_coordinator_gives_each_member_a_whole_session),
        cmocka_unit_test(a_static_members_old_self_stays_fenced_after_a_reload),
        cmocka_unit_test(members_past_a_limit_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
