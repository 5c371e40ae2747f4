/* Who may win an election, and when it must wait. */
#include "sim/scenarios/stage.h"

/* Returns the ticket of a record at offset 1 that is acknowledged, and that this follower lacks. */
static int64_t acknowledge_without(int slow) {
    STAGE(0);
    use_acks_2();
    hold(slow);
    const attempt *x = produce(A, 2);
    EXPECT(outcome(x) == WIRE_NONE && x->offset == 1 && leo(slow) == 1);
    return x->write.ticket;
}

static void waits_for_a_leader(void) {
    UNTIL(leader() == NOBODY);
    STAYS(2000, leader() == NOBODY);
}

static void longest_wins(void) {
    int64_t x = acknowledge_without(B);
    mute(C);
    kill_node(A);
    waits_for_a_leader();
    unmute(C);
    UNTIL(leader() != NOBODY);
    EXPECT(leader() == C && ticket_at(C, 1) == x);
}

static void shrink_under_ack(void) {
    int64_t x = acknowledge_without(B);
    fence(C);
    STAYS(1000, isr_is("ABC"));
    kill_node(A);
    waits_for_a_leader();
    restore(C);
    UNTIL(leads(C));
    EXPECT(ticket_at(C, 1) == x);

    x = acknowledge_without(B);
    fence(C);
    release(B);
    UNTIL(isr_is("AB"));
    kill_node(A);
    UNTIL(leads(B));
    EXPECT(ticket_at(B, 1) == x);
}

static void second_failover(void) {
    int64_t x = acknowledge_without(B);
    sim_host_pause(A, true);
    hold(A);
    fence(A);
    UNTIL(leads(C));
    fence(C);
    waits_for_a_leader();
    EXPECT(isr_is("ABC"));
    sim_host_pause(A, false);
    restore(A);
    UNTIL(leads(A));
    EXPECT(ticket_at(A, 1) == x);
}

/* A writes one more record behind x, so that B can have x and still lack the marker. */
static void figure_8(void) {
    acknowledge_without(B);
    hold(A);
    hold(C);
    const attempt *x = produce_idempotent(A, 2);
    UNTIL(leo(A) == 3);
    append(1);
    fence(A);
    UNTIL(leads(C));
    append(1);
    restore(A);
    fence(C);
    UNTIL(leads(A));
    mute(A); /* So that C stays a witness. */

    const attempt *again = retry(A, x);
    sim_network_mend(B, A, SIM_RECORDS);
    copy_until(B, 3);
    EXPECT(ticket_at(B, 2) == x->write.ticket && partition()->replicas[B].end.epoch == 0);
    STAYS(500, !again->answered);
    release(B);
    EXPECT(outcome(again) == WIRE_NONE && again->offset == 2);

    fence(A);
    EXPECT(isr_is("ABC") && partition()->replicas[C].end.epoch == 2);
    restore(C);
    UNTIL(leads(B));
    settle();
    EXPECT(ticket_at(C, 2) == x->write.ticket);
}

static void longer_but_older(void) {
    STAGE(0);
    use_acks_2();
    commit(2);
    for (int id = A; id <= C; id++) hold(id);
    append(6);
    fence(A);
    UNTIL(leads(B));
    restore(A);
    UNTIL(has_current_metadata(B));
    release(B);
    release(C);
    for (int i = 0; i < 3; i++) EXPECT(outcome(produce(B, 2)) == WIRE_NONE);
    EXPECT(leo(A) == 9 && leo(C) == 6 && isr_is("ABC"));
    kill_node(B);
    UNTIL(leader() == A || leader() == C);
    EXPECT(leader() == C);
    copy_until(A, 3);
}

static void lost_page_cache(void) {
    int64_t x = acknowledge_without(C);
    fence(A);
    lose_data(B, SIM_TOTAL_LOSS);
    start_node(B);
    EXPECT(ticket_at(B, 1) != x);
    waits_for_a_leader();
    restore(A);
    UNTIL(leads(A));
    EXPECT(ticket_at(A, 1) == x);
}

static void last_one_standing(void) {
    STAGE(0);
    commit(3);
    write_back(A);
    stop_node(C);
    commit(2);
    stop_node(B);
    EXPECT(isr_is("A"));
    append(1);
    STAYS(200, hw(A) == 5);
    lose_data(A, SIM_TOTAL_LOSS);
    start_node(A);
    EXPECT(leo(A) == 3);
    waits_for_a_leader();
    EXPECT(elr_is("B"));
    start_node(B);
    UNTIL(leads(B));
    settle();
    EXPECT(leo(A) == 5 && readable() == 5);
}

static void kill_all_and_restart_two(bool flush_before_ack) {
    STAGE(.flush_before_ack = flush_before_ack);
    commit(3);
    hold(B);
    append(1);
    for (int id = A; id <= C; id++) kill_node(id);
    start_node(A);
    start_node(B);
}

static void kill_everything(void) {
    kill_all_and_restart_two(false);
    waits_for_a_leader();
    start_node(C);
    UNTIL(leads(A));
    settle();
    EXPECT(readable() == 4 && sim.totals.moments[SIM_RECOVERED] == 1);

    kill_all_and_restart_two(true);
    UNTIL(leads(A));
    EXPECT(leo(A) == 4 && sim.totals.moments[SIM_RECOVERED] == 0);
}

const sim_scenario sim_election_scenarios[] = {
    {"S4", "longest-wins", longest_wins},
    {"S5", "shrink-under-ack", shrink_under_ack},
    {"S6", "second-failover", second_failover},
    {"S7", "figure-8", figure_8},
    {"S8", "longer-but-older", longer_but_older},
    {"S13", "lost-page-cache", lost_page_cache},
    {"S14", "last-one-standing", last_one_standing},
    {"S15", "kill-everything", kill_everything},
    {0},
};
