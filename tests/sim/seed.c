#include "sim/seed.h"

#include <stdio.h>

#include "sim/check/check.h"
#include "sim/clients/workload.h"
#include "sim/cluster.h"
#include "sim/faults.h"

/* A node that was told to stop may first spend 30 s looking for a successor (R31). */
enum { SETTLE_US = 60 * SIM_SECOND };

static const sim_workload *const workloads[] = {&sim_reassigner, &sim_producers, &sim_consumers,
                                                &sim_operator,   &sim_groups,    &sim_transactions};

#define EACH_WORKLOAD(w) TM_EACH (w, workloads, TM_COUNT(workloads))

static void check_workloads(void) {
    EACH_WORKLOAD(w) {
        if ((*w)->check != NULL) (*w)->check();
    }
}

static const char *unsettled(void) {
    const char *why = sim_check_unsettled();
    EACH_WORKLOAD(w) {
        if (why == NULL && (*w)->unfinished != NULL) why = (*w)->unfinished();
    }
    return why == NULL && sim_clients_unanswered() > 0 ? "a request is unanswered" : why;
}

sim_totals sim_run_seed(uint64_t seed) {
    (void)snprintf(sim_label, sizeof sim_label, "seed %" PRIu64, seed);
    sim_plan plan;
    rng chance = {seed << 32};
    sim_plan_draw(&plan, seed);
    EACH_WORKLOAD(w) {
        if ((*w)->plan != NULL) (*w)->plan(&plan, &chance);
    }
    sim_cluster_begin(&plan);

    sim.calm = false;
    sim.on_step = check_workloads;
    EACH_WORKLOAD(w)(*w)->begin();
    sim_faults_begin();
    sim_run_for(plan.faults_us);
    sim_faults_calm();
    sim_cluster_await(unsettled, SETTLE_US);
    sim_check_all_logs();

    sim_faults_end();
    EACH_WORKLOAD(w)(*w)->end();
    sim_cluster_end();
    sim_plan_free(&plan);
    return sim.totals;
}
