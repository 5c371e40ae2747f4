/* The controller's rules for brokers, proposals and elections. Broker n is in slot n - 1. */
#include "controller/proposals.h"
#include "controller/rebalance.h"
#include "support/controller_rig.h"
#include "support/test.h"
#include "wire/gen/elect_leaders.h"

enum { A = 1, B = 2, C = 4 }; /* Slots. */

static const wire_create_topics_request_config available = {{"unclean.leader.election.enable", 30},
                                                            {"true", 4}};

static void set_state(rig *r, controller_partition_id id, meta_slots isr, meta_slots elr,
                      int32_t quorum) {
    meta_proposal proposal = rig_proposal(r, id);
    proposal.isr = isr;
    proposal.elr = elr;
    proposal.quorum = quorum;
    rig_propose(r, id, proposal);
    assert_int_equal(rig_partition(r, id)->isr, isr);
}

static int64_t time_to_fence(rig *r, int32_t id) {
    int64_t since_ms = r->now_ms;
    r->beating[id] = false;
    while (!rig_broker(r, id)->fenced && r->now_ms < since_ms + 100000) rig_run(r, 10);
    return r->now_ms - since_ms;
}

TEST(only_a_start_that_names_the_last_epoch_is_clean) {
    rig *r = rig_new(3, 3, NULL);
    controller_partition_id id = rig_partition_new(r, "t", 3, NULL);
    int64_t first_epoch = rig_broker(r, 2)->epoch;
    rig_start(r, 2, true);
    assert_true(rig_broker(r, 2)->epoch > first_epoch);
    assert_true(meta_trusted(r->committed, rig_partition(r, id), 1));

    controller_applicant stale = rig_applicant(r, 2);
    stale.clean_epoch = first_epoch;
    tm_error err;
    assert_int_equal(controller_register(r->c, &stale, &err), CONTROLLER_REGISTERED);
    rig_decide(r);
    assert_false(meta_trusted(r->committed, rig_partition(r, id), 1));
    rig_start(r, 2, true);
    assert_false(meta_trusted(r->committed, rig_partition(r, id), 1));
    rig_free(r);
}

TEST(a_repeated_registration_changes_nothing_and_a_new_one_ends_leadership) {
    rig *r = rig_new(3, 3, NULL);
    controller_partition_id id = rig_partition_new(r, "t", 3, NULL);
    controller_applicant applicant = rig_applicant(r, 1);
    tm_error err;
    int64_t index = r->committed->index;
    for (int copy = 0; copy < 2; copy++) {
        assert_int_equal(controller_register(r->c, &applicant, &err), CONTROLLER_REGISTERED);
        rig_decide(r);
        assert_int_equal(r->committed->index, index + 1);
    }
    assert_true(rig_broker(r, 1)->fenced);
    assert_int_equal(rig_partition(r, id)->leader, META_NO_BROKER);
    rig_free(r);
}

TEST(a_second_process_gets_a_node_id_only_when_the_first_is_gone) {
    rig *r = rig_new(3, 3, NULL);
    controller_applicant twin = rig_applicant(r, 2);
    twin.holder_connected = true;
    tm_error err;
    assert_int_equal(controller_register(r->c, &twin, &err), CONTROLLER_ASK_AGAIN);
    rig_run(r, 1900);
    assert_int_equal(controller_register(r->c, &twin, &err), CONTROLLER_ASK_AGAIN);
    rig_run(r, 200);
    assert_int_equal(controller_register(r->c, &twin, &err), CONTROLLER_REFUSED);
    assert_string_equal(err.message, "node.id 2 is in use by a running broker at n2:9092");
    time_to_fence(r, 2);
    assert_int_equal(controller_register(r->c, &twin, &err), CONTROLLER_REGISTERED);
    rig_free(r);
}

TEST(a_broker_is_unfenced_only_when_it_has_applied_its_fencing) {
    rig *r = rig_new(3, 3, NULL);
    assert_int_equal(time_to_fence(r, 2), 700);
    assert_true(rig_logged(r, "no heartbeat for 700 ms"));
    controller_heartbeat(r->c, 2, (controller_report){r->committed->index - 1});
    rig_decide(r);
    assert_true(rig_broker(r, 2)->fenced);
    controller_heartbeat(r->c, 2, (controller_report){r->committed->index});
    rig_decide(r);
    assert_false(rig_broker(r, 2)->fenced);
    assert_int_equal(r->journal.counters.fencings, 1);
    rig_free(r);
}

