#include "sim/scenarios/stage.h"

#include "node/partition_state.h"
#include "sim/check/metadata.h"
#include "sim/clients/member.h"
#include "sim/cluster.h"
#include "sim/scenarios/stage_clients.h"
#include "sim/world/quorum_model.h"

static sim_plan plan;
static bool is_set;

static void set_each(sim_settings *settings, const char *list) {
    for (size_t size; list != NULL && *list != '\0'; list += size + (list[size] == ' ')) {
        size = strcspn(list, " ");
        sim_plan_set(&plan, settings, "%.*s", (int)size, list);
    }
}

static void write_plan(const stage_options *options) {
    int replicas = options->replicas > 0 ? options->replicas : 3;
    int brokers = replicas + options->spare_brokers;
    plan = (sim_plan){
        .node_count = brokers + !options->combined,
        .broker_count = brokers,
        .voter_count = options->combined ? brokers : 1,
        .topics = {{"t", 1, replicas, .in_broker_order = true}},
        .topic_count = 1,
        .network_us = 200,
        .disk_us = 1000,
        .turn_us = 30,
        .window_bytes = 1 << 20,
        .snapshot_entries = 1024,
    };
    TM_EACH (flushes, plan.flushes_before_ack, brokers) *flushes = options->flush_before_ack;
    sim_settings *broker = &plan.settings, *topic = &plan.topics[0].settings;
    sim_plan_set(&plan, broker, "log.dirs=/data");
    sim_plan_set(&plan, broker, "log.disk.reserve.bytes=16384");
    sim_plan_set(&plan, broker, "num.network.threads=1");
    sim_plan_set(&plan, broker, "replica.fetch.max.bytes=1");
    sim_plan_set(&plan, broker, "auto.leader.rebalance.enable=false");
    if (!options->default_timeouts) sim_plan_set(&plan, broker, "broker.session.timeout.ms=10000");
    set_each(broker, options->broker_setting);
    sim_plan_set(&plan, topic, "min.insync.replicas=%d",
                 options->min_insync > 0 ? options->min_insync : 2);
    if (options->available_first) sim_plan_set(&plan, topic, "unclean.leader.election.enable=true");
    set_each(topic, options->topic_setting);
    if (!options->has_group) return;
    sim_members_plan(&plan);
    sim_plan_set(&plan, broker, "group.initial.rebalance.delay.ms=100");
}

void stage_begin(stage_options options) {
    if (is_set) stage_end();
    is_set = true;
    write_plan(&options);
    sim_cluster_begin(&plan);
    settle();
    EXPECT(leads(A));
}

void settle(void) {
    sim_network_mend_all();
    for (int id = 0; id < plan.node_count; id++) {
        sim_host_pause(id, false);
        sim_machine_repair(id);
        if (sim_machine_core(id) == NULL) sim_machine_start(id);
    }
    sim_cluster_await(sim_check_unsettled, 30LL * SIM_SECOND);
    sim_check_all_logs();
}

void stage_end(void) {
    settle();
    sim_members_end();
    stage_clients_end();
    sim_cluster_end();
    sim_plan_free(&plan);
    is_set = false;
}

/* ---- What is so ---- */

const sim_partition *partition(void) {
    return history.partitions.items[0];
}

int leader(void) {
    return partition()->state.leader;
}

static unsigned brokers_named(const char *members) {
    unsigned brokers = 0;
    for (; *members != '\0'; members++) brokers |= 1U << (*members - 'A');
    return brokers;
}

bool isr_is(const char *members) {
    return sim_brokers_in(&partition()->state, partition()->state.isr) == brokers_named(members);
}

bool elr_is(const char *members) {
    return sim_brokers_in(&partition()->state, partition()->state.elr) == brokers_named(members);
}

bool leads(int id) {
    const sim_replica *replica = &partition()->replicas[id];
    return leader() == id && replica->role == PARTITION_LEADER &&
           replica->end.epoch == partition()->state.leader_epoch;
}

bool is_fenced(int id) {
    return meta_image_broker(history.image, id)->fenced;
}

bool has_current_metadata(int id) {
    return server_core_node(sim_machine_core(id))->applied_index == history.image->index;
}

int64_t leo(int id) {
    return partition()->replicas[id].end.offset;
}

int64_t hw(int id) {
    return partition()->replicas[id].high_watermark;
}

int64_t log_start(int id) {
    return partition()->replicas[id].log_start;
}

int64_t ticket_at(int id, int64_t offset) {
    const sim_partition *p = partition();
    const sim_batch *batch = sim_batch_at(p, sim_epoch_at(p, p->replicas[id].end, offset), offset);
    return batch != NULL ? batch->ticket : -1;
}

/* ---- Faults ---- */

int controller_node(void) {
    return sim_quorum_leader();
}

void kill_node(int id) {
    sim_machine_crash(id, SIM_KILL);
}

void lose_data(int id, sim_crash crash) {
    kill_node(id);
    sim_run_for(SIM_MS);
    sim_machine_crash(id, crash);
}

void stop_node(int id) {
    sim_machine_stop(id);
    UNTIL(sim_machine_core(id) == NULL);
}

void start_node(int id) {
    sim_machine_start(id);
    UNTIL(sim_machine_is_ready(id));
}

void write_back(int id) {
    tm_error err;
    EXPECT(tm_fs_sync_volume(memory_fs_interface(sim_machine_disk(id)), "/", &err) == TM_OK);
}

void hold(int id) {
    SIM_TRACE(id, "is HELD");
    for (int from = 0; from < plan.broker_count; from++) sim_network_cut(from, id, SIM_RECORDS);
}

void release(int id) {
    SIM_TRACE(id, "is released");
    for (int from = 0; from < plan.broker_count; from++) sim_network_mend(from, id, SIM_RECORDS);
}

void copy_until(int id, int64_t end) {
    release(id);
    UNTIL(leo(id) == end);
    hold(id);
}

void mute(int id) {
    SIM_TRACE(id, "is MUTED");
    sim_network_cut(id, controller_node(), SIM_CONTROL);
    sim_network_cut(controller_node(), id, SIM_CONTROL);
}

void unmute(int id) {
    SIM_TRACE(id, "is unmuted");
    sim_network_set_path(id, controller_node(), (sim_path){0});
    sim_network_set_path(controller_node(), id, (sim_path){0});
}

void fence(int id) {
    SIM_TRACE(id, "LOOKS DEAD to the controller");
    sim_network_reset(id, controller_node(), SIM_CONTROL);
    sim_network_set_path(id, controller_node(), (sim_path){.refused = SIM_CONTROL});
    sim_network_set_path(controller_node(), id, (sim_path){.refused = SIM_RECORDS});
    UNTIL(is_fenced(id));
}

void restore(int id) {
    unmute(id);
    UNTIL(!is_fenced(id));
}
