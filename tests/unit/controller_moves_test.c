/* Reassignment, as the controller sees it (R32). */
#include "controller/move.h"
#include "controller/placement.h"
#include "support/controller_admin.h"
#include "wire/gen/alter_partition_reassignments.h"

typedef wire_alter_partition_reassignments_response_partition result;

/* Partition 0 of topic "t". A count of -1 cancels. */
static result reassign(rig *r, int32_t *ids, int32_t count) {
    wire_alter_partition_reassignments_request_partition wish = {0, ids, count};
    wire_alter_partition_reassignments_request_topic topic = {tm_str_of("t"), &wish, 1};
    wire_alter_partition_reassignments_request request = {0, true, &topic, 1};
    wire_alter_partition_reassignments_response *response =
        rig_ask(r, &wire_alter_partition_reassignments_api, &request, false);
    return response->responses[0].partitions[0];
}

#define REASSIGN(r, ...) assert_int_equal(reassign(r, IDS(__VA_ARGS__)).error_code, WIRE_NONE)

static void propose_isr(rig *r, controller_partition_id id, const int32_t *ids, int32_t count) {
    meta_proposal proposal = rig_proposal(r, id);
    proposal.isr = 0;
    TM_EACH (broker, ids, count) {
        int slot = meta_partition_slot(rig_partition(r, id), *broker);
        TM_ASSERT(slot >= 0);
        proposal.isr |= meta_slot_bit(slot);
        proposal.stamps[slot] = rig_broker(r, *broker)->epoch;
    }
    rig_propose(r, id, proposal);
}

static void expect(const rig *r, controller_partition_id id, const char *replicas, const char *isr,
                   bool moving) {
    const meta_partition *p = rig_partition(r, id);
    controller_slots_text all = controller_slots_format(p, meta_partition_slots(p));
    controller_slots_text in_sync = controller_slots_format(p, p->isr);
    assert_string_equal(all.text, replicas);
    assert_string_equal(in_sync.text, isr);
    assert_int_equal(meta_partition_is_moving(p), moving);
}

TEST(old_replicas_are_unassigned_when_the_leader_drops_them_under_any_controller) {
    rig *r = rig_new(4, 4, NULL);
    controller_partition_id id = rig_partition_new(r, "t", 3, NULL);
    REASSIGN(r, 4, 3, 1);
    expect(r, id, "[1,2,3,4]", "[1,2,3]", true);
    rig_replace_controller(r);
    propose_isr(r, id, IDS(1, 2, 3, 4));
    expect(r, id, "[1,2,3,4]", "[1,2,3,4]", true);
    propose_isr(r, id, IDS(1, 3, 4));
    expect(r, id, "[4,3,1]", "[4,3,1]", false);
    assert_int_equal(rig_partition(r, id)->leader_epoch, 0);
    assert_int_equal(controller_placement_replicas(r->c, 2), 0);
    assert_int_equal(controller_placement_replicas(r->c, 4), 1);
    assert_int_equal(r->committed->replica_count, 3);
    rig_free(r);
}

TEST(an_old_replica_keeps_its_log_while_one_that_stays_is_behind_or_suspect) {
    rig *r = rig_new(3, 3, NULL);
    controller_partition_id id = rig_partition_new(r, "t", 3, NULL);
    propose_isr(r, id, IDS(1, 2));
    rig_kill(r, 2);
    rig_start(r, 2, false);
    REASSIGN(r, 1, 2);
    expect(r, id, "[1,2,3]", "[1,2]", true);
    propose_isr(r, id, IDS(1));
    expect(r, id, "[1,2,3]", "[1]", true);
    propose_isr(r, id, IDS(1, 2));
    expect(r, id, "[1,2]", "[1,2]", false);
    rig_free(r);
}