TEST(a_closed_link_fences_only_with_a_refused_connection) {
    rig *r = rig_new(3, 3, NULL);
    controller_link_closed(r->c, 2);
    rig_decide(r);
    assert_false(rig_broker(r, 2)->fenced);
    controller_connection_refused(r->c, 2);
    rig_decide(r);
    assert_true(rig_broker(r, 2)->fenced);
    rig_free(r);
}

TEST(a_pause_of_the_controller_is_nobodys_silence) {
    rig *r = rig_new(3, 3, NULL);
    r->now_ms += 3000;
    rig_decide(r);
    assert_int_equal(r->journal.counters.fencings, 0);
    assert_int_equal(time_to_fence(r, 3), 600);
    rig_free(r);
}

TEST(false_alarms_double_the_timeout_until_a_steady_minute) {
    rig *r = rig_new(3, 3, NULL);
    const int64_t timeouts[] = {700, 1400, 2800, 5600, 6000, 6000};
    TM_EACH (expected, timeouts, TM_COUNT(timeouts)) {
        assert_int_equal(time_to_fence(r, 2), *expected);
        r->beating[2] = true;
        rig_run(r, 100);
    }
    rig_run(r, 60000);
    assert_int_equal(time_to_fence(r, 2), 700);
    rig_free(r);
}

TEST(a_session_timeout_is_honoured_on_the_controller_or_the_broker) {
    rig *r = rig_new(3, 3, "broker.session.timeout.ms=9000");
    assert_int_equal(time_to_fence(r, 2), 9000);
    rig_free(r);

    r = rig_new(3, 2, NULL);
    controller_applicant applicant = rig_applicant(r, 3);
    applicant.broker.session_timeout_ms = 3000;
    tm_error err;
    assert_int_equal(controller_register(r->c, &applicant, &err), CONTROLLER_REGISTERED);
    r->beating[3] = true;
    rig_run(r, 100);
    assert_int_equal(time_to_fence(r, 3), 3000);
    rig_free(r);
}

TEST(a_new_controller_counts_only_the_old_ones_earlier_silence) {
    rig *r = rig_new(3, 3, NULL);
    rig_replace_controller(r);
    controller_inherit_silence(r->c, 1, 400);
    r->beating[3] = false;
    assert_int_equal(time_to_fence(r, 1), 300);
    assert_int_equal(time_to_fence(r, 3), 400);
    rig_free(r);
}

TEST(fencing_opens_elections_and_removes_nobody) {
    rig *r = rig_new(3, 3, NULL);
    controller_partition_id id = rig_partition_new(r, "t", 3, NULL);
    rig_kill(r, 3);
    assert_int_equal(rig_partition(r, id)->partition_epoch, 0);
    rig_kill(r, 1);
    const meta_partition *p = rig_partition(r, id);
    assert_true(p->leader == META_NO_BROKER && p->leader_epoch == 1 && p->isr == (A | B | C));
    rig_answer(r, id, 2, 0, 5);
    p = rig_partition(r, id);
    assert_true(p->leader == 2 && p->leader_epoch == 2 && p->isr == (A | B | C));
    assert_true(rig_logged(r, "elected leader topic=\"t\" partition=0 leader=2 leader_epoch=2"));
    assert_int_equal(r->journal.counters.normal_elections, 1);
    rig_free(r);
}

TEST(an_election_waits_50_ms_for_another_running_witness) {
    rig *r = rig_new(3, 3, NULL);
    controller_partition_id heard = rig_partition_new(r, "heard", 3, NULL);
    controller_partition_id unheard = rig_partition_new(r, "unheard", 3, NULL);
    rig_kill(r, 1);
    rig_answer(r, heard, 2, 0, 1);
    rig_answer(r, unheard, 2, 0, 1);
    rig_run(r, 40);
    rig_answer(r, heard, 3, 0, 5);
    assert_int_equal(rig_partition(r, heard)->leader, 3);
    assert_int_equal(rig_partition(r, unheard)->leader, META_NO_BROKER);
    rig_run(r, 10);
    assert_int_equal(rig_partition(r, unheard)->leader, 2);
    rig_free(r);
}

