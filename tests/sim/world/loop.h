/* Hosts, and the event loops and workers that run on them. One turn of a loop, or the work of one
 * job, is one step of the world. */
#pragma once

#include "sim/world/world.h"

enum { SIM_SKEW_MS_MAX = 2000 }; /* Of a host's wall clock. */

typedef struct sim_link sim_link;

typedef struct sim_loop {
    tm_loop base;
    int host;
    tm_timer turn;
    int64_t stalled_since_us, stalled_until_us;
    struct sim_job *jobs;
    sim_link *readable, *unsent; /* The network's. */
    struct sim_loop *prev, *next;
} sim_loop;

typedef struct {
    bool powered, paused;
    int64_t uptime_us; /* What its monotonic clock showed when the world began. */
    int64_t wall_skew_ms;
    int64_t slow_disk_us; /* Added to each job. */
    sim_loop *loops;
} sim_host;

extern sim_host sim_hosts[SIM_HOSTS];

void sim_hosts_begin(void);
const char *sim_host_name(int host);
void sim_host_pause(int host, bool paused); /* As SIGSTOP and SIGCONT: its kernel goes on. */
/* What the host's monotonic clock shows at that time of the world. */
int64_t sim_host_ms(int host, int64_t world_us);
int64_t sim_host_wall_ms(int host);

void sim_loop_init(sim_loop *loop, int host);
void sim_loop_halt(sim_loop *loop); /* Forgets its jobs, done or not. */
void sim_loop_destroy(sim_loop *loop);
void sim_loop_wake(sim_loop *loop);
void sim_loop_stall(sim_loop *loop, int64_t duration_us);
