/* Reassignment (R32). D is a fourth broker, with no replica at first. */
#include "sim/scenarios/stage.h"
#include "sim/world/quorum_model.h"

static bool has_ended_on(const char *brokers) {
    const meta_partition *state = &partition()->state;
    for (int slot = 0; slot < state->replica_count; slot++) {
        if (state->replicas[slot].broker != brokers[slot] - 'A') return false;
    }
    return brokers[state->replica_count] == '\0' && !meta_partition_is_moving(state);
}

static bool has_deleted_its_log(int id) {
    return partition()->replicas[id].end.epoch < 0;
}

static void old_replica_waits(void) {
    STAGE(.spare_brokers = 1);
    commit(3);
    hold(D);
    EXPECT(reassign("ABD") == WIRE_NONE);
    STAYS(2000, isr_is("ABC"));
    commit(1);
    release(D);
    UNTIL(has_ended_on("ABD") && has_deleted_its_log(C));
    EXPECT(isr_is("ABD") && leo(D) == 4);
}

static void cancel(void) {
    STAGE(.spare_brokers = 1);
    commit(3);
    hold(D);
    EXPECT(reassign("DBC") == WIRE_NONE);
    copy_until(D, 1);
    EXPECT(reassign(NULL) == WIRE_NONE);
    UNTIL(has_ended_on("ABC") && has_deleted_its_log(D));
    EXPECT(leads(A) && isr_is("ABC") && reassign(NULL) == WIRE_NO_REASSIGNMENT_IN_PROGRESS);
}

/* D alone shares an acknowledged record with the leader, so it must stay until others have it. */
static void cancel_under_ack(void) {
    STAGE(.spare_brokers = 2);
    use_acks_2();
    hold(E);
    EXPECT(reassign("ADE") == WIRE_NONE);
    UNTIL(isr_is("ABCD") && has_current_metadata(A));
    hold(B);
    hold(C);
    const attempt *x = produce(A, 2);
    EXPECT(outcome(x) == WIRE_NONE && reassign(NULL) == WIRE_NONE);
    STAYS(1000, isr_is("ABCD"));
    lose_data(A, SIM_WIPE);
    UNTIL(leads(D));
    settle();
    EXPECT(has_ended_on("ABC") && ticket_at(A, x->offset) == x->write.ticket);
}

static void move_outlives_leader_and_controller(void) {
    STAGE(.spare_brokers = 1, .combined = true, .default_timeouts = true);
    commit(3);
    hold(D);
    EXPECT(reassign("DBC") == WIRE_NONE);
    sim_quorum_elect(A);
    UNTIL(controller_node() == A);
    kill_node(A);
    UNTIL(leads(B) || leads(C));
    release(D);
    UNTIL(has_ended_on("DBC"));
    settle();
    EXPECT(has_deleted_its_log(A) && readable() == 3);
}

/* What C reported before it deleted its log must not count when it returns. */
static void away_and_back(void) {
    STAGE(0);
    commit(3);
    EXPECT(reassign("AB") == WIRE_NONE);
    UNTIL(has_ended_on("AB") && has_deleted_its_log(C));
    hold(C);
    int32_t epoch = partition()->state.leader_epoch;
    EXPECT(reassign("ABC") == WIRE_NONE && partition()->state.leader_epoch > epoch);
    STAYS(1000, isr_is("AB"));
    release(C);
    UNTIL(has_ended_on("ABC"));
    EXPECT(leo(C) == 3);
}

/* A power cut must not bring the old copy back beside the new one, which would keep C from
 * starting. */
static void back_in_another_directory(void) {
    static const sim_topic_plan other = {"other", 1, 3, .in_broker_order = true};
    STAGE(.broker_setting = "log.dirs=/one,/two", .topic_setting = "flush.ms=0");
    commit(3);
    EXPECT(reassign("AB") == WIRE_NONE);
    UNTIL(has_deleted_its_log(C));
    sim_send_create_topic(sim_client_new(), (sim_call){A, .reply = sim_ignore_reply}, &other);
    UNTIL(sim_clients_unanswered() == 0);
    EXPECT(reassign("ABC") == WIRE_NONE);
    UNTIL(has_ended_on("ABC"));
    lose_data(C, SIM_TOTAL_LOSS);
    start_node(C);
}

const sim_scenario sim_move_scenarios[] = {
    {"M1", "old-replica-waits", old_replica_waits},
    {"M2", "cancel", cancel},
    {"M3", "cancel-under-ack", cancel_under_ack},
    {"M4", "move-outlives-leader-and-controller", move_outlives_leader_and_controller},
    {"M5", "away-and-back", away_and_back},
    {"M6", "back-in-another-directory", back_in_another_directory},
    {0},
};