TEST(acks_n_needs_more_answers_and_the_newer_epoch_beats_the_longer_log) {
    const struct {
        int32_t factor, quorum, needed;
    } prices[] = {{3, 2, 2}, {5, 2, 4}, {5, 3, 3}, {5, 0, 1}};
    TM_EACH (price, prices, TM_COUNT(prices)) {
        rig *r = rig_new(5, 5, NULL);
        controller_partition_id id = rig_partition_new(r, "t", price->factor, NULL);
        set_state(r, id, (1U << price->factor) - 1, 0, price->quorum);
        rig_kill(r, 1);
        for (int32_t broker = 2; broker <= price->needed; broker++) rig_answer(r, id, broker, 1, 9);
        rig_run(r, 5000);
        assert_int_equal(rig_partition(r, id)->leader, META_NO_BROKER);
        rig_answer(r, id, price->needed + 1, 3, 6);
        rig_run(r, 50);
        assert_int_equal(rig_partition(r, id)->leader, price->needed + 1);
        rig_free(r);
    }
}

TEST(an_answer_lapses_with_its_leader_epoch_broker_epoch_or_fencing) {
    rig *r = rig_new(3, 3, NULL);
    controller_partition_id id = rig_partition_new(r, "t", 3, NULL);
    set_state(r, id, A | B | C, 0, 2);
    rig_kill(r, 1);
    rig_answer(r, id, 2, 0, 5);
    controller_take_answer(r->c, id, 0, 3, (controller_answer){rig_broker(r, 3)->epoch, {0, 5}});
    rig_run(r, 100);
    assert_int_equal(rig_partition(r, id)->leader, META_NO_BROKER);
    rig_start(r, 2, true);
    rig_answer(r, id, 3, 0, 5);
    time_to_fence(r, 3);
    rig_answer(r, id, 2, 0, 5);
    rig_run(r, 100);
    assert_int_equal(rig_partition(r, id)->leader, META_NO_BROKER);
    r->beating[3] = true;
    rig_run(r, 10);
    assert_int_equal(rig_partition(r, id)->leader, 2);
    rig_free(r);
}

TEST(neither_a_suspect_nor_an_outsider_wins_while_a_witness_is_away) {
    rig *r = rig_new(3, 3, NULL);
    controller_partition_id id = rig_partition_new(r, "t", 3, NULL);
    set_state(r, id, A, B, 0);
    rig_kill(r, 2);
    rig_start(r, 1, false);
    rig_answer(r, id, 1, 0, 3);
    rig_answer(r, id, 3, 0, 4);
    rig_run(r, 5000);
    int32_t awaited[META_REPLICAS_MAX];
    assert_int_equal(meta_awaited_brokers(r->committed, rig_partition(r, id), awaited), 1);
    assert_int_equal(awaited[0], 2);
    rig_start(r, 2, true);
    rig_answer(r, id, 2, 0, 5);
    const meta_partition *p = rig_partition(r, id);
    assert_true(p->leader == 2 && p->isr == (A | B) && p->elr == 0);
    assert_int_equal(r->journal.counters.recovery_elections, 0);
    rig_free(r);
}

TEST(after_every_broker_crashes_the_longest_log_of_all_wins) {
    rig *r = rig_new(3, 3, NULL);
    controller_partition_id id = rig_partition_new(r, "t", 3, NULL);
    for (int32_t broker = 1; broker <= 3; broker++) rig_start(r, broker, false);
    rig_answer(r, id, 1, 0, 5);
    rig_answer(r, id, 2, 0, 7);
    rig_run(r, 5000);
    assert_int_equal(rig_partition(r, id)->leader, META_NO_BROKER);
    rig_answer(r, id, 3, 0, 6);
    assert_int_equal(rig_partition(r, id)->leader, 2);
    assert_true(meta_trusted(r->committed, rig_partition(r, id), 1));
    assert_false(meta_trusted(r->committed, rig_partition(r, id), 2));
    assert_int_equal(r->journal.counters.recovery_elections, 1);
    rig_free(r);
}

TEST(only_an_available_topic_elects_an_outsider_and_only_after_a_second) {
    rig *r = rig_new(3, 3, NULL);
    controller_partition_id ids[] = {rig_partition_new(r, "cp", 3, NULL),
                                     rig_partition_new(r, "ap", 3, &available)};
    TM_EACH (id, ids, 2) set_state(r, *id, A, 0, 2);
    rig_kill(r, 1);
    TM_EACH (id, ids, 2) {
        rig_answer(r, *id, 2, 0, 2);
        rig_answer(r, *id, 3, 0, 3);
    }
    rig_run(r, 990);
    assert_int_equal(rig_partition(r, ids[1])->leader, META_NO_BROKER);
    rig_run(r, 10);
    const meta_partition *p = rig_partition(r, ids[1]);
    assert_true(p->leader == 3 && p->isr == C && p->elr == 0 && p->quorum == META_QUORUM_NONE);
    assert_true(rig_logged(r, "given up; the log ends at offset 3 in epoch 0"));
    rig_run(r, 10000);
    assert_int_equal(rig_partition(r, ids[0])->leader, META_NO_BROKER);
    assert_int_equal(r->journal.counters.unclean_elections, 1);
    rig_free(r);
}

