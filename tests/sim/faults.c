#include "sim/faults.h"

#include "sim/check/history.h"
#include "sim/world/machine.h"
#include "sim/world/network.h"
#include "sim/world/quorum_model.h"

enum { ACTIVE_MAX = 32, RESTART_POLL_US = 20 * SIM_MS };

typedef struct fault fault;
typedef void fault_action(fault *f);

struct fault {
    int node, other;
    unsigned traffic, group;
    fault_action *undo; /* NULL if there is nothing to undo. */
    tm_timer expiry;
};

static int any_node(void) {
    return (int)sim_range(0, sim.plan->node_count - 1);
}

static bool runs(int id) {
    return sim_machine_core(id) != NULL;
}

/* From a blink to well past every timeout that the fault could set off. */
static int64_t any_duration_us(void) {
    if (sim.plan->faults_us > 20LL * SIM_SECOND && sim_percent(15))
        return sim_spread(SIM_SECOND, 15LL * SIM_SECOND);
    int64_t session_us = sim.plan->session_us;
    return sim_percent(45) ? sim_spread(2LL * SIM_MS, session_us)
                           : sim_range(session_us / 2, 3 * session_us);
}

static sim_crash any_crash(void) {
    int64_t kind = sim_range(0, 9);
    return kind < 2 ? SIM_KILL : kind < 7 ? SIM_POWER_CUT : SIM_TOTAL_LOSS;
}

/* ---- Processes ---- */

static void kill_node(fault *f) {
    sim_machine_crash(f->node, SIM_KILL);
}

static void cut_power(fault *f) {
    sim_machine_crash(f->node, sim_percent(50) ? SIM_POWER_CUT : SIM_TOTAL_LOSS);
}

static void crash_several(fault *f TM_UNUSED) {
    int percent = sim_percent(50) ? 100 : 60;
    sim_crash crash = any_crash();
    for (int id = 0; id < sim.plan->node_count; id++) {
        if (sim_percent(percent)) sim_machine_crash(id, crash);
    }
}

static void wipe(fault *f) {
    sim_machine_crash(f->node, SIM_WIPE);
    if (sim_plan_votes(sim.plan, f->node)) sim_quorum_wipe(f->node);
}

static void stop(fault *f) {
    if (runs(f->node)) sim_machine_stop(f->node);
}

static void stop_all(fault *f TM_UNUSED) {
    for (int id = 0; id < sim.plan->node_count; id++) {
        if (runs(id)) sim_machine_stop(id);
    }
}

static void resume(fault *f) {
    sim_host_pause(f->node, false);
}

static void pause_node(fault *f) {
    if (runs(f->node)) sim_host_pause(f->node, true);
    f->undo = resume;
}

static void stall_loop(fault *f) {
    if (runs(f->node)) sim_machine_stall_a_loop(f->node, any_duration_us());
}

static void step_wall_clock(fault *f) {
    sim_hosts[f->node].wall_skew_ms = sim_range(-SIM_SKEW_MS_MAX, SIM_SKEW_MS_MAX);
    SIM_TRACE(f->node, "has its WALL CLOCK off by %" PRId64 " ms", sim_hosts[f->node].wall_skew_ms);
}

/* ---- Disks ---- */

static void repair(fault *f) {
    sim_machine_repair(f->node);
}

static void crash_writing(fault *f) {
    sim_machine_crash_after(f->node, sim_spread(1, 16) - 1, any_crash());
}

static void crash_recovering(fault *f) {
    sim_machine_crash(f->node, any_crash());
    sim_machine_crash_after(f->node, sim_spread(1, 48) - 1, any_crash());
}

static void fail_syncs(fault *f) {
    sim_machine_fail_syncs(f->node);
    f->undo = repair;
}

static void fill_disk(fault *f) {
    sim_machine_limit_disk(f->node, sim_percent(30) ? 0 : sim_spread(16, 4096));
    f->undo = repair;
}

static void slow_disk(fault *f) {
    sim_hosts[f->node].slow_disk_us = sim_spread(10LL * SIM_MS, 500LL * SIM_MS);
    SIM_TRACE(f->node, "has a SLOW DISK, by %" PRId64 " us", sim_hosts[f->node].slow_disk_us);
    f->undo = repair;
}

