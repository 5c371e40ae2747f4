#include "fuzz/cluster/cluster.h"

#include "fuzz/cluster/checks.h"
#include "fuzz/cluster/connections.h"
#include "sim/world/machine.h"
#include "sim/world/network.h"
#include "wire/peer.h"

enum {
    ANSWER_US = 300 * SIM_MS,
    START_US = 3 * SIM_SECOND,
    LIFE_US = 12 * SIM_SECOND, /* Steps take no more time after this, to keep an input quick. */
    HOUR_MS = 3600 * 1000,
    KEY_BYTES = 2,
};

/* Small internal topics, and short times, so that one input can see things expire. */
static const char *const settings[] = {
    "log.dirs=/data",
    "log.disk.reserve.bytes=16384",
    "num.network.threads=1",
    "max.partitions=32",
    "offsets.topic.num.partitions=1",
    "transaction.state.log.num.partitions=1",
    "group.initial.rebalance.delay.ms=20",
    "group.min.session.timeout.ms=100",
    "group.consumer.session.timeout.ms=1500",
    "group.consumer.heartbeat.interval.ms=500",
    "group.consumer.assignment.interval.ms=0",
    "offsets.retention.check.interval.ms=1000",
    "log.retention.check.interval.ms=500",
    "log.cleaner.backoff.ms=500",
    "log.cleaner.dedupe.buffer.size=65536",
    "broker.session.timeout.ms=1000",
    "replica.lag.time.max.ms=500",
    "leader.imbalance.check.interval.seconds=2",
};

static const char *const authorizer[] = {
    "authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer",
    "allow.everyone.if.no.acl.found=true",
};

static const char *const login[] = {
    "listener.security.protocol.map=PLAINTEXT:SASL_PLAINTEXT,CONTROLLER:PLAINTEXT",
    "sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256",
    "connections.max.reauth.ms=1000",
    ("sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required "
     "username=node password=own user_ann=first;"),
};

static const char *const replication_factors[] = {"default.replication.factor",
                                                  "offsets.topic.replication.factor",
                                                  "transaction.state.log.replication.factor"};

static struct {
    cluster_options options;
    sim_plan plan;
} cluster;

#define RUN_WHILE(condition, duration_us)                                                          \
    for (int64_t end_us = tm_min(sim.now_us + (duration_us), LIFE_US);                             \
         (condition) && sim_step(end_us);)

static bool is_starting(int id) {
    return sim_machine_core(id) != NULL && !sim_machine_is_ready(id);
}

void cluster_begin(cluster_options options, uint8_t shape) {
    int nodes = (shape & CLUSTER_TWO_NODES) != 0 ? 2 : 1;
    cluster.options = options;
    cluster.plan = (sim_plan){.node_count = nodes,
                              .broker_count = nodes,
                              .voter_count = 1,
                              .network_us = 200,
                              .disk_us = 1000,
                              .turn_us = 30,
                              .window_bytes = 1 << 20,
                              .snapshot_entries = 10,
                              .is_fuzzed = true,
                              .peers_lie = options.peers_lie,
                              .on_peer_frame = options.on_peer_frame};
    TM_EACH (setting, settings, TM_COUNT(settings))
        sim_plan_set(&cluster.plan, &cluster.plan.settings, "%s", *setting);
    TM_EACH (name, replication_factors, TM_COUNT(replication_factors))
        sim_plan_set(&cluster.plan, &cluster.plan.settings, "%s=%d", *name, nodes);
    TM_EACH (setting, authorizer, (shape & CLUSTER_AUTHORIZES) != 0 ? TM_COUNT(authorizer) : 0)
        sim_plan_set(&cluster.plan, &cluster.plan.settings, "%s", *setting);
    TM_EACH (setting, login, nodes == 1 && (shape & CLUSTER_LOGS_IN) != 0 ? TM_COUNT(login) : 0)
        sim_plan_set(&cluster.plan, &cluster.plan.settings, "%s", *setting);
    sim_tracing = fuzz_is_tracing() ? SIM_TRACE_FRAMES : SIM_TRACE_OFF;
    checks_configure(&cluster.options);
    sim_begin(&cluster.plan);
    if (!fuzz_is_tracing()) fuzz_watch_log();
    sim.calm = true;
    connections_begin(&cluster.options);
    for (int id = nodes - 1; id >= 0; id--) {
        sim_machine_start(id);
        RUN_WHILE(is_starting(id), START_US) continue;
        FUZZ_REQUIRE(sim_machine_is_ready(id));
    }
}