TEST(a_stopped_leader_is_awaited_even_by_a_new_controller) {
    rig *r = rig_new(3, 3, NULL);
    controller_partition_id id = rig_partition_new(r, "t", 3, NULL);
    r->reports[1].stopped = true;
    rig_run(r, 10);
    r->beating[1] = false;
    rig_replace_controller(r);
    rig_answer(r, id, 2, 0, 5);
    rig_answer(r, id, 3, 0, 5);
    rig_run(r, 5000);
    assert_int_equal(rig_partition(r, id)->leader, META_NO_BROKER);
    rig_start(r, 1, true);
    rig_answer(r, id, 1, 0, 6);
    assert_int_equal(rig_partition(r, id)->leader, 1);
    rig_free(r);
}

TEST(a_proposal_counts_only_from_the_leader_and_on_the_present_state) {
    rig *r = rig_new(3, 3, NULL);
    controller_partition_id id = rig_partition_new(r, "t", 3, NULL);
    meta_proposal shrink = rig_proposal(r, id);
    shrink.isr = A | B;
    meta_proposal other_leader_epoch = shrink;
    other_leader_epoch.leader_epoch++;
    controller_take_proposal(r->c, id, 2, rig_broker(r, 2)->epoch, &shrink);
    controller_take_proposal(r->c, id, 1, rig_broker(r, 1)->epoch + 1, &shrink);
    rig_propose(r, id, other_leader_epoch);
    assert_int_equal(rig_partition(r, id)->partition_epoch, 0);
    rig_propose(r, id, shrink);
    rig_propose(r, id, shrink);
    assert_int_equal(rig_partition(r, id)->partition_epoch, 1);
    assert_true(rig_logged(r, "lags or is cut off from the leader: ISR [1,2,3] to [1,2]"));
    assert_int_equal(r->journal.counters.isr_changes, 1);
    rig_free(r);
}

TEST(a_refused_member_or_successor_raises_the_partition_epoch) {
    const char *reasons[] = {"broker 3 has registered anew", "broker 3 is fenced",
                             "broker 3 is stopping", "broker 3 has a full disk"};
    for (int fault = 0; fault < 8; fault++) {
        bool hand_over = fault >= 4;
        rig *r = rig_new(3, 3, NULL);
        controller_partition_id id = rig_partition_new(r, "t", 3, NULL);
        meta_slots isr = hand_over ? A | B | C : A | B;
        set_state(r, id, isr, 0, 0);
        meta_proposal proposal = rig_proposal(r, id);
        proposal.isr |= C;
        proposal.stamps[2] = proposal.successor_epoch = rig_broker(r, 3)->epoch;
        if (hand_over) proposal.successor = 3;
        if (fault % 4 == 0) rig_start(r, 3, true);
        if (fault % 4 == 1) rig_kill(r, 3);
        r->reports[3] =
            (controller_report){.stopping = fault % 4 == 2, .storage_full = fault % 4 == 3};
        rig_run(r, 10);
        rig_propose(r, id, proposal);
        const meta_partition *p = rig_partition(r, id);
        assert_true(p->leader == 1 && p->isr == isr && p->partition_epoch == 2);
        assert_true(rig_logged(r, reasons[fault % 4]));
        rig_free(r);
    }
}

TEST(an_impossible_proposal_is_refused) {
    rig *r = rig_new(3, 3, NULL);
    controller_partition_id id = rig_partition_new(r, "t", 3, NULL);
    set_state(r, id, A | B, 0, 0);
    const meta_proposal bad[] = {{.isr = B},           {.isr = 0},
                                 {.isr = A | 8},       {.isr = A, .elr = A},
                                 {.isr = A, .elr = C}, {.isr = A, .quorum = 4}};
    TM_EACH (change, bad, TM_COUNT(bad)) {
        meta_proposal proposal = rig_proposal(r, id);
        proposal.isr = change->isr;
        proposal.elr = change->elr;
        proposal.quorum = change->quorum;
        rig_propose(r, id, proposal);
        assert_int_equal(rig_partition(r, id)->isr, A | B);
    }
    rig_free(r);
}

