/* Offsets in transactions, beside all else that changes a group's offsets. */
#include "support/group_rig.h"

#define BRIEF "offsets.retention.minutes=1", "offsets.retention.check.interval.ms=1000"
#define NOBODY tm_str_of(""), -1
enum { RETENTION_MS = 60000 };

static void commit_pending(group_rig *r, int64_t producer_id, int64_t offset) {
    wire_txn_offset_commit_partition partition = {0, offset, -1};
    wire_txn_offset_commit_topic topic = {tm_str_of("t"), &partition, 1};
    wire_txn_offset_commit_request request = {
        tm_str_of("x"), tm_str_of("g"), producer_id, 0, -1, .topics = &topic, .topics_count = 1};
    coord_caller caller = rig_caller(r, 5);
    wire_txn_offset_commit_response response =
        group_commit_in_transaction(r->shard, &caller, &request, WIRE_NONE, &r->arena);
    assert_int_equal(response.topics->partitions->error_code, WIRE_NONE);
}

static void expect_offset(group_rig *r, int64_t offset) {
    assert_int_equal(rig_offset(r, "t"), offset);
    rig_reload(r, false);
    assert_int_equal(rig_offset(r, "t"), offset);
}

TEST(the_later_record_wins_whichever_commits_first) {
    for (int first = 1; first <= 2; first++) {
        group_rig *r = RIG_NEW(BRIEF);
        commit_pending(r, 1, 10);
        commit_pending(r, 1, 11);
        commit_pending(r, 2, 20);
        expect_offset(r, -1);
        rig_end_transaction(r, first, true);
        expect_offset(r, first == 1 ? 11 : 20);
        rig_end_transaction(r, 3 - first, true);
        expect_offset(r, 20);
        group_rig_free(r);
    }
}

TEST(an_abort_leaves_other_transactions_alone) {
    group_rig *r = RIG_NEW(BRIEF);
    commit_pending(r, 1, 10);
    commit_pending(r, 2, 20);
    rig_end_transaction(r, 2, false);
    rig_end_transaction(r, 2, true);
    expect_offset(r, -1);
    rig_end_transaction(r, 1, true);
    expect_offset(r, 10);
    group_rig_free(r);
}

TEST(expiry_spares_an_offset_that_a_transaction_is_replacing) {
    group_rig *r = RIG_NEW(BRIEF);
    assert_int_equal(rig_commit(r, NOBODY, "t", 5), WIRE_NONE);
    commit_pending(r, 1, 10);
    rig_pass(r, 2LL * RETENTION_MS);
    expect_offset(r, 5);
    rig_end_transaction(r, 1, true);
    expect_offset(r, 10);
    group_rig_free(r);
}

static void commit_plainly(group_rig *r) {
    assert_int_equal(rig_commit(r, NOBODY, "t", -1), WIRE_NONE);
}

static void delete_the_group(group_rig *r) {
    assert_int_equal(group_delete(r->shard, tm_str_of("g")), WIRE_NONE);
}

static void delete_the_offset(group_rig *r) {
    wire_offset_delete_topic topic = {tm_str_of("t"), &(wire_offset_delete_partition){0}, 1};
    group_delete_offsets(r->shard, &(wire_offset_delete_request){tm_str_of("g"), &topic, 1},
                         &r->arena);
}

static void make_the_topic_again(group_rig *r) {
    rig_remove_topic(r, "t");
    rig_add_topic(r, "t", 1);
    group_shard_topics_deleted(r->shard);
}

TEST(what_is_removed_meanwhile_does_not_come_back_with_the_commit) {
    void (*const removals[])(group_rig *) = {commit_plainly, delete_the_group, delete_the_offset,
                                             make_the_topic_again};
    TM_EACH (removal, removals, TM_COUNT(removals)) {
        group_rig *r = RIG_NEW(BRIEF);
        commit_pending(r, 1, 10);
        (*removal)(r);
        rig_end_transaction(r, 1, true);
        expect_offset(r, -1);
        group_rig_free(r);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_later_record_wins_whichever_commits_first),
        cmocka_unit_test(an_abort_leaves_other_transactions_alone),
        cmocka_unit_test(expiry_spares_an_offset_that_a_transaction_is_replacing),
        cmocka_unit_test(what_is_removed_meanwhile_does_not_come_back_with_the_commit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