void cluster_end(void) {
    RUN_WHILE(true, 20 * SIM_MS) continue;
    connections_end();
    sim_end();
    sim_plan_free(&cluster.plan);
}

static bool make_frame(fuzz_step step, tm_frame *frame) {
    tm_bytes bytes = step.payload;
    if (step.kind == CLUSTER_REQUEST) {
        if (bytes.size < 2 * sizeof(int16_t)) return false;
        const wire_api *api = fuzz_api_with_key((int16_t)tm_load_be16(bytes.data));
        int16_t version = (int16_t)tm_load_be16(bytes.data + KEY_BYTES);
        if (api == NULL) return false;
        wire_request_write_header(api, version, 0, tm_str_of("fuzz"), frame);
        bytes = fuzz_after(bytes, 2 * sizeof(int16_t));
    } else if (wire_peer_key(bytes) >= 0) {
        return false; /* It would pose as a node, which is the part of the `peers` target. */
    }
    tm_buf_append(&frame->bytes, bytes.data, bytes.size);
    return true;
}

static void send_request(fuzz_step step) {
    int number = step.argument % CLUSTER_CONNECTIONS;
    tm_frame frame = {0};
    if (!make_frame(step, &frame)) return;
    connection_send(number, &frame);
    if ((step.argument & CLUSTER_AT_ONCE) != 0) return;
    RUN_WHILE(connection_is_waiting(number), ANSWER_US) continue;
}

static void restart(int id, int manner) {
    if (sim.now_us >= LIFE_US) return;
    if (manner == CLUSTER_STOP && sim_machine_core(id) != NULL) {
        sim_machine_stop(id);
        RUN_WHILE(sim_machine_core(id) != NULL, SIM_SECOND) continue;
    }
    sim_machine_crash(id, manner == CLUSTER_POWER_CUT ? SIM_POWER_CUT : SIM_KILL);
    for (int number = id; number < CLUSTER_CONNECTIONS; number += cluster.plan.node_count)
        connection_hang_up(number);
    sim_machine_start(id);
    RUN_WHILE(is_starting(id), START_US) continue;
}

void cluster_perform(fuzz_step step) {
    switch (step.kind) {
    case CLUSTER_REQUEST:
    case CLUSTER_FRAME: send_request(step); return;
    case CLUSTER_HANG_UP: connection_hang_up(step.argument % CLUSTER_CONNECTIONS); return;
    case CLUSTER_WAIT:
        RUN_WHILE(true, step.argument * CLUSTER_WAIT_UNIT_MS * SIM_MS) continue;
        return;
    case CLUSTER_AGE:
        TM_EACH (host, sim_hosts, SIM_HOSTS) host->wall_skew_ms += (int64_t)step.argument * HOUR_MS;
        return;
    case CLUSTER_RESTART:
        restart(step.argument % cluster.plan.node_count, step.argument & CLUSTER_MANNERS);
        return;
    default: return;
    }
}

uint8_t cluster_shape_in(const fuzz_step *steps, size_t count) {
    return count > 0 && steps->kind == CLUSTER_SHAPE ? steps->argument : 0;
}

fuzz_shape cluster_payload_shape(fuzz_step step) {
    bool has_key = step.kind == CLUSTER_REQUEST && step.payload.size >= KEY_BYTES;
    const wire_api *api =
        has_key ? fuzz_api_with_key((int16_t)tm_load_be16(step.payload.data)) : NULL;
    return api != NULL ? (fuzz_shape){KEY_BYTES, api->request} : (fuzz_shape){0};
}
