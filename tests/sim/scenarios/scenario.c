#include "sim/scenarios/scenario.h"

#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sim/scenarios/stage.h"
#include "sim/search.h"

static const sim_scenario *const tables[] = {
    sim_basic_scenarios,    sim_truncation_scenarios, sim_election_scenarios,
    sim_promise_scenarios,  sim_failover_scenarios,   sim_group_scenarios,
    sim_cleaning_scenarios, sim_move_scenarios,       sim_found_scenarios};

#define EACH_SCENARIO(s)                                                                           \
    TM_EACH (table, tables, TM_COUNT(tables))                                                      \
        for (const sim_scenario *(s) = *table; (s)->id != NULL; (s)++)

const sim_scenario *sim_scenario_find(const char *id_or_name) {
    EACH_SCENARIO(s) {
        if (strcmp(s->id, id_or_name) == 0 || strcmp(s->name, id_or_name) == 0) return s;
    }
    return NULL;
}

static void set_label(const sim_scenario *scenario) {
    (void)snprintf(sim_label, sizeof sim_label, "%s %s", scenario->id, scenario->name);
}

void sim_scenario_run(const sim_scenario *scenario) {
    set_label(scenario);
    scenario->run();
    stage_end();
}

bool sim_scenario_run_apart(const sim_scenario *scenario) {
    int status = 0;
    set_label(scenario);
    pid_t pid = fork();
    if (pid == 0) {
        sim_arm_watchdog();
        sim_scenario_run(scenario);
        exit(0);
    }
    if (pid < 0 || waitpid(pid, &status, 0) != pid) sim_fail("scenario", "could not run a process");
    if (status != 0) {
        sim_report_exit(sim_label, status);
    } else {
        printf("passed %s\n", sim_label);
    }
    return status == 0;
}

int sim_scenarios_run_all(void) {
    int failures = 0;
    EACH_SCENARIO(s) failures += !sim_scenario_run_apart(s);
    return failures;
}
