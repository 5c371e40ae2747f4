/* The leader's rules, one at a time. The simulator tests them together with elections. */
#include "replica/leader.h"
#include "support/test.h"

enum { A, B, C, EPOCH = 7, BROKER_EPOCH = 3, LAG_MS = 10000, SILENCE_MS = 1400 };
enum { AB = 1 << A | 1 << B, ABC = AB | 1 << C, WAITING = WIRE_REQUEST_TIMED_OUT };

typedef struct {
    replica_leader leader;
    meta_partition state;
    replica_broker brokers[META_REPLICAS_MAX];
    replica_time time;
    replica_effects effects;
} scene;

static void settle(scene *s) {
    s->effects = replica_settle(&s->leader, s->time);
}

static void update(scene *s) {
    replica_update(&s->leader, &s->state, s->brokers, s->time.now_ms);
    settle(s);
}

static void fetch(scene *s, int32_t broker, int64_t end) {
    assert_true(replica_fetched(&s->leader, broker, s->brokers[broker].epoch,
                                (meta_log_end){EPOCH, end}, s->time.now_ms));
    settle(s);
}

/* A leads; every member of the ISR holds the three records there are. */
static void lead(scene *s, meta_slots isr, int32_t least_acks) {
    *s = (scene){.state = {.leader = A,
                           .leader_epoch = EPOCH,
                           .partition_epoch = 1,
                           .isr = isr,
                           .quorum = least_acks,
                           .replica_count = 3}};
    for (int32_t id = A; id <= C; id++) {
        s->state.replicas[id] = (meta_replica){id, BROKER_EPOCH};
        s->brokers[id] = (replica_broker){.epoch = BROKER_EPOCH, .link_lost_ms = TM_NEVER};
    }
    replica_lead(&s->leader, A, &s->state, s->brokers, 3, 3, 0);
    s->leader.options =
        (replica_options){.min_insync = 2, .lag_ms_max = LAG_MS, .silence_ms_max = SILENCE_MS};
    replica_stored(&s->leader, 3);
    for (int32_t id = B; id <= C; id++) {
        if (meta_slots_have(isr, id)) fetch(s, id, 3);
    }
}

/* Appends one record. Returns the refusal, if any; the outcome appears in the waiter. */
static wire_error produce(scene *s, int32_t acks, replica_waiter *waiter) {
    *waiter =
        (replica_waiter){.acks = acks, .end = s->leader.log_end + 1, .result = (wire_error)WAITING};
    wire_error error = replica_admit(&s->leader, &waiter->acks, s->time);
    if (error != WIRE_NONE) return error;
    replica_appended(&s->leader, waiter->end, s->time.now_ms);
    replica_stored(&s->leader, waiter->end);
    if (acks != 0) replica_wait(&s->leader, waiter);
    settle(s);
    return WIRE_NONE;
}

static void append(scene *s, int count) {
    replica_waiter unused;
    for (int i = 0; i < count; i++) assert_int_equal(produce(s, 0, &unused), WIRE_NONE);
}

static void commit_proposal(scene *s) {
    const meta_proposal *proposal = &s->leader.proposal;
    assert_true(s->leader.pending);
    s->state.partition_epoch++;
    s->state.isr = proposal->isr;
    s->state.elr = proposal->elr;
    s->state.quorum = proposal->quorum;
    for (int slot = A; slot <= C; slot++) s->state.replicas[slot].stamp = proposal->stamps[slot];
    update(s);
}

/* C is new, and is to replace `old`. */
static void replace(scene *s, int32_t old, int32_t least_acks) {
    lead(s, AB, least_acks);
    s->state.move = (meta_move){1 << C, 1U << old, {C, (int8_t)(A + B - old), (int8_t)old}};
    s->state.partition_epoch++;
    update(s);
}

