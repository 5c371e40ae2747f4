/* The simulated world: one clock, one source of chance, and an agenda of what happens next. A
 * process holds one world at a time, so its parts keep their state in their own files. */
#pragma once

#include <inttypes.h>

#include "base/loop.h"
#include "sim/world/plan.h"
#include "support/rng.h"

/* What is worth counting, and worth aiming a fault at. */
#define SIM_MOMENTS(X)                                                                             \
    X(ACKED, "writes acknowledged")                                                                \
    X(ACKED_EARLY, "acknowledged ahead of the HW")                                                 \
    X(ACKED_LATE, "promises by a deposed leader")                                                  \
    X(DEDUPLICATED, "retries deduplicated")                                                        \
    X(READ, "batches consumed")                                                                    \
    X(PROPOSED, "proposals")                                                                       \
    X(ISR_CHANGED, "ISR changes")                                                                  \
    X(POLLED, "polls")                                                                             \
    X(ELECTED, "normal elections")                                                                 \
    X(RECOVERED, "recovery elections")                                                             \
    X(ELECTED_UNCLEAN, "unclean elections")                                                        \
    X(HANDED_OVER, "hand-overs")                                                                   \
    X(LEADS, "epochs begun")                                                                       \
    X(CUT, "truncations")                                                                          \
    X(TAIL_LOST, "logs shortened by a crash")                                                      \
    X(PROMISE_LOST, "losses that the rules allow")                                                 \
    X(STARTED, "starts")                                                                           \
    X(STOPPED, "clean stops")                                                                      \
    X(DIED_WRITING, "crashes inside a disk operation")                                             \
    X(SYNC_FAILED, "exits after a failed sync")                                                    \
    X(NEW_CONTROLLER, "controller elections")                                                      \
    X(OUTCOME_UNKNOWN, "entries of unknown outcome")                                               \
    X(SNAPSHOT_RESTORED, "snapshots restored")                                                     \
    X(MINIMUM_CHANGED, "changes of min.insync.replicas")                                           \
    X(MOVE_BEGUN, "reassignments begun")                                                           \
    X(MOVE_FINISHED, "reassignments finished")                                                     \
    X(MOVE_CANCELLED, "reassignments cancelled")                                                   \
    X(START_MOVED, "log starts moved")                                                             \
    X(SEGMENTS_DELETED, "deletions of segments")                                                   \
    X(STARTED_OVER, "followers behind a log start")                                                \
    X(COMPACTED, "compactions")                                                                    \
    X(ASSIGNED, "assignments to members")                                                          \
    X(COMMITTED, "offsets committed")                                                              \
    X(TXN_COMMITTED, "transactions committed")                                                     \
    X(TXN_SKIPPED, "aborted records skipped")                                                      \
    X(TXN_FENCED, "producers fenced")                                                              \
    X(STALE_COMMIT, "commits refused to a former owner")                                           \
    X(FAULT, "faults")

#define SIM_MOMENT_CONSTANT(name, text) SIM_##name,
typedef enum { SIM_MOMENTS(SIM_MOMENT_CONSTANT) SIM_MOMENT_COUNT } sim_moment;
#undef SIM_MOMENT_CONSTANT

typedef enum { SIM_TRACE_OFF, SIM_TRACE_EVENTS, SIM_TRACE_FRAMES } sim_trace_level;

typedef struct {
    int64_t steps, elapsed_us;
    int64_t moments[SIM_MOMENT_COUNT];
    uint64_t digest; /* Of every step and frame: equal when a run has replayed exactly. */
} sim_totals;

typedef struct {
    const sim_plan *plan;
    int64_t now_us;
    rng chance;
    tm_loop agenda; /* Only its timers are used, and they count microseconds. */
    int acting;     /* The host whose code runs in this step, or SIM_NO_HOST. */
    bool calm;      /* Faults have stopped. */
    sim_totals totals;
    void (*on_moment)(sim_moment moment, int host);
    void (*on_step)(void);
} sim_world;

extern sim_world sim;
/* These two outlast a world. The label names the seed or scenario in a failure. */
extern sim_trace_level sim_tracing;
extern char sim_label[96];

void sim_begin(const sim_plan *plan); /* Borrows the plan. No node runs yet. */
void sim_end(void);

/* Does the next thing on the agenda and checks the invariants. False, with the clock at `end_us`,
 * if nothing is due by then. */
bool sim_step(int64_t end_us);
void sim_run_for(int64_t duration_us);

static inline void sim_at(tm_timer *timer, int64_t due_us) {
    tm_loop_schedule(&sim.agenda, timer, due_us);
}
static inline void sim_after(tm_timer *timer, int64_t delay_us) {
    sim_at(timer, sim.now_us + delay_us);
}
static inline void sim_cancel(tm_timer *timer) {
    sim_at(timer, TM_NEVER);
}
static inline void sim_digest(uint64_t value) {
    sim.totals.digest = (sim.totals.digest ^ value) * 0x100000001b3ULL;
}

static inline int64_t sim_range(int64_t low, int64_t high) {
    return rng_range(&sim.chance, low, high);
}
static inline bool sim_percent(int percent) {
    return rng_percent(&sim.chance, percent);
}
/* Each order of magnitude between the bounds is about as likely as any other. */
int64_t sim_spread(int64_t low, int64_t high);
/* Usually from half of `usual_us` to all of it; while faults last, now and then far longer. */
int64_t sim_delay(int64_t usual_us);

void sim_note(sim_moment moment, int host);
const char *sim_moment_text(sim_moment moment);

#define SIM_TRACE(host, ...) (sim_tracing != SIM_TRACE_OFF ? sim_trace(host, __VA_ARGS__) : (void)0)
void sim_trace(int host, const char *format, ...) TM_PRINTF(2, 3);

enum { SIM_EXIT_BROKEN_RULE = 3 };

/* Reports a broken rule, such as "I5", and ends the process. */
_Noreturn void sim_fail(const char *rule, const char *format, ...) TM_PRINTF(2, 3);
#define SIM_REQUIRE(condition, rule, ...) ((condition) ? (void)0 : sim_fail(rule, __VA_ARGS__))
