/* When a leader may acknowledge a write or show a record. */
#include "sim/check/ledger.h"
#include "sim/scenarios/stage.h"

static void deposed_leader(void) {
    STAGE(0);
    use_acks_2();
    fence(A);
    /* C answers the poll, and hears no more. */
    UNTIL(has_current_metadata(C));
    sim_network_cut(controller_node(), C, SIM_CONTROL);
    UNTIL(leads(B));
    const attempt *x = produce(A, 2), *y = produce(A, 1);
    EXPECT(outcome(y) == WIRE_NONE);
    EXPECT(outcome(x) == WIRE_REQUEST_TIMED_OUT);
    x = produce(A, 2);
    UNTIL(leo(A) == 4);
    restore(A);
    EXPECT(outcome(x) == WIRE_NOT_LEADER_OR_FOLLOWER);
    settle();
    EXPECT(leo(A) == 1);
}

/* C is outside the ISR and held, and the leader knows that it is running. */
static void bring_c_to_the_door(void) {
    stop_node(C);
    hold(C);
    start_node(C);
    UNTIL(has_current_metadata(A));
    EXPECT(isr_is("AB"));
}

static void osr_cannot_vote(void) {
    for (int admitted = 0; admitted <= 1; admitted++) {
        STAGE(0);
        use_acks_2();
        bring_c_to_the_door();
        mute(A);
        release(C);
        hold(B);
        const attempt *x = produce(A, 2);
        UNTIL(leo(C) == 2);
        STAYS(500, !x->answered);
        admitted ? unmute(A) : release(B);
        EXPECT(outcome(x) == WIRE_NONE);
        EXPECT(admitted ? isr_is("ABC") && leo(B) == 1 : isr_is("AB") && leo(B) == 2);
    }
}

static void first_acks_2(void) {
    for (int committed = 0; committed <= 1; committed++) {
        STAGE(0);
        hold(C);
        mute(A);
        const attempt *x = produce(A, 2);
        UNTIL(leo(B) == 1);
        STAYS(500, !x->answered);
        committed ? unmute(A) : release(C);
        EXPECT(outcome(x) == WIRE_NONE);
        EXPECT(partition()->state.quorum == (committed ? 2 : META_QUORUM_NONE) &&
               leo(C) == !committed);
    }
}

static void n_too_large(void) {
    STAGE(0);
    EXPECT(outcome(produce(A, 4)) == WIRE_INVALID_REQUIRED_ACKS);
    hold(C);
    const attempt *waiting = produce(A, 3);
    UNTIL(leo(B) == 1);
    kill_node(C);
    EXPECT(outcome(waiting) == WIRE_NOT_ENOUGH_REPLICAS_AFTER_APPEND);
    UNTIL(isr_is("AB"));
    EXPECT(outcome(produce(A, 3)) == WIRE_NOT_ENOUGH_REPLICAS && leo(A) == 1);
}

static void pending_expand(void) {
    STAGE(0);
    commit(1);
    bring_c_to_the_door();
    sim_network_cut(controller_node(), A, SIM_CONTROL);
    release(C);
    UNTIL(isr_is("ABC"));
    hold(C);
    sim_network_reset(A, C, SIM_RECORDS); /* A no longer wants C, but may have got it. */
    const attempt *x = produce(A, ALL);
    UNTIL(leo(B) == 2);
    STAYS(3000, hw(A) == 1 && !x->answered);
    unmute(A);
    release(C);
    EXPECT(outcome(x) == WIRE_NONE && leo(C) == 2);
}

static void stale_expand(void) {
    STAGE(0);
    commit(1);
    bring_c_to_the_door();
    mute(A);
    int32_t partition_epoch = partition()->state.partition_epoch;
    release(C);
    UNTIL(partition()->replicas[A].proposed_epoch == partition_epoch);
    hold(C);
    lose_data(C, SIM_WIPE);
    start_node(C);
    unmute(A);
    UNTIL(partition()->state.partition_epoch > partition_epoch);
    EXPECT(isr_is("AB") && leo(C) == 0);
    commit(1);
}

static void retry_after_failover(void) {
    STAGE(0);
    commit(2);
    hold(C);
    const attempt *x = produce_idempotent(A, ALL);
    UNTIL(leo(B) == 3);
    const attempt *early = retry(A, x);
    STAYS(500, !early->answered);
    kill_node(A);
    EXPECT(outcome(x) == WIRE_NETWORK_EXCEPTION);
    UNTIL(leads(B));
    const attempt *again = retry(B, x);
    STAYS(500, !again->answered);
    release(C);
    EXPECT(outcome(again) == WIRE_NONE && again->offset == 2 && leo(B) == 3);
}

static void offsets_never_fall(void) {
    STAGE(0);
    commit(3);
    UNTIL(hw(B) == 3);
    hold(B);
    hold(C);
    const attempt *x = send_write(A, (sim_write){sim_ledger_new_ticket(), 2, ALL, -1, 0, 5000});
    copy_until(B, 5);
    copy_until(C, 5);
    int64_t latest = 0;
    EXPECT(outcome(x) == WIRE_NONE && latest_offset(&latest) == WIRE_NONE && latest == 5);
    kill_node(A);
    UNTIL(leads(B));
    EXPECT(hw(B) == 3 && latest_offset(&latest) == WIRE_OFFSET_NOT_AVAILABLE);
    release(B);
    release(C);
    UNTIL(hw(B) == 5);
    EXPECT(latest_offset(&latest) == WIRE_NONE && latest == 5);
}

const sim_scenario sim_promise_scenarios[] = {
    {"S9", "deposed-leader", deposed_leader},
    {"S10", "osr-cannot-vote", osr_cannot_vote},
    {"S11", "first-acks-2", first_acks_2},
    {"S12", "n-too-large", n_too_large},
    {"S16", "pending-expand", pending_expand},
    {"S17", "stale-expand", stale_expand},
    {"S18", "retry-after-failover", retry_after_failover},
    {"S19", "offsets-never-fall", offsets_never_fall},
    {0},
};