static void hand_over(rig *r, controller_partition_id id, int32_t successor) {
    meta_proposal proposal = rig_proposal(r, id);
    proposal.successor = successor;
    proposal.successor_epoch = rig_broker(r, successor)->epoch;
    rig_propose(r, id, proposal);
}

TEST(a_hand_over_needs_a_trusted_member_of_the_isr_and_no_poll) {
    rig *r = rig_new(4, 4, NULL);
    controller_partition_id id = rig_partition_new(r, "t", 4, NULL);
    set_state(r, id, A | B | C, 0, 0);
    rig_start(r, 3, false);
    hand_over(r, id, 3);
    hand_over(r, id, 4);
    assert_int_equal(rig_partition(r, id)->leader, 1);
    hand_over(r, id, 2);
    const meta_partition *p = rig_partition(r, id);
    assert_true(p->leader == 2 && p->leader_epoch == 1 && p->isr == (A | B | C));
    assert_int_equal(r->journal.counters.hand_overs, 1);
    rig_free(r);
}

static void count_request(controller *c TM_UNUSED, controller_partition_id id TM_UNUSED,
                          const meta_partition *partition TM_UNUSED, const void *count) {
    ++*(int *)count;
}

static int requests_within(rig *r, int64_t span_ms) {
    int count = 0;
    for (int64_t spent_ms = 0; spent_ms < span_ms; spent_ms += 10) {
        rig_run(r, 10);
        controller_due_hand_overs(r->c, count_request, &count);
    }
    return count;
}

TEST(the_leader_is_asked_to_give_way_until_it_does_unless_that_is_off) {
    for (int enabled = 0; enabled <= 1; enabled++) {
        rig *r = rig_new(3, 3, enabled ? NULL : "auto.leader.rebalance.enable=false");
        controller_partition_id id = rig_partition_new(r, "t", 3, NULL);
        hand_over(r, id, 2);
        assert_int_equal(requests_within(r, 6300), enabled ? 3 : 0);
        hand_over(r, id, 1);
        assert_int_equal(requests_within(r, 10000), 0);
        rig_free(r);
    }
}

static controller_call *elect(rig *r, int8_t type, const char *topic, int32_t partition) {
    wire_elect_leaders_request_topic named = {tm_str_of(topic), &partition, 1};
    return rig_call(r, &wire_elect_leaders_api,
                    &(wire_elect_leaders_request){type, &named, topic != NULL ? 1 : -1});
}

static int16_t outcome_of(rig *r, controller_call *call) {
    wire_elect_leaders_response *response = rig_finish(r, &wire_elect_leaders_api, call);
    assert_int_equal(response->replica_election_results[0].partition_result_count, 1);
    return response->replica_election_results[0].partition_result[0].error_code;
}

TEST(elect_leaders_succeeds_once_the_preferred_replica_leads) {
    rig *r = rig_new(3, 3, "auto.leader.rebalance.enable=false");
    controller_partition_id id = rig_partition_new(r, "t", 3, NULL);
    assert_int_equal(outcome_of(r, elect(r, 0, "t", 0)), WIRE_ELECTION_NOT_NEEDED);
    assert_int_equal(outcome_of(r, elect(r, 1, "t", 0)), WIRE_ELECTION_NOT_NEEDED);
    assert_int_equal(outcome_of(r, elect(r, 2, "t", 0)), WIRE_INVALID_REQUEST);
    assert_int_equal(outcome_of(r, elect(r, 0, "t", 1)), WIRE_UNKNOWN_TOPIC_OR_PARTITION);
    assert_int_equal(outcome_of(r, elect(r, 0, "u", 0)), WIRE_UNKNOWN_TOPIC_OR_PARTITION);
    hand_over(r, id, 2);
    assert_int_equal(outcome_of(r, elect(r, 0, "t", 0)), WIRE_REQUEST_TIMED_OUT);
    controller_call *everything = elect(r, 0, NULL, 0);
    assert_null(rig_try(r, &wire_elect_leaders_api, everything));
    assert_int_equal(requests_within(r, 10), 1);
    hand_over(r, id, 1);
    assert_int_equal(outcome_of(r, everything), WIRE_NONE);
    hand_over(r, id, 2);
    rig_kill(r, 1);
    assert_int_equal(outcome_of(r, elect(r, 0, "t", 0)), WIRE_PREFERRED_LEADER_NOT_AVAILABLE);
    rig_free(r);
}

