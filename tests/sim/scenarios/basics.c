/* T1 to T11: the worked examples with which ISR and HW are usually taught. */
#include "sim/scenarios/stage.h"

static void hw_follows_slowest(void) {
    STAGE(0);
    commit(3);
    hold(B);
    hold(C);
    append(2);
    copy_until(B, 5);
    copy_until(C, 4);
    UNTIL(hw(A) == 4);
    STAYS(200, hw(A) == 4);
    EXPECT(readable() == 4);
    release(C);
    UNTIL(hw(A) == 5);
    EXPECT(readable() == 5);
}

static void set_7_1_5(void) {
    STAGE(0);
    commit(1);
    hold(B);
    hold(C);
    append(6);
    copy_until(C, 5);
    EXPECT(leo(A) == 7 && leo(B) == 1);
}

static void hw_7_1_5(void) {
    set_7_1_5();
    STAYS(200, hw(A) == 1);
    EXPECT(readable() == 1);
}

static void all_means_all(void) {
    STAGE(0);
    hold(C);
    const attempt *x = produce(A, ALL);
    UNTIL(leo(B) == 1);
    STAYS(500, !x->answered);
    release(C);
    EXPECT(outcome(x) == WIRE_NONE && leo(C) == 1);
}

static void two_in_sync(void) {
    STAGE(0);
    kill_node(C);
    UNTIL(isr_is("AB"));
    hold(B);
    const attempt *x = produce(A, ALL);
    STAYS(500, !x->answered);
    release(B);
    EXPECT(outcome(x) == WIRE_NONE && leo(B) == 1);
}

static void one_in_sync_as(bool available_first) {
    STAGE(.available_first = available_first);
    commit(3);
    kill_node(C);
    kill_node(B);
    UNTIL(isr_is("A") && has_current_metadata(A));
    EXPECT(outcome(produce(A, ALL)) == WIRE_NOT_ENOUGH_REPLICAS);
    const attempt *x = produce(A, 1);
    EXPECT(outcome(x) == WIRE_NONE && x->offset == 3);
    const attempt *y = produce(A, 0);
    UNTIL(ticket_at(A, 4) == y->write.ticket);
    STAYS(500, hw(A) == (available_first ? 5 : 3));
    EXPECT(readable() == hw(A));
    start_node(B);
    UNTIL(isr_is("AB") && hw(A) == 5);
}

static void one_in_sync(void) {
    one_in_sync_as(false);
    one_in_sync_as(true);
}

static void acks_n(void) {
    STAGE(0);
    use_acks_2();
    commit(2);
    hold(C);
    const attempt *x = produce(A, 2);
    EXPECT(outcome(x) == WIRE_NONE && x->offset == 3 && hw(A) == 3);
    release(C);
    UNTIL(hw(A) == 4);
}

static void lagging_follower(void) {
    STAGE(.default_timeouts = true);
    sim_network_set_path(A, B, (sim_path){.slow_us = 100LL * SIM_MS});
    int64_t began_us = sim.now_us;
    append(120);
    STAYS(9900 - (sim.now_us - began_us) / SIM_MS, isr_is("ABC"));
    EXPECT(leo(B) > 90 && leo(B) < 120);
    WITHIN(200, isr_is("AC"));
    UNTIL(isr_is("ABC"));
    EXPECT(leo(B) == 120);
}

static void follower_failure(void) {
    STAGE(0);
    commit(3);
    sim_run_for(7LL * SIM_SECOND); /* The HW is saved. */
    hold(B);
    append(1);
    UNTIL(leo(C) == 4);
    kill_node(C);
    release(B);
    append(2);
    UNTIL(isr_is("AB") && hw(A) == 6);
    hold(C);
    start_node(C);
    EXPECT(leo(C) == 4 && hw(C) == 3);
    release(C);
    UNTIL(isr_is("ABC"));
    EXPECT(leo(C) == 6 && sim.totals.moments[SIM_CUT] == 0);
}

static void leader_failure(void) {
    set_7_1_5();
    kill_node(A);
    UNTIL(leads(C));
    EXPECT(leo(C) == 5);
    release(B);
    release(C);
    UNTIL(leo(B) == 5 && hw(C) == 5);
    hold(A);
    start_node(A);
    EXPECT(leo(A) == 7);
    settle();
    EXPECT(leo(A) == 5);
}

static void leader_failure_short(void) {
    set_7_1_5();
    mute(C);
    kill_node(A);
    UNTIL(leads(B));
    EXPECT(leo(B) == 1 && leo(C) == 5);
    settle();
    EXPECT(leo(A) == 1 && leo(C) == 1);
}

static void lose_the_only_replica_in_sync(bool available_first) {
    STAGE(.min_insync = 1, .available_first = available_first);
    commit(2);
    stop_node(C);
    commit(1);
    stop_node(B);
    commit(2);
    EXPECT(isr_is("A") && hw(A) == 5);
    kill_node(A);
    start_node(B);
    start_node(C);
}

static void cp_or_ap(void) {
    lose_the_only_replica_in_sync(false);
    STAYS(5000, leader() == NOBODY);
    EXPECT(metadata_error(B) == WIRE_LEADER_NOT_AVAILABLE);
    settle();
    EXPECT(leads(A) && leo(B) == 5);

    lose_the_only_replica_in_sync(true);
    STAYS(800, leader() == NOBODY);
    WITHIN(300, leads(B));
    settle();
    EXPECT(leo(A) == 3 && partition()->losses == 1);
}

const sim_scenario sim_basic_scenarios[] = {
    {"T1", "hw-follows-slowest", hw_follows_slowest},
    {"T2", "hw-7-1-5", hw_7_1_5},
    {"T3", "all-means-all", all_means_all},
    {"T4", "two-in-sync", two_in_sync},
    {"T5", "one-in-sync", one_in_sync},
    {"T6", "acks-n", acks_n},
    {"T7", "lagging-follower", lagging_follower},
    {"T8", "follower-failure", follower_failure},
    {"T9", "leader-failure", leader_failure},
    {"T10", "leader-failure-short", leader_failure_short},
    {"T11", "cp-or-ap", cp_or_ap},
    {0},
};
