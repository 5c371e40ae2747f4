#include "sim/world/machine.h"

#include "sim/check/check.h"
#include "sim/world/network.h"
#include "sim/world/quorum_model.h"

enum { CONTROL, KEEPER, FIRST_DATA_LOOP, LOOPS_MAX = 6, STUCK_US = 5 * SIM_SECOND };

#define DISK_BYTES ((int64_t)1 << 40)

typedef struct machine machine;

typedef struct {
    machine *machine;
    size_t index;
    sim_loop loop;
    tm_task accept;
} thread;

struct machine {
    int id;
    config_server *config;
    memory_fs *disk;
    bool failing_syncs, disk_limited;
    bool has_joined; /* The disk has been part of the cluster since it was last empty. */
    bool crash_armed;
    sim_crash armed_crash;

    server_core *core;
    thread threads[LOOPS_MAX];
    size_t thread_count;
    tm_task stop;
    bool ready, stopping, stopped, failed, ending;
};

static machine machines[SIM_NODES_MAX];

static config_server *load_config(int id) {
    const sim_plan *plan = sim.plan;
    bool broker = id < plan->broker_count, voter = sim_plan_votes(plan, id);
    sim_plan scratch = {.settings = plan->settings};
    sim_settings *s = &scratch.settings;
    tm_buf voters = {0}, listeners = {0};
    for (int other = plan->node_count - plan->voter_count; other < plan->node_count; other++)
        tm_buf_format(&voters, ",%d@n%d:%d", other, other, SIM_CONTROLLER_PORT);
    if (broker) tm_buf_format(&listeners, ",PLAINTEXT://n%d:%d", id, SIM_BROKER_PORT);
    if (voter) tm_buf_format(&listeners, ",CONTROLLER://n%d:%d", id, SIM_CONTROLLER_PORT);
    sim_plan_set(&scratch, s, "node.id=%d", id);
    sim_plan_set(&scratch, s, "process.roles=%s",
                 !voter   ? "broker"
                 : broker ? "broker,controller"
                          : "controller");
    sim_plan_set(&scratch, s, "controller.quorum.voters=%s", (char *)voters.data + 1);
    sim_plan_set(&scratch, s, "listeners=%s", (char *)listeners.data + 1);
    if (plan->flushes_before_ack[id]) sim_plan_set(&scratch, s, "log.flush.before.ack=true");

    config_server *config = NULL;
    tm_error err;
    if (config_server_load(NULL, s->items, s->count, &config, &err) != TM_OK)
        sim_fail("settings", "%s", err.message);
    tm_buf_free(&voters);
    tm_buf_free(&listeners);
    sim_plan_free(&scratch);
    return config;
}

void sim_machines_begin(void) {
    for (int id = 0; id < sim.plan->node_count; id++)
        machines[id] = (machine){.id = id, .config = load_config(id), .disk = memory_fs_new()};
}

/* ---- What the process shell does for the core ---- */

static void accept_links(void *context) {
    thread *t = context;
    machine *m = t->machine;
    uint16_t port = t->index == CONTROL ? SIM_CONTROLLER_PORT : SIM_BROKER_PORT;
    for (tm_link *link; (link = sim_network_accept(m->id, port, &t->loop)) != NULL;) {
        if (t->index == CONTROL) {
            server_core_accept_peer(m->core, m->config->controller_listener, link);
        } else {
            server_core_accept_client(m->core, m->config->inter_broker_listener,
                                      t->index - FIRST_DATA_LOOP, link);
        }
    }
}

void sim_machine_offer_link(int id) {
    machine *m = &machines[id];
    if (m->config->is_controller)
        tm_loop_post(&m->threads[CONTROL].loop.base, &m->threads[CONTROL].accept);
    if (!m->ready || !m->config->is_broker) return;
    thread *t = &m->threads[sim_range(FIRST_DATA_LOOP, (int64_t)m->thread_count - 1)];
    tm_loop_post(&t->loop.base, &t->accept);
}

static void on_ready(void *context) {
    machine *m = context;
    SIM_TRACE(m->id, "is ready");
    m->ready = m->has_joined = true;
    sim_machine_offer_link(m->id);
}

static void on_stopped(void *context) {
    ((machine *)context)->stopped = true;
}

static bool is_frozen(machine *m) {
    return m->crash_armed && memory_fs_is_frozen(m->disk);
}

