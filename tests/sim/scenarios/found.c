/* Histories that seeds have found a bug with, cut down to their essence. */
#include "node/partition_role.h"
#include "node/partition_state.h"
#include "sim/check/ledger.h"
#include "sim/scenarios/stage.h"

static tm_fs *files_of(int id) {
    return memory_fs_interface(sim_machine_disk(id));
}

static void lose_first_segment(int64_t deleted_end) {
    STAGE(.topic_setting = "segment.bytes=1024");
    commit(30);
    EXPECT(delete_records(deleted_end) == WIRE_NONE);
    for (int id = A; id <= C; id++) kill_node(id);
    write_back(A);
    tm_error err;
    EXPECT(tm_fs_remove(files_of(A), "/data/t-0/00000000000000000000.log", &err) == TM_OK);
    write_back(A);
    sim_machine_crash(A, SIM_POWER_CUT);
    settle();
    EXPECT(leader() == B && log_start(A) == deleted_end && leo(A) == 30);
}

/* A log that lacks its first segment must not pass for one whose old records were deleted, */
static void lost_first_segment(void) {
    lose_first_segment(0);
}

/* even if some of them were. */
static void lost_segment_after_deletion(void) {
    lose_first_segment(2);
}

static void restart_without_a_word(int id) {
    sim_machine_crash(id, SIM_POWER_CUT);
    sim_machine_start(id);
}

/* The second process dies while it waits to register, and then registers ahead of the third. */
static void restart_twice(void) {
    STAGE(.default_timeouts = true);
    sim_run_for(SIM_SECOND);
    restart_without_a_word(C);
    sim_run_for(100LL * SIM_MS);
    restart_without_a_word(C);
    UNTIL(sim_machine_is_ready(C));
}

/* The second batch must not be taken for the first of a producer that the partition has forgotten.
 */
static void first_batch_times_out(void) {
    STAGE(.default_timeouts = true);
    sim_host_pause(A, true);
    sim_host_pause(controller_node(), true);
    sim_run_for(SIM_SECOND);
    sim_host_pause(A, false); /* It holds writes until it has current metadata (R37). */
    sim_write writes[] = {{sim_ledger_new_ticket(), 1, ALL, 7, 0, 100},
                          {sim_ledger_new_ticket(), 1, ALL, 7, 1, 5000}};
    attempt *sent[TM_COUNT(writes)];
    send_in_order(A, writes, TM_COUNT(writes), sent);
    EXPECT(outcome(sent[0]) == WIRE_REQUEST_TIMED_OUT);
    sim_host_pause(controller_node(), false);
    EXPECT(outcome(sent[1]) == WIRE_NOT_LEADER_OR_FOLLOWER && leo(A) == 0);
    send_in_order(A, writes, TM_COUNT(writes), sent);
    EXPECT(outcome(sent[0]) == WIRE_NONE && outcome(sent[1]) == WIRE_NONE && sent[1]->offset == 1);
}

/* C starts over where an empty epoch begins. When that epoch is given up, C must still know where
 * it stands, or it would be a trusted witness with no log. */
static void start_over_in_an_empty_epoch(void) {
    STAGE(0);
    commit(3);
    stop_node(C);
    commit(2);
    hold(B);
    EXPECT(delete_records(5) == WIRE_REQUEST_TIMED_OUT);
    mute(B);
    fence(A);
    restore(A);
    UNTIL(leads(A));
    start_node(C);
    UNTIL(isr_is("ABC"));
    unmute(B);
    mute(C);
    kill_node(A);
    UNTIL(leads(B));
    release(B);
    unmute(C);
    UNTIL(partition()->replicas[C].end.epoch == partition()->state.leader_epoch);
    EXPECT(leo(C) == 5);
}

/* Whoever made the data directory may not have lived to make its name durable. */
static void unsynced_data_directory(void) {
    STAGE(.flush_before_ack = true);
    lose_data(C, SIM_WIPE);
    tm_error err;
    EXPECT(tm_fs_make_directory(files_of(C), "/data", &err) == TM_OK);
    settle();
    commit(1);
    lose_data(C, SIM_TOTAL_LOSS);
    hold(C);
    start_node(C);
    EXPECT(leo(C) == 1);
}

/* A follower repeats its fetch after it reconnects, and drops the second reply with its newer HW.
 */
static void repeated_fetch(void) {
    STAGE(.broker_setting = "replica.lag.time.max.ms=300");
    hold(C);
    append(1);
    UNTIL(hw(A) == 1);
    NODE_EACH_PARTITION (p, server_core_node(sim_machine_core(C)))
        partition_repeat_to_leader(p, p->fetch.watcher);
    sim_run_for(50LL * SIM_MS);
    release(C);
    UNTIL(hw(C) == 1);
}

const sim_scenario sim_found_scenarios[] = {
    {"F1", "lost-first-segment", lost_first_segment},
    {"F2", "restart-twice", restart_twice},
    {"F3", "first-batch-times-out", first_batch_times_out},
    {"F4", "lost-segment-after-deletion", lost_segment_after_deletion},
    {"F5", "start-over-in-an-empty-epoch", start_over_in_an_empty_epoch},
    {"F6", "unsynced-data-directory", unsynced_data_directory},
    {"F7", "repeated-fetch", repeated_fetch},
    {0},
};
