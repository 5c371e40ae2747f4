/* Hand-overs and failure detection, at the default timeouts. */
#include "sim/scenarios/stage.h"
#include "sim/world/quorum_model.h"

static void expect_load_kept(wire_error tolerated) {
    size_t count = 0, written = 0;
    attempt *const *writes = end_load(&count);
    settle();
    TM_EACH (a, writes, count) {
        EXPECT((*a)->error == WIRE_NONE || (*a)->error == tolerated);
        EXPECT((*a)->error != WIRE_NONE || ticket_at(B, (*a)->offset) == (*a)->write.ticket);
        written += (*a)->error == WIRE_NONE;
    }
    EXPECT(written > count / 2);
}

static void hand_over(void) {
    STAGE(.spare_brokers = 1, .default_timeouts = true,
          .broker_setting = "replica.fetch.max.bytes=100000");
    /* Followers are always a few records behind. */
    for (int from = A; from <= D; from++) {
        for (int to = A; to <= D; to++)
            sim_network_set_path(from, to, (sim_path){.slow_us = 2LL * SIM_MS});
    }
    begin_load(1, 500);
    sim_run_for(50LL * SIM_MS);
    stop_node(A);
    EXPECT(leads(B) || leads(C));
    start_node(A);
    UNTIL(isr_is("ABC"));
    elect_preferred();
    UNTIL(leads(A));
    EXPECT(reassign("DBC") == WIRE_NONE);
    UNTIL(leads(D) && isr_is("BCD"));
    sim_run_for(50LL * SIM_MS);
    expect_load_kept(WIRE_NOT_LEADER_OR_FOLLOWER);
    EXPECT(sim.totals.moments[SIM_HANDED_OVER] == 3 && sim.totals.moments[SIM_POLLED] == 0);
}

static void frozen_follower(void) {
    STAGE(.default_timeouts = true, .broker_setting = "replica.fetch.max.bytes=100000");
    begin_load(ALL, 10LL * SIM_MS);
    sim_run_for(250LL * SIM_MS);
    sim_host_pause(C, true);
    const attempt *x = produce(A, ALL);
    WITHIN(1000, x->answered);
    EXPECT(isr_is("AB"));
    sim_run_for(SIM_SECOND);
    sim_host_pause(C, false);
    UNTIL(isr_is("ABC"));
    expect_load_kept(WIRE_NONE);
}

static void make_a_the_controller(void) {
    STAGE(.combined = true, .default_timeouts = true);
    sim_quorum_elect(A);
    sim_run_for(SIM_SECOND);
    EXPECT(controller_node() == A && leads(A));
    commit(1);
}

static void frozen_leader_controller(void) {
    make_a_the_controller();
    int64_t frozen_us = sim.now_us;
    sim_host_pause(A, true);
    const attempt *queued[] = {produce(A, ALL), produce(A, 1)};
    UNTIL(leads(B) || leads(C));
    commit(1);
    EXPECT(sim.now_us - frozen_us < SIM_SECOND);
    sim_run_for(SIM_SECOND);
    sim_host_pause(A, false);
    TM_EACH (x, queued, TM_COUNT(queued)) EXPECT(outcome(*x) == WIRE_NOT_LEADER_OR_FOLLOWER);
}

static void starved_controller(void) {
    STAGE(.default_timeouts = true);
    commit(1);
    int32_t partition_epoch = partition()->state.partition_epoch;
    for (int id = 0; id < sim.plan->node_count; id++) sim_host_pause(id, true);
    sim_run_for(3LL * SIM_SECOND);
    /* The worst order: the judge wakes first. */
    for (int id = sim.plan->node_count - 1; id >= 0; id--) {
        sim_host_pause(id, false);
        STAYS(id > 0 ? 20 : 3000, !is_fenced(A) && !is_fenced(B) && !is_fenced(C));
    }
    EXPECT(partition()->state.partition_epoch == partition_epoch);
    commit(1);
}

static void no_majority(void) {
    make_a_the_controller();
    kill_node(B);
    kill_node(C);
    sim_run_for(1500LL * SIM_MS);
    EXPECT(outcome(produce(A, ALL)) == WIRE_NOT_ENOUGH_REPLICAS);
    append(1);
    STAYS(3000, hw(A) == 1 && isr_is("ABC"));
    settle();
    EXPECT(readable() == 2);
}

const sim_scenario sim_failover_scenarios[] = {
    {"S20", "hand-over", hand_over},
    {"S21", "frozen-follower", frozen_follower},
    {"S22", "frozen-leader-controller", frozen_leader_controller},
    {"S23", "starved-controller", starved_controller},
    {"S24", "no-majority", no_majority},
    {0},
};
