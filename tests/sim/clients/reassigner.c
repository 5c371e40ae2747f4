/* In some seeds, an operator who moves partitions, changes the replication factor, thinks again
 * and cancels. Once faults stop, every move must end. */
#include "sim/check/history.h"
#include "sim/clients/requests.h"
#include "sim/clients/workload.h"

enum { PERCENT_OF_SEEDS = 20 };

static struct {
    bool exists, changes_factor;
    sim_client *client;
    int open_requests;
    tm_timer tick;
} mover;

static void add_to_plan(sim_plan *plan, rng *r) {
    mover.exists = plan->broker_count > 1 && rng_percent(r, PERCENT_OF_SEEDS);
    if (!mover.exists) return;
    mover.changes_factor = rng_percent(r, 60);
    /* So that there is somewhere to move to. */
    if (plan->node_count < SIM_NODES_MAX &&
        plan->topics->replication_factor == plan->broker_count) {
        plan->node_count++;
        plan->broker_count++;
    }
    if (!rng_percent(r, 30)) return;
    const char *side = rng_percent(r, 50) ? "leader" : "follower";
    sim_plan_set(plan, &plan->settings, "%s.replication.throttled.rate=10000", side);
    sim_plan_set(plan, &plan->topics->settings, "%s.replication.throttled.replicas=*", side);
}

static void on_answer(void *context TM_UNUSED, const void *response TM_UNUSED) {
    mover.open_requests--;
}

/* To that many brokers, or back to where it was if none. */
static void move(const sim_partition *p, int32_t factor) {
    int32_t brokers[SIM_NODES_MAX] = {0};
    for (int id = 0; id < sim.plan->broker_count; id++) {
        int64_t place = sim_range(0, id);
        brokers[id] = brokers[place];
        brokers[place] = id;
    }
    sim_route route = {mover.client, meta_image_topic_by_id(history.image, p->topic_id)->name.data,
                       p->index};
    mover.open_requests++;
    sim_send_reassignment(
        &route, (sim_call){sim_any_broker(), .timeout_us = SIM_SECOND, .reply = on_answer}, brokers,
        factor);
}

static void on_tick(void *context TM_UNUSED) {
    if (sim.calm) return;
    const sim_partition *p =
        history.partitions.items[sim_range(0, (int64_t)history.partitions.count - 1)];
    if (p->deleted) p = history.partitions.items[0];
    int64_t factor = p->first_factor + (mover.changes_factor ? sim_range(-1, 1) : 0);
    bool cancels = meta_partition_is_moving(&p->state) && sim_percent(50);
    move(p, cancels ? 0 : (int32_t)tm_max(1, tm_min(factor, sim.plan->broker_count)));
    /* Some wishes must meet a move that is under way. */
    sim_after(&mover.tick, sim_percent(50) ? sim_spread(SIM_MS, 100LL * SIM_MS)
                                           : sim_range(1, sim.plan->faults_us / 4));
}

static void begin(void) {
    if (!mover.exists) return;
    mover.client = sim_client_new();
    mover.open_requests = 0;
    mover.tick = (tm_timer){on_tick};
    sim_after(&mover.tick, sim_range(1, SIM_SECOND));
}

/* The producers count on the replication factor that their topic began with. */
static const char *unfinished(void) {
    if (!mover.exists) return NULL;
    SIM_EACH_PARTITION(p) {
        if (mover.open_requests == 0 && !meta_partition_is_moving(&p->state) &&
            p->state.replica_count < p->first_factor)
            move(p, p->first_factor);
    }
    return mover.open_requests > 0 ? "a partition cannot be reassigned" : NULL;
}

static void end(void) {
    sim_cancel(&mover.tick);
}

const sim_workload sim_reassigner = {
    .plan = add_to_plan, .begin = begin, .unfinished = unfinished, .end = end};