TEST(a_replaced_follower_goes_once_those_that_stay_hold_every_promise) {
    scene s;
    replica_waiter first, second;
    replace(&s, B, 2);
    assert_false(s.leader.pending);
    fetch(&s, C, 3);
    assert_int_equal(s.leader.proposal.isr, ABC);
    assert_int_equal(produce(&s, 2, &first), WIRE_NONE);
    fetch(&s, B, 4);
    assert_int_equal(first.result, WIRE_NONE);

    commit_proposal(&s);
    assert_false(s.leader.pending); /* Only A and B hold that record. */
    assert_int_equal(produce(&s, 2, &second), WIRE_NONE);
    fetch(&s, B, 5);
    assert_int_equal(second.result, WAITING); /* B no longer votes. */
    fetch(&s, C, 4);
    assert_true(s.leader.pending);
    assert_int_equal(s.leader.proposal.isr, 1 << A | 1 << C);
    assert_int_equal(s.leader.proposal.elr, 0);
}

TEST(a_replaced_leader_hands_over_to_the_first_new_replica_and_drops_nobody) {
    scene s;
    replace(&s, A, META_QUORUM_NONE);
    assert_int_equal(s.leader.phase, REPLICA_SERVING);
    fetch(&s, C, 3);
    commit_proposal(&s);
    assert_int_equal(s.leader.phase, REPLICA_HANDING_OVER);
    assert_int_equal(s.leader.proposal.successor, C);
    assert_int_equal(s.leader.proposal.isr, ABC);
}

TEST(a_replica_being_added_does_not_raise_the_minimum) {
    scene s;
    lead(&s, 1 << A, META_QUORUM_NONE);
    assert_true(replica_below_minimum(&s.leader));
    s.state.move = (meta_move){.adding = 1 << B | 1 << C, .order = {A, B, C}};
    update(&s);
    append(&s, 1);
    assert_int_equal(s.leader.high_watermark, 4);
}

TEST(the_high_watermark_is_the_least_log_end_in_the_isr) {
    scene s;
    lead(&s, ABC, META_QUORUM_NONE);
    append(&s, 2);
    fetch(&s, B, 5);
    fetch(&s, C, 4);
    assert_int_equal(s.leader.high_watermark, 4);
    fetch(&s, C, 5);
    assert_int_equal(s.leader.high_watermark, 5);
}

TEST(acks_all_waits_for_the_whole_isr_though_the_minimum_is_met) {
    scene s;
    replica_waiter write;
    lead(&s, ABC, META_QUORUM_NONE);
    assert_int_equal(produce(&s, REPLICA_ACKS_ALL, &write), WIRE_NONE);
    fetch(&s, B, 4);
    assert_int_equal(write.result, WAITING);
    fetch(&s, C, 4);
    assert_int_equal(write.result, WIRE_NONE);
}

TEST(below_the_minimum_only_acks_0_and_1_succeed_and_stay_invisible) {
    scene s;
    replica_waiter write;
    lead(&s, 1 << A, META_QUORUM_NONE);
    assert_int_equal(produce(&s, REPLICA_ACKS_ALL, &write), WIRE_NOT_ENOUGH_REPLICAS);
    assert_int_equal(produce(&s, 1, &write), WIRE_NONE);
    assert_int_equal(write.result, WIRE_NONE);
    assert_int_equal(s.leader.high_watermark, 3);
    s.leader.options.available_first = true;
    settle(&s);
    assert_int_equal(s.leader.high_watermark, 4);
}

TEST(a_follower_without_this_epochs_marker_counts_for_nothing) {
    scene s;
    lead(&s, 1 << A, META_QUORUM_NONE);
    assert_true(replica_fetched(&s.leader, B, BROKER_EPOCH, (meta_log_end){EPOCH - 1, 3}, 0));
    settle(&s);
    assert_false(s.leader.pending);
    fetch(&s, B, 3);
    assert_true(s.effects.proposed);
    assert_int_equal(s.leader.proposal.isr, AB);
}