/* ---- The network ---- */

static void each_crossing(const fault *f, void (*change)(int from, int to, unsigned traffic)) {
    for (int inside = 0; inside < SIM_HOSTS; inside++) {
        for (int outside = 0; outside < SIM_HOSTS; outside++) {
            if ((f->group >> inside & 1) == 0 || (f->group >> outside & 1) != 0) continue;
            if (f->other >= 0) change(inside, outside, f->traffic);
            if (f->other <= 0) change(outside, inside, f->traffic);
        }
    }
}

static void join_sides(fault *f) {
    SIM_TRACE(f->node, "and its side are no longer cut off");
    each_crossing(f, sim_network_mend);
}

/* Clients often still reach both sides, which is when a deposed leader is dangerous. */
static void split(fault *f) {
    static const unsigned kinds[] = {SIM_ALL_TRAFFIC,
                                     SIM_ALL_TRAFFIC & ~SIM_CLIENTS,
                                     SIM_ALL_TRAFFIC & ~SIM_CLIENTS,
                                     SIM_CONTROL,
                                     SIM_CONTROL,
                                     SIM_RECORDS};
    f->group = 1U << f->node | (sim_percent(35) ? 1U << any_node() : 0);
    f->traffic = kinds[sim_range(0, TM_COUNT(kinds) - 1)];
    f->other = sim_percent(60) ? 0 : sim_percent(50) ? 1 : -1;
    SIM_TRACE(f->node, "is CUT OFF %s: hosts 0x%x, traffic 0x%x",
              f->other == 0  ? "both ways"
              : f->other > 0 ? "outwards"
                             : "inwards",
              f->group, f->traffic);
    each_crossing(f, sim_network_cut);
    f->undo = join_sides;
}

static void clear_path(fault *f) {
    SIM_TRACE(f->node, "has a clear path to %s", sim_host_name(f->other));
    sim_network_set_path(f->node, f->other, (sim_path){0});
}

/* Picks one direction between the node and some other host. */
static sim_path any_path(fault *f) {
    f->other = any_node();
    if (f->other == f->node) f->other = SIM_CLIENT_HOST;
    if (sim_percent(40)) *f = (fault){.node = f->other, .other = f->node, .expiry = f->expiry};
    f->undo = clear_path;
    return sim_network_path(f->node, f->other);
}

static void cut_path(fault *f) {
    sim_path path = any_path(f);
    SIM_TRACE(f->node, "CANNOT REACH %s", sim_host_name(f->other));
    path.cut = SIM_ALL_TRAFFIC;
    sim_network_set_path(f->node, f->other, path);
}

static void slow_path(fault *f) {
    sim_path path = any_path(f);
    path.slow_us = sim_spread(10LL * SIM_MS, 500LL * SIM_MS);
    SIM_TRACE(f->node, "has a SLOW PATH to %s, by %" PRId64 " us", sim_host_name(f->other),
              path.slow_us);
    sim_network_set_path(f->node, f->other, path);
}

static void refuse_path(fault *f) {
    sim_path path = any_path(f);
    SIM_TRACE(f->node, "is REFUSED by %s", sim_host_name(f->other));
    path.refused = SIM_ALL_TRAFFIC;
    sim_network_set_path(f->node, f->other, path);
    sim_network_reset(f->node, f->other, SIM_ALL_TRAFFIC);
}

static void reset_links(fault *f) {
    for (int other = 0; other < SIM_HOSTS; other++) {
        if ((other >= sim.plan->node_count && other != SIM_CLIENT_HOST) || sim_percent(40))
            continue;
        SIM_TRACE(f->node, "LOSES ITS CONNECTIONS with %s", sim_host_name(other));
        sim_network_reset(f->node, other, SIM_ALL_TRAFFIC);
    }
}

static void accept_controllers(fault *f) {
    SIM_TRACE(f->node, "is reachable for the controller again");
    for (int id = 0; id < sim.plan->node_count; id++) {
        sim_network_set_path(id, f->node, (sim_path){0});
        sim_network_set_path(f->node, id, (sim_path){0});
    }
}

