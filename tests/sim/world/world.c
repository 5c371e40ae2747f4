#include "sim/world/world.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "base/logger.h"
#include "sim/check/check.h"
#include "sim/world/machine.h"
#include "sim/world/network.h"
#include "sim/world/quorum_model.h"

/* Far more than a cluster this small does in a second, unless some task never rests. */
enum { STEPS_PER_SECOND_MAX = 40000 };

sim_world sim;
sim_trace_level sim_tracing;
char sim_label[96];

static struct { int64_t second, steps_before; } pace;

static void trace_log_line(void *context TM_UNUSED, tm_log_level level TM_UNUSED,
                           const char *line) {
    sim_trace(sim.acting, "log: %s", line);
}

void sim_begin(const sim_plan *plan) {
    sim = (sim_world){.plan = plan, .chance = {~plan->seed}, .acting = SIM_NO_HOST};
    pace.second = pace.steps_before = 0;
    tm_loop_init(&sim.agenda, NULL);
    tm_log_set_sink(trace_log_line, NULL);
    tm_log_set_level(sim_tracing != SIM_TRACE_OFF ? TM_LEVEL_INFO : TM_LEVEL_OFF);
    if (sim_tracing != SIM_TRACE_OFF) sim_plan_trace(plan);
    sim_hosts_begin();
    sim_network_begin();
    sim_quorum_begin();
    sim_machines_begin();
    sim_check_begin();
}

void sim_end(void) {
    sim.totals.elapsed_us = sim.now_us;
    sim_machines_end();
    sim_quorum_end();
    sim_network_end();
    sim_check_end();
    TM_ASSERT(sim.agenda.timers.count == 0);
    tm_loop_destroy(&sim.agenda);
}

static void count_step(void) {
    sim.totals.steps++;
    sim_digest((uint64_t)(sim.now_us * SIM_HOSTS + sim.acting));
    if (sim.now_us / SIM_SECOND != pace.second) {
        pace.second = sim.now_us / SIM_SECOND;
        pace.steps_before = sim.totals.steps;
    }
    SIM_REQUIRE(sim.totals.steps - pace.steps_before < STEPS_PER_SECOND_MAX, "I10",
                "host %d is in a busy loop", sim.acting);
}

bool sim_step(int64_t end_us) {
    if (tm_loop_next_due_ms(&sim.agenda) > end_us) {
        sim.now_us = tm_max(sim.now_us, end_us);
        return false;
    }
    tm_timer *next = sim.agenda.timers.items[0];
    sim.now_us = tm_max(sim.now_us, next->due_ms);
    sim_cancel(next);
    next->run(next->context);
    if (sim.acting == SIM_NO_HOST) return true;

    count_step();
    if (sim.acting != SIM_CLIENT_HOST) {
        sim_check_node(sim.acting);
        sim_machine_after_step(sim.acting);
    }
    if (sim.on_step != NULL) sim.on_step();
    sim.acting = SIM_NO_HOST;
    return true;
}

void sim_run_for(int64_t duration_us) {
    int64_t end_us = sim.now_us + duration_us;
    while (sim_step(end_us)) continue;
}

int64_t sim_spread(int64_t low, int64_t high) {
    int doublings = 0;
    while (low << (doublings + 1) < high) doublings++;
    int64_t from = low << sim_range(0, doublings);
    return sim_range(from, tm_min(2 * from, high));
}

int64_t sim_delay(int64_t usual_us) {
    uint64_t bits = rng_next(&sim.chance);
    if (!sim.calm && (int)(bits >> 54) < sim.plan->hiccups_per_1024)
        return usual_us + sim_spread(SIM_MS, sim.plan->hiccup_us_max);
    return usual_us - (int64_t)(((bits & UINT32_MAX) * (uint64_t)usual_us) >> 33);
}

void sim_note(sim_moment moment, int host) {
    sim.totals.moments[moment]++;
    if (sim.on_moment != NULL) sim.on_moment(moment, host);
}

const char *sim_moment_text(sim_moment moment) {
#define TEXT(name, text) text,
    static const char *const texts[] = {SIM_MOMENTS(TEXT)};
#undef TEXT
    return texts[moment];
}

void sim_trace(int host, const char *format, ...) {
    printf("%3" PRId64 ".%06" PRId64 " %-7s ", sim.now_us / SIM_SECOND, sim.now_us % SIM_SECOND,
           sim_host_name(host));
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    putchar('\n');
}

void sim_fail(const char *rule, const char *format, ...) {
    printf("FAILED %s: %s at %.6f s: ", sim_label, rule, (double)sim.now_us / SIM_SECOND);
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    putchar('\n');
    (void)fflush(stdout);
    if (sim.plan != NULL && sim.plan->is_fuzzed) abort();
    _exit(SIM_EXIT_BROKEN_RULE);
}
