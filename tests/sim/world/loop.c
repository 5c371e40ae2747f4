#include "sim/world/loop.h"

#include <utlist.h>

#include "sim/world/network.h"

#define WALL_START_MS 1700000000000LL

typedef struct sim_job {
    tm_job *job;
    sim_loop *loop;
    bool worked;
    tm_timer timer;
    struct sim_job *prev, *next;
} sim_job;

sim_host sim_hosts[SIM_HOSTS];

void sim_hosts_begin(void) {
    TM_EACH (host, sim_hosts, SIM_HOSTS) *host = (sim_host){.powered = true};
}

const char *sim_host_name(int host) {
    static const char *const names[] = {"n0", "n1", "n2", "n3", "n4", "n5", "n6", "n7", "clients"};
    _Static_assert(TM_COUNT(names) == SIM_HOSTS, "each host has a name");
    return host == SIM_NO_HOST ? "world" : names[host];
}

int64_t sim_host_ms(int host, int64_t world_us) {
    return (world_us + sim_hosts[host].uptime_us) / SIM_MS;
}

int64_t sim_host_wall_ms(int host) {
    return WALL_START_MS + sim.now_us / SIM_MS + sim_hosts[host].wall_skew_ms;
}

static void turn_by(sim_loop *loop, int64_t due_us) {
    due_us = tm_max(due_us, loop->stalled_until_us);
    if (loop->turn.slot == 0 || due_us < loop->turn.due_ms) sim_at(&loop->turn, due_us);
}

void sim_loop_wake(sim_loop *loop) {
    if (loop->turn.slot != 0 && loop->turn.due_ms <= sim.now_us + sim.plan->turn_us) return;
    turn_by(loop, sim.now_us + sim_delay(sim.plan->turn_us));
}

void sim_loop_stall(sim_loop *loop, int64_t duration_us) {
    if (sim.now_us >= loop->stalled_until_us) loop->stalled_since_us = sim.now_us;
    loop->stalled_until_us = sim.now_us + duration_us;
    sim_at(&loop->turn, loop->stalled_until_us);
}

static void turn(void *context) {
    sim_loop *loop = context;
    if (sim_hosts[loop->host].paused) return;
    sim.acting = loop->host;
    sim_network_deliver(loop);
    tm_loop_run_timers(&loop->base);
    tm_loop_run_tasks(&loop->base);
    sim_network_flush(loop);

    sim_cancel(&loop->turn);
    int64_t due_ms = tm_loop_next_due_ms(&loop->base);
    if (loop->base.tasks != NULL || loop->readable != NULL || loop->unsent != NULL) {
        sim_loop_wake(loop);
    } else if (due_ms < TM_NEVER / SIM_MS / 2) {
        int64_t due_us = due_ms * SIM_MS - sim_hosts[loop->host].uptime_us;
        turn_by(loop, tm_max(due_us, sim.now_us) + sim.plan->turn_us);
    }
}

static void forget(sim_job *pending) {
    sim_cancel(&pending->timer);
    DL_DELETE(pending->loop->jobs, pending);
    free(pending);
}

/* Time passes before the work and again before the loop hears of it. */
static void advance_job(void *context) {
    sim_job *pending = context;
    tm_job *job = pending->job;
    sim_loop *loop = pending->loop;
    if (sim_hosts[loop->host].paused) return;
    if (pending->worked) {
        forget(pending);
        job->completion = (tm_task){.run = job->done, .context = job->context};
        tm_loop_post(&loop->base, &job->completion);
        return;
    }
    sim.acting = loop->host;
    pending->worked = true;
    job->work(job->context);
    sim_after(&pending->timer, sim_delay(sim.plan->disk_us / 2));
}

static void offload(tm_loop *base, tm_job *job) {
    sim_loop *loop = (sim_loop *)base;
    sim_job *pending = TM_NEW(sim_job);
    *pending = (sim_job){.job = job, .loop = loop, .timer = {advance_job, pending}};
    job->loop = base;
    DL_APPEND(loop->jobs, pending);
    int64_t usual_us = sim.plan->disk_us * (job->urgent ? 1 : 8) / 2;
    sim_after(&pending->timer, sim_delay(usual_us) + sim_hosts[loop->host].slow_disk_us);
}

void sim_host_pause(int host, bool paused) {
    if (sim_hosts[host].paused == paused) return;
    SIM_TRACE(host, paused ? "PAUSED" : "resumes");
    sim_hosts[host].paused = paused;
    for (sim_loop *loop = sim_hosts[host].loops; loop != NULL && !paused; loop = loop->next) {
        sim_loop_wake(loop);
        for (sim_job *pending = loop->jobs; pending != NULL; pending = pending->next) {
            if (pending->timer.slot == 0) sim_after(&pending->timer, sim_delay(sim.plan->disk_us));
        }
    }
}

static void wake(tm_loop *base) {
    sim_loop_wake((sim_loop *)base);
}

static tm_link *connect_to(tm_loop *base, const char *host, uint16_t port) {
    return sim_network_connect((sim_loop *)base, host, port);
}

static int64_t now_ms(tm_loop *base) {
    return sim_host_ms(((sim_loop *)base)->host, sim.now_us);
}

static int64_t wall_ms(tm_loop *base) {
    return sim_host_wall_ms(((sim_loop *)base)->host);
}

static uint64_t draw(tm_loop *base TM_UNUSED) {
    return rng_next(&sim.chance);
}

void sim_loop_init(sim_loop *loop, int host) {
    static const tm_loop_driver driver = {wake, offload, connect_to, now_ms, wall_ms, draw};
    *loop = (sim_loop){.host = host, .turn = {turn, loop}};
    tm_loop_init(&loop->base, &driver);
    DL_APPEND(sim_hosts[host].loops, loop);
    sim_loop_wake(loop);
}

void sim_loop_halt(sim_loop *loop) {
    for (sim_job *pending = loop->jobs, *next; pending != NULL; pending = next) {
        next = pending->next;
        forget(pending);
    }
    while (loop->base.tasks != NULL) tm_loop_cancel(&loop->base, loop->base.tasks);
}

void sim_loop_destroy(sim_loop *loop) {
    TM_ASSERT(loop->jobs == NULL);
    sim_cancel(&loop->turn);
    DL_DELETE(sim_hosts[loop->host].loops, loop);
    tm_loop_destroy(&loop->base);
}
