/* A node's machine: its disk, and the process that runs the server's own core on it. */
#pragma once

#include "server/core.h"
#include "sim/world/loop.h"
#include "support/memory_fs.h"

typedef enum {
    SIM_KILL,       /* kill -9: the disk keeps everything, and peers are told. */
    SIM_POWER_CUT,  /* Unsynced writes are kept, lost or torn, and peers hear nothing. */
    SIM_TOTAL_LOSS, /* The same, with every unsynced write lost. */
    SIM_WIPE,       /* The same, with an empty disk. */
} sim_crash;

void sim_machines_begin(void);
void sim_machines_end(void);

/* None of these four may be called from inside a step of that node. */
void sim_machine_start(int id);
void sim_machine_stop(int id);                   /* As SIGTERM. The process ends by itself. */
void sim_machine_crash(int id, sim_crash crash); /* Whether or not the process runs. */
/* Crashes it in the middle of whatever changes the disk after this many more changes. */
void sim_machine_crash_after(int id, int64_t changes, sim_crash crash);

void sim_machine_fail_syncs(int id); /* Until the process ends, which it must do by itself. */
void sim_machine_limit_disk(int id, int64_t free_bytes);
void sim_machine_stall_a_loop(int id, int64_t duration_us);
/* Ends every fault of its disk and loops that has not struck yet. */
void sim_machine_repair(int id);

server_core *sim_machine_core(int id); /* NULL while no process runs. */
bool sim_machine_is_ready(int id);
bool sim_machine_is_stopping(int id);
memory_fs *sim_machine_disk(int id);

/* For the rest of the world. */
void sim_machine_after_step(int id);
/* The process has ended within this step, so nothing more may leave the host. */
bool sim_machine_is_dying(int host);
bool sim_machine_listens(int id, uint16_t port);
void sim_machine_offer_link(int id);
