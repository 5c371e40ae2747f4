/* Why logs are cut by epoch and never to the HW (R4). */
#include "sim/scenarios/stage.h"

static void hw_cut_loses(void) {
    STAGE(.replicas = 2);
    commit(1);
    UNTIL(hw(B) == 1);
    const attempt *x = produce(A, ALL);
    copy_until(B, 2);
    EXPECT(outcome(x) == WIRE_NONE && hw(B) == 1);
    stop_node(B);
    start_node(B);
    EXPECT(hw(B) == 1);
    kill_node(A);
    UNTIL(leads(B));
    EXPECT(ticket_at(B, 1) == x->write.ticket);
}

static void hw_cut_diverges(void) {
    STAGE(.replicas = 2, .min_insync = 1, .available_first = true);
    commit(1);
    write_back(B);
    commit(1);
    sim_run_for(7LL * SIM_SECOND); /* A saves its HW of 2. */
    kill_node(A);
    lose_data(B, SIM_TOTAL_LOSS);
    start_node(B);
    UNTIL(leads(B));
    const attempt *y = produce(B, 1);
    EXPECT(outcome(y) == WIRE_NONE && y->offset == 1);
    hold(A);
    start_node(A);
    EXPECT(leo(A) == 2 && hw(A) == 2);
    copy_until(A, 1);
    settle();
    EXPECT(ticket_at(A, 1) == y->write.ticket);
}

static void replace_leader(int dying, int returning) {
    UNTIL(partition()->state.isr == meta_slot_bit(dying));
    kill_node(dying);
    start_node(returning);
    UNTIL(leads(returning));
}

static void two_step_cut(void) {
    STAGE(.replicas = 2, .min_insync = 1, .available_first = true);
    commit(1);
    hold(B);
    append(1);
    kill_node(A);
    UNTIL(leads(B));
    append(2);
    replace_leader(B, A);
    append(1);
    replace_leader(A, B);
    append(1);
    release(B);
    hold(A);
    start_node(A);
    EXPECT(sim_same_end(partition()->replicas[A].end, (meta_log_end){4, 3}));
    EXPECT(sim_same_end(partition()->replicas[B].end, (meta_log_end){6, 4}));
    copy_until(A, 2);
    copy_until(A, 1);
    settle();
    EXPECT(leo(A) == 4);
}

/* A batch that was cut is new again, and its retry must not be taken for a duplicate (R13). */
static void retry_after_a_cut(void) {
    STAGE(0);
    commit(1);
    hold(B);
    hold(C);
    const attempt *x = produce_idempotent(A, ALL);
    UNTIL(leo(A) == 2);
    fence(A);
    UNTIL(leads(B));
    settle();
    commit(1);
    elect_preferred();
    UNTIL(leads(A));
    const attempt *again = retry(A, x);
    EXPECT(outcome(again) == WIRE_NONE && again->offset == 2 && ticket_at(A, 2) == x->write.ticket);
}

const sim_scenario sim_truncation_scenarios[] = {
    {"S1", "hw-cut-loses", hw_cut_loses},
    {"S2", "hw-cut-diverges", hw_cut_diverges},
    {"S3", "two-step-cut", two_step_cut},
    {"S25", "retry-after-a-cut", retry_after_a_cut},
    {0},
};
