/* Scripted histories, each a named test. The invariants are checked throughout, as for a seed. */
#pragma once

#include <stdbool.h>

typedef struct {
    const char *id, *name; /* Such as "S7" and "figure-8". */
    void (*run)(void);
} sim_scenario;

/* Each ends with a zeroed row. */
extern const sim_scenario sim_basic_scenarios[], sim_truncation_scenarios[],
    sim_election_scenarios[], sim_promise_scenarios[], sim_failover_scenarios[],
    sim_group_scenarios[], sim_cleaning_scenarios[], sim_move_scenarios[], sim_found_scenarios[];

const sim_scenario *sim_scenario_find(const char *id_or_name);
void sim_scenario_run(const sim_scenario *scenario); /* Returns only if it passed. */
/* In a process of its own, and prints the result. True if it passed. */
bool sim_scenario_run_apart(const sim_scenario *scenario);
int sim_scenarios_run_all(void); /* Returns how many failed. */
