/* Retention, DeleteRecords and compaction, with followers that are slow or away. */
#include "sim/scenarios/stage.h"

#define PROMPT_CLEANER "log.retention.check.interval.ms=100 log.cleaner.backoff.ms=100"

static void retention_stops_at_hw(void) {
    STAGE(.broker_setting = PROMPT_CLEANER,
          .topic_setting = "segment.bytes=1024 retention.ms=1000");
    commit(20);
    hold(C);
    append(20);
    UNTIL(log_start(A) > 0);
    STAYS(3000, log_start(A) <= 20);
    release(C);
    UNTIL(log_start(A) == 40 && log_start(B) == 40 && log_start(C) == 40);
}

static void behind_the_log_start(void) {
    STAGE(.broker_setting = PROMPT_CLEANER,
          .topic_setting = "segment.bytes=1024 retention.bytes=1000");
    commit(2);
    stop_node(C);
    commit(40);
    UNTIL(log_start(A) > 2);
    settle();
    EXPECT(sim.totals.moments[SIM_STARTED_OVER] == 1 && log_start(C) == log_start(A) &&
           leo(C) == 42);
}

static void deletion_outlives_its_leader(void) {
    STAGE(0);
    commit(5);
    hold(C);
    append(1);
    EXPECT(delete_records(6) == WIRE_OFFSET_OUT_OF_RANGE);
    EXPECT(delete_records(3) == WIRE_REQUEST_TIMED_OUT);
    release(C);
    EXPECT(delete_records(3) == WIRE_NONE);
    lose_data(A, SIM_WIPE);
    settle();
    EXPECT(log_start(A) == 3 && log_start(B) == 3 && log_start(C) == 3);
}

/* A replica that has only ever seen the compacted log still knows the retry. */
static void copy_a_compacted_log(void) {
    STAGE(.broker_setting = PROMPT_CLEANER,
          .topic_setting = "segment.bytes=1024 cleanup.policy=compact");
    const attempt *x = produce_idempotent(A, ALL);
    EXPECT(outcome(x) == WIRE_NONE);
    lose_data(A, SIM_WIPE);
    UNTIL(leads(B));
    commit(60);
    UNTIL(partition()->replicas[B].bytes < 3000);
    settle();
    elect_preferred();
    UNTIL(leads(A));
    const attempt *again = retry(A, x);
    EXPECT(outcome(again) == WIRE_NONE && again->offset == 0 && readable() > 0 && leo(A) == 61);
}

const sim_scenario sim_cleaning_scenarios[] = {
    {"L1", "retention-stops-at-hw", retention_stops_at_hw},
    {"L2", "behind-the-log-start", behind_the_log_start},
    {"L3", "deletion-outlives-its-leader", deletion_outlives_its_leader},
    {"L4", "copy-a-compacted-log", copy_a_compacted_log},
    {0},
};
