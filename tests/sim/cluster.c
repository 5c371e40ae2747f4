#include "sim/cluster.h"

#include "sim/check/check.h"
#include "sim/clients/requests.h"

enum { POLL_US = 10 * SIM_MS, START_US = 10 * SIM_SECOND };

void sim_cluster_await(sim_awaited *awaited, int64_t limit_us) {
    int64_t deadline_us = sim.now_us + limit_us;
    for (const char *what; (what = awaited()) != NULL; sim_run_for(POLL_US))
        SIM_REQUIRE(sim.now_us < deadline_us, "I10", "after %" PRId64 " s without faults, %s",
                    limit_us / SIM_SECOND, what);
}

static void on_created(void *context, const void *response) {
    const sim_topic_plan *topic = context;
    const wire_create_topics_response *answer = response;
    SIM_REQUIRE(answer != NULL, "I10", "no answer to creating topic %s", topic->name);
    SIM_REQUIRE(answer->topics->error_code == WIRE_NONE, "I10", "could not create topic %s: %.*s",
                topic->name, TM_STR_ARGS(answer->topics->error_message));
}

static const char *unanswered(void) {
    return sim_clients_unanswered() > 0 ? "a request is unanswered" : NULL;
}

void sim_cluster_begin(const sim_plan *plan) {
    sim_begin(plan);
    sim_clients_begin();
    sim.calm = true;
    for (int id = 0; id < plan->node_count; id++) sim_machine_start(id);
    sim_cluster_await(sim_check_unsettled, START_US);
    sim_client *client = sim_client_new();
    TM_EACH (topic, plan->topics, plan->topic_count)
        sim_send_create_topic(
            client, (sim_call){sim_any_broker(), .reply = on_created, .context = (void *)topic},
            topic);
    sim_cluster_await(unanswered, START_US);
}

void sim_cluster_end(void) {
    sim_clients_end();
    sim_end();
}