/* The controller takes a running broker for dead at once, while its followers and clients do not.
 */
static void feign_death(fault *f) {
    SIM_TRACE(f->node, "LOOKS DEAD to the controller");
    for (int id = 0; id < sim.plan->node_count; id++) {
        if (id == f->node || !sim_plan_votes(sim.plan, id)) continue;
        sim_network_set_path(id, f->node, (sim_path){.refused = SIM_RECORDS});
        sim_network_set_path(f->node, id, (sim_path){.refused = SIM_CONTROL});
        sim_network_reset(f->node, id, SIM_CONTROL);
    }
    f->undo = accept_controllers;
}

/* ---- The quorum ---- */

static void change_controller(fault *f TM_UNUSED) {
    sim_quorum_elect(sim.plan->node_count - (int)sim_range(1, sim.plan->voter_count));
}

static void take_entries(fault *f TM_UNUSED) {
    sim_quorum_refuse_entries(false);
}

static void refuse_entries(fault *f) {
    sim_quorum_refuse_entries(true);
    f->undo = take_entries;
}

/* ---- Choosing ---- */

static const struct {
    fault_action *strike;
    int weight, percent_of_seeds;
} kinds[] = {
    {kill_node, 8, 60},
    {cut_power, 8, 60},
    {crash_several, 2, 25},
    {wipe, 2, 25},
    {stop, 6, 50},
    {stop_all, 1, 15},
    {pause_node, 8, 50},
    {stall_loop, 5, 35},
    {step_wall_clock, 1, 20},
    {crash_writing, 6, 40},
    {crash_recovering, 3, 30},
    {fail_syncs, 3, 20},
    {fill_disk, 4, 25},
    {slow_disk, 3, 30},
    {split, 10, 60},
    {cut_path, 10, 60},
    {slow_path, 10, 60},
    {refuse_path, 3, 30},
    {reset_links, 4, 40},
    {feign_death, 8, 50},
    {change_controller, 3, 40},
    {refuse_entries, 1, 15},
};

static const sim_moment targets[] = {
    SIM_ACKED,       SIM_ACKED_EARLY, SIM_ACKED_EARLY, SIM_PROPOSED,      SIM_PROPOSED,
    SIM_ISR_CHANGED, SIM_POLLED,      SIM_ELECTED,     SIM_RECOVERED,     SIM_HANDED_OVER,
    SIM_LEADS,       SIM_LEADS,       SIM_CUT,         SIM_STARTED,       SIM_NEW_CONTROLLER,
    SIM_COMMITTED,   SIM_START_MOVED, SIM_MOVE_BEGUN,  SIM_MOVE_FINISHED, SIM_STARTED_OVER,
    SIM_ASSIGNED,
};

static struct {
    int weights[TM_COUNT(kinds)], total_weight;
    int64_t gap_us, downtime_us_max;
    fault active[ACTIVE_MAX];
    bool awaited[SIM_MOMENT_COUNT];
    int victim; /* Of the next strike, or SIM_NO_HOST for any. */
    tm_timer next, ambush, restarter;
    int64_t restart_us[SIM_NODES_MAX]; /* Zero unless the node is known to be down. */
} faults;

static void expire(void *context) {
    fault *f = context;
    sim_cancel(&f->expiry);
    f->undo(f);
    f->undo = NULL;
}

/* One with followers, if a few tries find one. */
static const sim_partition *any_partition(void) {
    const sim_partition *p = NULL;
    for (int tries = 0; tries < 4 && (p == NULL || p->state.replica_count == 1); tries++)
        p = history.partitions.items[sim_range(0, (int64_t)history.partitions.count - 1)];
    return p;
}

static int any_victim(void) {
    int64_t kind = sim_range(0, 9);
    const sim_partition *p = any_partition();
    if (kind < 4 && p->state.leader != META_NO_BROKER) return p->state.leader;
    if (kind < 8) return p->state.replicas[sim_range(0, p->state.replica_count - 1)].broker;
    return kind == 8 && sim_quorum_leader() != SIM_NO_HOST ? sim_quorum_leader() : any_node();
}