TEST(cancelling_restores_the_order_but_leaves_a_witness_for_the_leader_to_drop) {
    rig *r = rig_new(4, 4, NULL);
    controller_partition_id id = rig_partition_new(r, "t", 2, NULL);
    REASSIGN(r, 4, 3, 2);
    propose_isr(r, id, IDS(1, 3));
    assert_int_equal(reassign(r, NULL, -1).error_code, WIRE_NONE);
    expect(r, id, "[1,2,3]", "[1,3]", true);
    propose_isr(r, id, IDS(1));
    expect(r, id, "[1,2]", "[1]", false);
    assert_refused(reassign(r, NULL, -1), WIRE_NO_REASSIGNMENT_IN_PROGRESS, "not being reassigned");
    rig_free(r);
}

TEST(a_move_that_only_new_replicas_are_in_sync_with_cannot_be_cancelled) {
    rig *r = rig_new(3, 3, NULL);
    controller_partition_id id = rig_partition_new(r, "t", 1, NULL);
    REASSIGN(r, 2, 3);
    propose_isr(r, id, IDS(1, 2));
    rig_kill(r, 1);
    rig_answer(r, id, 2, 0, 5);
    propose_isr(r, id, IDS(2));
    assert_refused(reassign(r, NULL, -1), WIRE_INVALID_REPLICA_ASSIGNMENT, "none of the old");
    expect(r, id, "[1,2,3]", "[2]", true);
    rig_free(r);
}

TEST(a_replica_that_left_returns_only_in_a_new_leader_epoch) {
    rig *r = rig_new(3, 3, NULL);
    controller_partition_id id = rig_partition_new(r, "t", 1, NULL);
    REASSIGN(r, 1, 2);
    REASSIGN(r, 1, 3);
    expect(r, id, "[1,3]", "[1]", true);
    assert_int_equal(rig_partition(r, id)->leader_epoch, 0);
    rig_replace_controller(r);
    REASSIGN(r, 1, 2);
    assert_int_equal(rig_partition(r, id)->leader_epoch, 1);
    assert_int_equal(rig_partition(r, id)->leader, 1);
    rig_free(r);
}

TEST(reassigning_an_offline_partition_asks_its_replicas_again) {
    rig *r = rig_new(3, 3, NULL);
    controller_partition_id id = rig_partition_new(r, "t", 2, NULL);
    rig_kill(r, 1);
    int32_t polled_in = rig_partition(r, id)->leader_epoch;
    REASSIGN(r, 3, 2);
    assert_int_equal(rig_partition(r, id)->leader_epoch, polled_in + 1);
    rig_answer(r, id, 3, -1, 0);
    assert_int_equal(rig_partition(r, id)->leader, META_NO_BROKER);
    rig_answer(r, id, 2, 0, 5);
    assert_int_equal(rig_partition(r, id)->leader, 2);
    rig_free(r);
}

TEST(a_bad_target_gets_kafkas_code_and_its_cause) {
    rig *r = rig_new(3, 3, NULL);
    assert_refused(reassign(r, IDS(1)), WIRE_UNKNOWN_TOPIC_OR_PARTITION, "No topic");
    rig_partition_new(
        r, "t", 3,
        &(wire_create_topics_request_config){tm_str_of("quorum.required.acks"), tm_str_of("2")});
    int64_t index = r->committed->index;
    assert_refused(reassign(r, IDS(1, 9)), WIRE_INVALID_REPLICA_ASSIGNMENT, "broker 9, which");
    assert_refused(reassign(r, IDS(2, 2)), WIRE_INVALID_REPLICA_ASSIGNMENT, "broker 2 twice");
    assert_refused(reassign(r, NULL, 0), WIRE_INVALID_REPLICA_ASSIGNMENT, "0 replicas");
    assert_refused(reassign(r, (int32_t[17]){0}, 17), WIRE_INVALID_REPLICA_ASSIGNMENT, "1 to 16");
    assert_refused(reassign(r, IDS(1)), WIRE_INVALID_REPLICATION_FACTOR, "quorum.required.acks");
    REASSIGN(r, 1, 2, 3);
    assert_int_equal(r->committed->index, index);
    rig_free(r);
}

