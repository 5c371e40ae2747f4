/* An operator who asks for elections, deletes records, changes min.insync.replicas, and creates,
 * writes to and deletes a topic of one name again and again. */
#include <stdio.h>

#include "sim/check/ledger.h"
#include "sim/clients/requests.h"
#include "sim/clients/workload.h"
#include "wire/gen/delete_topics.h"
#include "wire/gen/incremental_alter_configs.h"

static struct {
    sim_route route;
    sim_topic_plan scratch;
    bool forces_elections, churns, deletes_records, changes_minimum;
    tm_timer tick;
} admin;

static void delete_scratch(sim_call call) {
    tm_str name = tm_str_of(admin.scratch.name);
    wire_delete_topics_request request = {
        .topic_names = &name, .topic_names_count = 1, .timeout_ms = 5000};
    call.api = &wire_delete_topics_api;
    call.version = 5;
    call.request = &request;
    sim_client_call(admin.route.client, call);
}

static void churn(sim_call call) {
    const sim_partition *p = sim_partition_named(admin.scratch.name, 0);
    if (p == NULL) {
        sim_send_create_topic(admin.route.client, call, &admin.scratch);
    } else if (p->state.leader == META_NO_BROKER || sim_percent(30)) {
        delete_scratch(call);
    } else {
        call.broker = p->state.leader;
        call.version = 9;
        admin.route.topic = admin.scratch.name;
        admin.route.partition = 0;
        sim_send_produce(&admin.route, call,
                         &(sim_write){sim_ledger_new_ticket(), 1, -1, -1, -1, 1000});
    }
}

/* Sometimes past the HW, which must be refused. */
static void delete_records(sim_call call) {
    const sim_partition *p = sim_partition_named(admin.route.topic, admin.route.partition);
    if (p->state.leader != META_NO_BROKER) call.broker = p->state.leader;
    int64_t offset =
        sim_percent(10) ? SIM_LATEST : sim_range(0, p->replicas[call.broker].end.offset);
    sim_send_delete_records(&admin.route, call, offset);
}

static void change_minimum(sim_call call, const sim_topic_plan *topic) {
    enum { TOPIC_RESOURCE = 2, SET = 0 };
    char value[8];
    (void)snprintf(value, sizeof value, "%d", (int)sim_range(1, topic->replication_factor));
    wire_incremental_alter_configs_request_config config = {tm_str_of("min.insync.replicas"), SET,
                                                            tm_str_of(value)};
    wire_incremental_alter_configs_request_resource resource = {TOPIC_RESOURCE,
                                                                tm_str_of(topic->name), &config, 1};
    wire_incremental_alter_configs_request request = {&resource, 1};
    call.api = &wire_incremental_alter_configs_api;
    call.version = sim_any_version(call.api);
    call.request = &request;
    sim_client_call(admin.route.client, call);
}

static void on_tick(void *context TM_UNUSED) {
    if (sim.calm) return;
    /* The checker sees what each request did in the metadata log. */
    sim_call call = {sim_any_broker(), .timeout_us = SIM_SECOND, .reply = sim_ignore_reply};
    if (admin.churns && sim_percent(70)) {
        churn(call);
    } else {
        const sim_topic_plan *topic = &sim.plan->topics[sim_range(0, sim.plan->topic_count - 1)];
        admin.route.topic = topic->name;
        admin.route.partition = (int32_t)sim_range(0, topic->partitions - 1);
        if (admin.deletes_records && sim_percent(70)) {
            delete_records(call);
        } else if (admin.changes_minimum && sim_percent(70)) {
            change_minimum(call, topic);
        } else {
            sim_send_elect_leaders(&admin.route, call, admin.forces_elections && sim_percent(50));
        }
    }
    bool is_busy = admin.churns || admin.deletes_records || admin.changes_minimum;
    sim_after(&admin.tick, sim_range(1, sim.plan->faults_us / (is_busy ? 12 : 4)));
}

static void begin(void) {
    admin.route = sim_route_new(NULL, 0);
    admin.scratch = sim.plan->topics[0];
    admin.scratch.name = "scratch";
    admin.forces_elections = sim_percent(8);
    admin.churns = sim_percent(15);
    admin.deletes_records = sim_percent(12);
    admin.changes_minimum = sim_percent(12);
    admin.tick = (tm_timer){on_tick};
    sim_after(&admin.tick, sim_range(1, SIM_SECOND));
}

static void end(void) {
    sim_cancel(&admin.tick);
}

const sim_workload sim_operator = {.begin = begin, .end = end};
