/* Clients that run while a seed's faults do. A new kind is one file here and one row in seed.c; it
 * keeps its own state, and checks its own invariants with SIM_REQUIRE. */
#pragma once

#include "sim/clients/client.h"

typedef struct {
    /* Optional. Adds settings or topics to the seed's plan, before the world begins. */
    void (*plan)(sim_plan *plan, rng *chance);
    /* The nodes are ready and the plan's topics exist. */
    void (*begin)(void);
    /* Optional. After every step of the world. */
    void (*check)(void);
    /* Optional. Asked once sim.calm is set: what it still waits for, or NULL when it is done and
     * makes no more requests. If that takes too long, the seed fails under I10. */
    const char *(*unfinished)(void);
    /* Cancels its timers and frees its state. */
    void (*end)(void);
} sim_workload;

extern const sim_workload sim_producers, sim_consumers, sim_operator, sim_groups, sim_reassigner;
extern const sim_workload sim_transactions;