static void on_fatal(void *context, const tm_error *err) {
    machine *m = context;
    SIM_TRACE(m->id, "gives up: %s", err->message);
    m->failed = true;
    if (is_frozen(m) || sim.plan->peers_lie) return;
    if (m->failing_syncs && err->code == TM_SYNC_FAILED) {
        sim_note(SIM_SYNC_FAILED, m->id);
        return;
    }
    /* An empty disk with no room cannot be made a data directory. */
    bool cannot_begin = m->disk_limited && !m->has_joined && err->code == TM_NO_SPACE;
    SIM_REQUIRE(cannot_begin, "I10", "node %d gave up: %s", m->id, err->message);
}

static bool is_healthy(void *context) {
    const machine *m = context;
    TM_EACH (t, m->threads, m->thread_count) {
        if (sim.now_us < t->loop.stalled_until_us &&
            sim.now_us - t->loop.stalled_since_us >= STUCK_US)
            return false;
    }
    return true;
}

static void begin_stop(void *context) {
    server_core_stop(((machine *)context)->core);
}

/* ---- Starting and ending ---- */

static void end_process(machine *m) {
    m->ending = true;
    TM_EACH (t, m->threads, m->thread_count) sim_loop_halt(&t->loop);
    if (m->core != NULL) server_core_free(m->core);
    m->core = NULL;
    if (m->config->is_controller) sim_quorum_detach(m->id);
    sim_network_close_all(m->id);
    TM_EACH (t, m->threads, m->thread_count) sim_loop_destroy(&t->loop);
    m->thread_count = 0;
    m->ready = m->stopping = m->stopped = m->failed = m->ending = false;
    m->failing_syncs = m->crash_armed = sim_hosts[m->id].paused = false;
}

void sim_machine_crash(int id, sim_crash crash) {
    static const char *const texts[] = {"is KILLED", "LOSES POWER",
                                        "LOSES POWER and all unsynced writes", "LOSES ITS DISK"};
    machine *m = &machines[id];
    SIM_TRACE(id, "%s", texts[crash]);
    sim_check_exit(id, m->thread_count > 0 ? SIM_EXIT_CRASHED : SIM_EXIT_NONE, crash);
    if (crash != SIM_KILL) sim_hosts[id].powered = false;
    end_process(m);
    switch (crash) {
    case SIM_KILL: memory_fs_crash(m->disk); return;
    case SIM_POWER_CUT: memory_fs_lose_power(m->disk, rng_next(&sim.chance) | 1); return;
    case SIM_TOTAL_LOSS: memory_fs_lose_power(m->disk, 0); return;
    case SIM_WIPE:
        memory_fs_wipe(m->disk);
        m->has_joined = false;
        return;
    }
}

void sim_machine_after_step(int id) {
    machine *m = &machines[id];
    if (is_frozen(m)) {
        sim_note(SIM_DIED_WRITING, id);
        sim_machine_crash(id, m->armed_crash);
    } else if (m->failed) {
        /* After a failed sync, the kernel may have dropped what it could not write. */
        sim_machine_crash(id, m->failing_syncs ? SIM_POWER_CUT : SIM_KILL);
    } else if (m->stopped) {
        SIM_TRACE(id, "has stopped");
        sim_note(SIM_STOPPED, id);
        sim_check_exit(id, SIM_EXIT_CLEAN, SIM_KILL);
        end_process(m);
        memory_fs_crash(m->disk);
    }
}

static void start_threads(machine *m, tm_loop **data_loops) {
    m->thread_count = FIRST_DATA_LOOP + (size_t)m->config->num_network_threads;
    TM_ASSERT(m->thread_count <= LOOPS_MAX);
    for (size_t index = 0; index < m->thread_count; index++) {
        thread *t = &m->threads[index];
        *t = (thread){.machine = m, .index = index, .accept = {accept_links, t}};
        sim_loop_init(&t->loop, m->id);
        if (index >= FIRST_DATA_LOOP) data_loops[index - FIRST_DATA_LOOP] = &t->loop.base;
    }
}