TEST(a_damaged_log_wins_only_by_an_operators_order) {
    rig *r = rig_new(1, 1, NULL);
    controller_partition_id id = rig_partition_new(r, "t", 1, NULL);
    rig_kill(r, 1);
    assert_int_equal(outcome_of(r, elect(r, 1, "t", 0)), WIRE_ELIGIBLE_LEADERS_NOT_AVAILABLE);
    rig_start(r, 1, false);
    controller_take_answer(r->c, id, 1, 1,
                           (controller_answer){rig_broker(r, 1)->epoch, {0, 3}, true});
    rig_run(r, 5000);
    assert_int_equal(rig_partition(r, id)->leader, META_NO_BROKER);
    assert_true(rig_logged(r, "the longest log is damaged"));
    assert_int_equal(outcome_of(r, elect(r, 1, "t", 0)), WIRE_NONE);
    assert_int_equal(rig_partition(r, id)->leader, 1);
    assert_int_equal(r->journal.counters.unclean_elections, 1);
    rig_free(r);
}

TEST(ten_thousand_partitions_fail_over_in_two_commits) {
    rig *r = rig_new(3, 3, NULL);
    tm_uuid topic = rig_create(r, (wire_create_topics_request_topic){{"t", 1}, 10000, 3}).topic_id;
    int64_t index = r->committed->index;
    rig_kill(r, 1);
    for (int32_t at = 0; at < 10000; at++) {
        for (int32_t broker = 2; broker <= 3; broker++) {
            controller_take_answer(r->c, (controller_partition_id){topic, at}, 1, broker,
                                   (controller_answer){rig_broker(r, broker)->epoch});
        }
    }
    rig_decide(r);
    assert_int_equal(r->committed->index, index + 2);
    int32_t led[4] = {0};
    for (int32_t at = 0; at < 10000; at++) {
        int32_t leader = rig_partition(r, (controller_partition_id){topic, at})->leader;
        assert_in_range(leader, 2, 3);
        led[leader]++;
    }
    assert_in_range(led[2], 4998, 5002);
    rig_free(r);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_start_that_names_the_last_epoch_is_clean),
        cmocka_unit_test(a_repeated_registration_changes_nothing_and_a_new_one_ends_leadership),
        cmocka_unit_test(a_second_process_gets_a_node_id_only_when_the_first_is_gone),
        cmocka_unit_test(a_broker_is_unfenced_only_when_it_has_applied_its_fencing),
        cmocka_unit_test(a_closed_link_fences_only_with_a_refused_connection),
        cmocka_unit_test(a_pause_of_the_controller_is_nobodys_silence),
        cmocka_unit_test(false_alarms_double_the_timeout_until_a_steady_minute),
        cmocka_unit_test(a_session_timeout_is_honoured_on_the_controller_or_the_broker),
        cmocka_unit_test(a_new_controller_counts_only_the_old_ones_earlier_silence),
        cmocka_unit_test(fencing_opens_elections_and_removes_nobody),
        cmocka_unit_test(an_election_waits_50_ms_for_another_running_witness),
        cmocka_unit_test(acks_n_needs_more_answers_and_the_newer_epoch_beats_the_longer_log),
        cmocka_unit_test(an_answer_lapses_with_its_leader_epoch_broker_epoch_or_fencing),
        cmocka_unit_test(neither_a_suspect_nor_an_outsider_wins_while_a_witness_is_away),
        cmocka_unit_test(after_every_broker_crashes_the_longest_log_of_all_wins),
        cmocka_unit_test(only_an_available_topic_elects_an_outsider_and_only_after_a_second),
        cmocka_unit_test(a_stopped_leader_is_awaited_even_by_a_new_controller),
        cmocka_unit_test(a_proposal_counts_only_from_the_leader_and_on_the_present_state),
        cmocka_unit_test(a_refused_member_or_successor_raises_the_partition_epoch),
        cmocka_unit_test(an_impossible_proposal_is_refused),
        cmocka_unit_test(a_hand_over_needs_a_trusted_member_of_the_isr_and_no_poll),
        cmocka_unit_test(the_leader_is_asked_to_give_way_until_it_does_unless_that_is_off),
        cmocka_unit_test(elect_leaders_succeeds_once_the_preferred_replica_leads),
        cmocka_unit_test(a_damaged_log_wins_only_by_an_operators_order),
        cmocka_unit_test(ten_thousand_partitions_fail_over_in_two_commits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