TEST(a_fetch_from_an_earlier_process_is_refused) {
    scene s;
    lead(&s, ABC, META_QUORUM_NONE);
    assert_false(replica_fetched(&s.leader, B, BROKER_EPOCH - 1, (meta_log_end){EPOCH, 3}, 0));
}

TEST(acks_2_is_answered_early_only_once_the_controller_knows) {
    scene s;
    replica_waiter write;
    lead(&s, ABC, META_QUORUM_NONE);
    assert_int_equal(produce(&s, 2, &write), WIRE_NONE);
    fetch(&s, B, 4);
    assert_int_equal(write.result, WAITING);
    assert_int_equal(s.leader.proposal.quorum, 2);
    commit_proposal(&s);
    assert_int_equal(write.result, WIRE_NONE);
    assert_int_equal(s.leader.high_watermark, 3);
}

TEST(the_quorum_rises_again_after_five_minutes_without_acks_n) {
    scene s;
    lead(&s, ABC, 2);
    s.time.now_ms = 5 * 60 * 1000 - 1;
    settle(&s);
    assert_false(s.leader.pending);
    s.time.now_ms = s.effects.due_ms;
    settle(&s);
    assert_true(s.effects.proposed);
    assert_int_equal(s.leader.proposal.quorum, META_QUORUM_NONE);
}

TEST(a_holder_leaves_only_once_another_has_what_it_acknowledged) {
    scene s;
    replica_waiter write;
    lead(&s, ABC, 2);
    assert_int_equal(produce(&s, 2, &write), WIRE_NONE);
    fetch(&s, C, 4);
    assert_int_equal(write.result, WIRE_NONE);
    s.brokers[C].fenced = true;
    update(&s);
    assert_false(s.leader.pending);
    fetch(&s, B, 4);
    assert_true(s.effects.proposed);
    assert_int_equal(s.leader.proposal.isr, AB);
}

TEST(the_high_watermark_waits_for_a_member_that_is_only_proposed) {
    scene s;
    lead(&s, AB, META_QUORUM_NONE);
    fetch(&s, C, 3);
    assert_int_equal(s.leader.proposal.isr, ABC);
    append(&s, 1);
    fetch(&s, B, 4);
    assert_int_equal(s.leader.high_watermark, 3);
    s.state.partition_epoch++; /* The controller refused it. */
    s.brokers[C].fenced = true;
    update(&s);
    assert_int_equal(s.leader.high_watermark, 4);
}

static void
a_lagging_follower_leaves_on_time_but_not_for_the_leaders_pause(void **state TM_UNUSED) {
    scene s;
    lead(&s, ABC, META_QUORUM_NONE);
    append(&s, 1);
    fetch(&s, B, 4);
    assert_int_equal(s.effects.due_ms, LAG_MS);
    s.time = (replica_time){.now_ms = LAG_MS, .awake_since_ms = 4000};
    settle(&s);
    assert_false(s.leader.pending);
    s.time.now_ms = LAG_MS + 4000;
    settle(&s);
    assert_int_equal(s.leader.proposal.isr, AB);
}

TEST(a_waiting_write_fails_when_too_few_are_left) {
    scene s;
    replica_waiter write;
    lead(&s, ABC, META_QUORUM_NONE);
    assert_int_equal(produce(&s, 4, &write), WIRE_INVALID_REQUIRED_ACKS);
    assert_int_equal(produce(&s, 3, &write), WIRE_NONE);
    s.brokers[C].link_lost_ms = 0;
    s.time.now_ms = SILENCE_MS;
    update(&s);
    assert_int_equal(write.result, WIRE_NOT_ENOUGH_REPLICAS_AFTER_APPEND);
    assert_int_equal(produce(&s, 3, &write), WIRE_NOT_ENOUGH_REPLICAS);
}