void sim_machine_start(int id) {
    static const node_handler handler = {on_ready, on_stopped, on_fatal, is_healthy};
    machine *m = &machines[id];
    TM_ASSERT(m->core == NULL);
    SIM_TRACE(id, "starts");
    if (!sim_hosts[id].powered || sim.now_us == 0) {
        sim_hosts[id].powered = true;
        sim_hosts[id].uptime_us = sim_spread(SIM_SECOND, 1000LL * SIM_SECOND) - sim.now_us;
        sim_network_power_restored();
    }
    tm_loop *data_loops[LOOPS_MAX];
    start_threads(m, data_loops);
    node_options options = {
        .config = m->config,
        .fs = memory_fs_interface(m->disk),
        .control = &m->threads[CONTROL].loop.base,
        .keeper = &m->threads[KEEPER].loop.base,
        .data_loops = data_loops,
        .data_loop_count = m->thread_count - FIRST_DATA_LOOP,
        .handler = &handler,
        .context = m,
    };
    tm_error err;
    int acting = sim.acting;
    sim.acting = id;
    m->stop = (tm_task){begin_stop, m};
    if (server_core_open(&options, &m->core, &err) == TM_OK) {
        server_core_start(
            m->core,
            m->config->is_controller ? sim_quorum_attach(id, &m->threads[CONTROL].loop) : NULL,
            NULL);
    } else {
        on_fatal(m, &err);
    }
    sim.acting = acting;
    sim_note(SIM_STARTED, id);
    sim_machine_after_step(id);
}

void sim_machine_stop(int id) {
    machine *m = &machines[id];
    SIM_TRACE(id, "is told to STOP");
    m->stopping = true;
    tm_loop_post(&m->threads[CONTROL].loop.base, &m->stop);
}

void sim_machines_end(void) {
    TM_EACH (m, machines, sim.plan->node_count) {
        end_process(m);
        memory_fs_free(m->disk);
        config_server_free(m->config);
    }
}

/* ---- Faults ---- */

void sim_machine_crash_after(int id, int64_t changes, sim_crash crash) {
    SIM_TRACE(id, "WILL CRASH after %" PRId64 " changes to its disk", changes);
    machines[id].crash_armed = true;
    machines[id].armed_crash = crash;
    memory_fs_freeze_after(machines[id].disk, changes);
}

void sim_machine_fail_syncs(int id) {
    SIM_TRACE(id, "has a disk whose SYNCS FAIL");
    machines[id].failing_syncs = true;
    memory_fs_fail_syncs(machines[id].disk, true);
}

void sim_machine_limit_disk(int id, int64_t free_bytes) {
    machine *m = &machines[id];
    SIM_TRACE(id, "has a FULL DISK, but for %" PRId64 " bytes", free_bytes);
    m->disk_limited = true;
    memory_fs_set_capacity(m->disk, memory_fs_used_bytes(m->disk) + free_bytes);
}

void sim_machine_stall_a_loop(int id, int64_t duration_us) {
    machine *m = &machines[id];
    int64_t index = sim_range(0, (int64_t)m->thread_count - 1);
    SIM_TRACE(id, "has its %s loop STUCK for %" PRId64 " us",
              index == CONTROL  ? "control"
              : index == KEEPER ? "keeper"
                                : "data",
              duration_us);
    sim_loop_stall(&m->threads[index].loop, duration_us);
}

void sim_machine_repair(int id) {
    machine *m = &machines[id];
    if (m->disk_limited || m->crash_armed) SIM_TRACE(id, "has a sound disk again");
    m->crash_armed = m->disk_limited = false;
    sim_hosts[id].slow_disk_us = 0;
    memory_fs_freeze_after(m->disk, -1);
    memory_fs_fail_syncs(m->disk, false);
    memory_fs_set_capacity(m->disk, DISK_BYTES);
}

/* ---- State ---- */

server_core *sim_machine_core(int id) {
    return machines[id].core;
}

bool sim_machine_is_ready(int id) {
    return machines[id].ready;
}

bool sim_machine_is_stopping(int id) {
    return machines[id].stopping;
}

memory_fs *sim_machine_disk(int id) {
    return machines[id].disk;
}

bool sim_machine_is_dying(int host) {
    return host != SIM_CLIENT_HOST && (machines[host].ending || is_frozen(&machines[host]));
}

bool sim_machine_listens(int id, uint16_t port) {
    const machine *m = &machines[id];
    if (m->core == NULL) return false;
    return port == SIM_CONTROLLER_PORT ? m->config->is_controller
                                       : port == SIM_BROKER_PORT && m->config->is_broker;
}