static void strike(int victim) {
    fault *f = faults.active;
    while (f < faults.active + ACTIVE_MAX && f->undo != NULL) f++;
    if (f == faults.active + ACTIVE_MAX) return;
    size_t kind = 0;
    for (int64_t left = sim_range(0, faults.total_weight - 1); left >= faults.weights[kind];)
        left -= faults.weights[kind++];
    *f = (fault){.node = victim, .expiry = {expire, f}};
    kinds[kind].strike(f);
    if (f->undo != NULL) sim_after(&f->expiry, any_duration_us());
    sim_note(SIM_FAULT, victim);
}

static void on_ambush(void *context TM_UNUSED) {
    strike(faults.victim != SIM_NO_HOST ? faults.victim : any_victim());
    /* One blow often needs a second to do harm. */
    faults.victim = SIM_NO_HOST;
    if (sim_percent(25)) sim_after(&faults.ambush, sim_spread(10, 100LL * SIM_MS));
}

static void on_moment(sim_moment moment, int host) {
    if (!faults.awaited[moment] || faults.ambush.slot != 0) return;
    faults.awaited[moment] = false;
    faults.victim = sim_percent(60) ? host : SIM_NO_HOST;
    sim_after(&faults.ambush,
              sim_percent(40) ? 0 : sim_spread(10, 4 * (sim.plan->network_us + sim.plan->disk_us)));
}

static void on_next(void *context TM_UNUSED) {
    if (sim_percent(50)) {
        strike(any_victim());
    } else {
        faults.awaited[targets[sim_range(0, TM_COUNT(targets) - 1)]] = true;
    }
    sim_after(&faults.next, sim_range(1, 2 * faults.gap_us));
}

static void restart_nodes(void *context TM_UNUSED) {
    for (int id = 0; id < sim.plan->node_count; id++) {
        if (runs(id)) continue;
        if (faults.restart_us[id] == 0)
            faults.restart_us[id] =
                sim.now_us + tm_min(any_duration_us(), faults.downtime_us_max) - RESTART_POLL_US;
        if (sim.now_us < faults.restart_us[id] && !sim.calm) continue;
        faults.restart_us[id] = 0;
        sim_machine_start(id);
        if (sim.calm) sim_network_mend_all(); /* It may have lost power since faults stopped. */
    }
    sim_after(&faults.restarter, sim_range(1, RESTART_POLL_US));
}

void sim_faults_begin(void) {
    memset(&faults, 0, sizeof faults);
    while (faults.total_weight == 0) {
        for (size_t kind = 0; kind < TM_COUNT(kinds); kind++) {
            faults.weights[kind] =
                sim_percent(kinds[kind].percent_of_seeds) ? kinds[kind].weight : 0;
            faults.total_weight += faults.weights[kind];
        }
    }
    faults.gap_us = sim_spread(100LL * SIM_MS, 600LL * SIM_MS) *
                    (sim.plan->faults_us > 20LL * SIM_SECOND ? 3 : 1);
    faults.downtime_us_max = sim_percent(40) ? 100LL * SIM_MS : TM_NEVER;
    faults.next.run = on_next;
    faults.ambush.run = on_ambush;
    faults.restarter.run = restart_nodes;
    sim.on_moment = on_moment;
    sim_after(&faults.next, sim_range(1, faults.gap_us));
    sim_after(&faults.restarter, RESTART_POLL_US);
}

void sim_faults_calm(void) {
    SIM_TRACE(SIM_NO_HOST, "FAULTS STOP");
    sim.calm = true;
    sim.on_moment = NULL;
    sim_cancel(&faults.next);
    sim_cancel(&faults.ambush);
    TM_EACH (f, faults.active, ACTIVE_MAX) {
        if (f->undo != NULL) expire(f);
    }
    for (int id = 0; id < sim.plan->node_count; id++) sim_machine_repair(id);
    sim_network_mend_all();
}

void sim_faults_end(void) {
    sim_cancel(&faults.restarter);
}