static wire_error write_marker(scene *s, replica_waiter *waiter) {
    wire_error error = replica_admit_to_high_watermark(&s->leader, s->time);
    if (error != WIRE_NONE) return error;
    append(s, 1);
    *waiter = (replica_waiter){s->leader.log_end, REPLICA_ACKS_HIGH_WATERMARK, (wire_error)WAITING};
    replica_wait(&s->leader, waiter);
    settle(s);
    return WIRE_NONE;
}

TEST(a_marker_waits_for_the_whole_isr_whatever_the_topic_asks) {
    scene s;
    replica_waiter record, marker = {0};
    lead(&s, ABC, 2);
    s.leader.options.required_acks = 2;
    assert_int_equal(produce(&s, REPLICA_ACKS_HIGH_WATERMARK, &record), WIRE_INVALID_REQUIRED_ACKS);
    assert_int_equal(produce(&s, REPLICA_ACKS_ALL, &record), WIRE_NONE);
    assert_int_equal(write_marker(&s, &marker), WIRE_NONE);
    fetch(&s, B, 5);
    assert_int_equal(record.result, WIRE_NONE);
    assert_int_equal(marker.result, WAITING);
    fetch(&s, C, 5);
    assert_int_equal(marker.result, WIRE_NONE);
}

TEST(a_marker_needs_no_more_replicas_than_the_high_watermark_does) {
    scene s;
    replica_waiter marker = {0};
    lead(&s, ABC, META_QUORUM_NONE);
    s.leader.options.min_insync = 5;
    assert_int_equal(write_marker(&s, &marker), WIRE_NONE);
    fetch(&s, B, 4);
    fetch(&s, C, 4);
    assert_int_equal(marker.result, WIRE_NONE);
    assert_int_equal(write_marker(&s, &marker), WIRE_NONE);
    s.brokers[C].fenced = true;
    update(&s);
    assert_int_equal(marker.result, WIRE_NOT_ENOUGH_REPLICAS_AFTER_APPEND);
    assert_int_equal(write_marker(&s, &marker), WIRE_NOT_ENOUGH_REPLICAS);
}

TEST(the_last_to_leave_stays_eligible) {
    scene s;
    lead(&s, AB, META_QUORUM_NONE);
    s.brokers[B].fenced = true;
    update(&s);
    assert_int_equal(s.leader.proposal.isr, 1 << A);
    assert_int_equal(s.leader.proposal.elr, 1 << B);
}

TEST(a_hand_over_waits_for_the_whole_log_to_be_copied) {
    scene s;
    lead(&s, ABC, META_QUORUM_NONE);
    append(&s, 1);
    replica_hand_over(&s.leader, B);
    fetch(&s, B, 4);
    assert_int_equal(s.leader.phase, REPLICA_DRAINING);
    fetch(&s, C, 4);
    assert_int_equal(s.leader.phase, REPLICA_HANDING_OVER);
    assert_int_equal(s.leader.proposal.successor, B);
}

TEST(a_hand_over_to_a_replica_that_stays_behind_is_called_off) {
    scene s;
    lead(&s, ABC, META_QUORUM_NONE);
    append(&s, 1);
    replica_hand_over(&s.leader, B);
    settle(&s);
    assert_in_range(s.effects.due_ms, 1, 499);
    s.time.now_ms = s.effects.due_ms;
    settle(&s);
    assert_true(s.effects.resumed);
    assert_false(s.leader.pending);
}

/* C is out of sync at offset 3. Each second the leader gains, and C copies, so many records. */
static replica_diagnosis diagnose_after(scene *s, int gained, int copied) {
    lead(s, AB, META_QUORUM_NONE);
    append(s, 100);
    for (int second = 0; second <= 4; second++) {
        s->time.now_ms = (int64_t)second * 1000;
        append(s, gained);
        fetch(s, B, s->leader.log_end);
        fetch(s, C, 3 + second * copied);
    }
    return replica_diagnose(&s->leader, C, s->time.now_ms);
}