TEST(the_old_and_new_replicas_together_have_a_limit) {
    meta_partition full = {.isr = 1, .replica_count = META_REPLICAS_MAX}, next;
    for (int slot = 0; slot < META_REPLICAS_MAX; slot++) full.replicas[slot].broker = slot;
    assert_false(controller_move_plan(&full, &(controller_replicas){{0, 99}, 2}, &next));
    assert_true(controller_move_plan(&full, &(controller_replicas){{15, 0}, 2}, &next));
}

static uint32_t brokers_in(const meta_partition *p, meta_slots slots) {
    uint32_t brokers = 0;
    for (int slot = 0; slot < p->replica_count; slot++)
        brokers |= (uint32_t)meta_slots_have(slots, slot) << p->replicas[slot].broker;
    return brokers;
}

TEST(no_sequence_of_wishes_unassigns_a_witness_and_the_last_is_met) {
    rig *r = rig_new(5, 5, NULL);
    controller_partition_id id = rig_partition_new(r, "t", 3, NULL);
    for (int step = 0; step < 2000; step++) {
        controller_replicas wish = {{1, 2, 3, 4, 5}, 1 + (int32_t)(rng_next(&r->random) % 5)};
        for (int at = 4; at > 0; at--) {
            int32_t *other = &wish.brokers[rng_next(&r->random) % (uint64_t)(at + 1)], was = *other;
            *other = wish.brokers[at];
            wish.brokers[at] = was;
        }
        meta_partition before = *rig_partition(r, id);
        assert_int_equal(reassign(r, wish.brokers, wish.count).error_code, WIRE_NONE);
        const meta_partition *p = rig_partition(r, id);
        assert_int_equal(brokers_in(p, p->isr), brokers_in(&before, before.isr));
        controller_replicas target = controller_move_target(p);
        assert_int_equal(target.count, wish.count);
        assert_memory_equal(target.brokers, wish.brokers, sizeof(int32_t) * (size_t)wish.count);

        meta_proposal proposal = rig_proposal(r, id);
        int leader = meta_partition_slot(p, p->leader);
        TM_ASSERT(leader >= 0);
        proposal.isr =
            ((meta_slots)rng_next(&r->random) & meta_partition_slots(p)) | meta_slot_bit(leader);
        proposal.quorum = (int32_t)(rng_next(&r->random) % (uint64_t)(p->replica_count + 1));
        for (int slot = 0; slot < p->replica_count; slot++)
            proposal.stamps[slot] = rig_broker(r, p->replicas[slot].broker)->epoch;
        uint32_t proposed = brokers_in(p, proposal.isr);
        rig_propose(r, id, proposal);
        p = rig_partition(r, id);
        assert_int_equal(brokers_in(p, p->isr), proposed);
    }
    rig_free(r);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(
            old_replicas_are_unassigned_when_the_leader_drops_them_under_any_controller),
        cmocka_unit_test(an_old_replica_keeps_its_log_while_one_that_stays_is_behind_or_suspect),
        cmocka_unit_test(cancelling_restores_the_order_but_leaves_a_witness_for_the_leader_to_drop),
        cmocka_unit_test(a_move_that_only_new_replicas_are_in_sync_with_cannot_be_cancelled),
        cmocka_unit_test(a_replica_that_left_returns_only_in_a_new_leader_epoch),
        cmocka_unit_test(reassigning_an_offline_partition_asks_its_replicas_again),
        cmocka_unit_test(a_bad_target_gets_kafkas_code_and_its_cause),
        cmocka_unit_test(the_old_and_new_replicas_together_have_a_limit),
        cmocka_unit_test(no_sequence_of_wishes_unassigns_a_witness_and_the_last_is_met),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