TEST(the_leader_says_why_a_replica_is_out_of_sync) {
    scene s;
    replica_diagnosis gaining = diagnose_after(&s, 10, 20);
    assert_int_equal(gaining.cause, REPLICA_CATCHING_UP);
    assert_int_equal(gaining.records_per_second, 20);
    assert_int_equal(gaining.remaining_ms, 7000);
    assert_int_equal(diagnose_after(&s, 10, 5).cause, REPLICA_TOO_SLOW);
    assert_int_equal(diagnose_after(&s, 10, 0).cause, REPLICA_STALLED);
    s.brokers[C].fenced = true;
    update(&s);
    assert_int_equal(replica_diagnose(&s.leader, C, s.time.now_ms).cause, REPLICA_DOWN);
    assert_int_equal(replica_diagnose(&s.leader, B, s.time.now_ms).cause, REPLICA_NO_CAUSE);
}

TEST(a_round_ends_with_its_answers_and_not_with_the_slowest_follower) {
    scene s;
    replica_waiter first, second;
    lead(&s, ABC, 2);
    assert_int_equal(produce(&s, 2, &first), WIRE_NONE);
    replica_round_begin(&s.leader.round, 4);
    assert_int_equal(produce(&s, 2, &second), WIRE_NONE);
    assert_false(replica_round_may_begin(&s.leader.round));
    fetch(&s, B, 4);
    assert_true(s.effects.round_answered);
    assert_true(replica_round_may_begin(&s.leader.round));
}

TEST(a_follower_that_takes_all_it_is_offered_is_not_lagging) {
    scene s;
    lead(&s, AB, META_QUORUM_NONE);
    for (; s.time.now_ms < (int64_t)2 * LAG_MS; s.time.now_ms += LAG_MS / 4) {
        append(&s, 2);
        replica_served(&s.leader, B, s.leader.log_end - 1, s.time.now_ms);
        fetch(&s, B, s.leader.log_end - 1);
        assert_int_equal(s.leader.healthy, AB);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_round_ends_with_its_answers_and_not_with_the_slowest_follower),
        cmocka_unit_test(a_follower_that_takes_all_it_is_offered_is_not_lagging),
        cmocka_unit_test(a_replaced_follower_goes_once_those_that_stay_hold_every_promise),
        cmocka_unit_test(a_replaced_leader_hands_over_to_the_first_new_replica_and_drops_nobody),
        cmocka_unit_test(a_replica_being_added_does_not_raise_the_minimum),
        cmocka_unit_test(the_high_watermark_is_the_least_log_end_in_the_isr),
        cmocka_unit_test(acks_all_waits_for_the_whole_isr_though_the_minimum_is_met),
        cmocka_unit_test(below_the_minimum_only_acks_0_and_1_succeed_and_stay_invisible),
        cmocka_unit_test(a_follower_without_this_epochs_marker_counts_for_nothing),
        cmocka_unit_test(a_fetch_from_an_earlier_process_is_refused),
        cmocka_unit_test(acks_2_is_answered_early_only_once_the_controller_knows),
        cmocka_unit_test(the_quorum_rises_again_after_five_minutes_without_acks_n),
        cmocka_unit_test(a_holder_leaves_only_once_another_has_what_it_acknowledged),
        cmocka_unit_test(the_high_watermark_waits_for_a_member_that_is_only_proposed),
        cmocka_unit_test(a_lagging_follower_leaves_on_time_but_not_for_the_leaders_pause),
        cmocka_unit_test(a_waiting_write_fails_when_too_few_are_left),
        cmocka_unit_test(a_marker_waits_for_the_whole_isr_whatever_the_topic_asks),
        cmocka_unit_test(a_marker_needs_no_more_replicas_than_the_high_watermark_does),
        cmocka_unit_test(the_last_to_leave_stays_eligible),
        cmocka_unit_test(a_hand_over_waits_for_the_whole_log_to_be_copied),
        cmocka_unit_test(a_hand_over_to_a_replica_that_stays_behind_is_called_off),
        cmocka_unit_test(the_leader_says_why_a_replica_is_out_of_sync),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
