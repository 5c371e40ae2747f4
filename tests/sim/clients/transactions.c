/* In some seeds, transactional producers, and readers of what they commit. Once faults stop, each
 * id must commit again, and the readers must get to the end of every log and to the newest offsets:
 * no transaction hangs. */
#include "group/shard.h"
#include "sim/clients/requests.h"
#include "sim/clients/transactor.h"
#include "sim/clients/workload.h"

enum { PERCENT_OF_SEEDS = 10, READ_COMMITTED = 1 };

/* Of a partition's records, or of a group's offset. */
typedef struct {
    sim_route route;
    int number;
    int64_t offset;
    bool busy, is_last_pass, is_done;
    tm_timer tick;
} reader;

static struct {
    bool exists;
    sim_transactor producers[SIM_TXN_IDS + 1];
    int producer_count;
    reader records[SIM_TXN_PARTITIONS], offsets[SIM_TXN_IDS];
} work;

static void add_to_plan(sim_plan *plan, rng *r) {
    memset(&work, 0, sizeof work);
    work.exists = rng_percent(r, PERCENT_OF_SEEDS);
    if (!work.exists) return;
    int32_t replicas = (int32_t)tm_min(plan->broker_count, 3);
    sim_topic_plan *topic = &plan->topics[plan->topic_count++];
    *topic = (sim_topic_plan){SIM_TXN_TOPIC, SIM_TXN_PARTITIONS, replicas, .is_idle = true,
                              .min_insync = (int32_t)tm_min(replicas, 2)};
    sim_settings *s = &topic->settings;
    sim_plan_set(plan, s, "min.insync.replicas=%d", topic->min_insync);
    sim_plan_set(plan, s, "segment.bytes=%d", rng_percent(r, 60) ? 1024 : 1 << 20);
    if (replicas > 1 && rng_percent(r, 30)) sim_plan_set(plan, s, "quorum.required.acks=2");
    if (rng_percent(r, 30)) { /* No key comes twice, so only aborted records and markers go. */
        sim_plan_set(plan, s, "cleanup.policy=compact");
        sim_plan_set(plan, s, "min.cleanable.dirty.ratio=0");
    }
    s = &plan->settings;
    sim_plan_set(plan, s, "offsets.topic.num.partitions=1");
    sim_plan_set(plan, s, "transaction.state.log.num.partitions=1");
    sim_plan_set(plan, s, "transaction.state.log.segment.bytes=%d",
                 rng_percent(r, 50) ? 1024 : 1 << 20);
}

static bool producers_are_done(void) {
    TM_EACH (producer, work.producers, work.producer_count) {
        if (!producer->is_done) return false;
    }
    return true;
}

static void on_records(void *context, const void *response) {
    reader *self = context;
    const wire_fetch_response_partition *answer =
        response != NULL ? sim_fetch_answer(response) : NULL;
    const sim_partition *p = sim_partition_named(SIM_TXN_TOPIC, self->number);
    self->busy = false;
    if (answer == NULL || answer->error_code != WIRE_NONE) {
        if (answer != NULL && answer->error_code == WIRE_OFFSET_OUT_OF_RANGE)
            self->offset = p->deleted_end;
        self->route.leader = SIM_NO_HOST;
        return;
    }
    self->offset = sim_transactions_read(self->number, self->offset, answer);
    self->is_done = self->is_last_pass && p->state.leader != META_NO_BROKER &&
                    self->offset == p->replicas[p->state.leader].end.offset;
}

static void fetch_records(reader *self) {
    bool starts_last_pass = !self->is_last_pass && producers_are_done();
    if (starts_last_pass) sim_transactions_start_over(self->number);
    if (starts_last_pass || (!sim.calm && sim_percent(5))) self->offset = 0;
    self->is_last_pass |= starts_last_pass;
    wire_fetch_request_partition partition = wire_fetch_request_partition_defaults;
    partition.partition = self->number;
    partition.fetch_offset = self->offset;
    partition.partition_max_bytes = sim.calm ? 1 << 20 : (int32_t)sim_spread(64, 16384);
    wire_fetch_request_topic topic = {tm_str_of(SIM_TXN_TOPIC), self->route.topic_id, &partition,
                                      1};
    wire_fetch_request request = wire_fetch_request_defaults;
    request.max_wait_ms = sim.calm ? 20 : (int32_t)sim_range(0, 200);
    request.min_bytes = 1;
    request.isolation_level = READ_COMMITTED;
    request.topics = &topic;
    request.topics_count = 1;
    sim_client_call(self->route.client, (sim_call){self->route.leader, &wire_fetch_api,
                                                   sim_any_version(&wire_fetch_api), &request,
                                                   400LL * SIM_MS, on_records, self});
}

static void on_offset(void *context, const void *response) {
    reader *self = context;
    const wire_offset_fetch_response *answer = response;
    self->busy = false;
    if (answer == NULL || answer->error_code != WIRE_NONE) {
        self->route.leader = SIM_NO_HOST;
    } else if (answer->topics->partitions->error_code == WIRE_NONE) {
        int64_t offset = answer->topics->partitions->committed_offset;
        self->is_done = sim_transactions_offset_read(self->number, offset) && self->is_last_pass;
    }
}

static void fetch_offset(reader *self) {
    int32_t index = 0;
    self->is_last_pass = producers_are_done();
    wire_offset_fetch_topic topic = {tm_str_of(SIM_TXN_TOPIC), &index, 1};
    wire_offset_fetch_request request = {sim_transactor_name(self->number), &topic, 1,
                                         .require_stable = self->is_last_pass || sim_percent(50)};
    sim_client_call(self->route.client, (sim_call){self->route.leader, &wire_offset_fetch_api, 7,
                                                   &request, 400LL * SIM_MS, on_offset, self});
}

static void on_tick(void *context) {
    reader *self = context;
    if (self->is_done || (sim.calm && !sim_transactions_are_intact())) return;
    if (!self->busy && sim_transactor_find(&self->route)) {
        self->busy = true;
        (strcmp(self->route.topic, SIM_TXN_TOPIC) == 0 ? fetch_records : fetch_offset)(self);
    }
    sim_after(&self->tick, sim_range(1, sim.calm ? 40LL * SIM_MS : sim.plan->faults_us / 20));
}

static void start_reader(reader *self, int number, const char *topic, int32_t partition) {
    *self = (reader){sim_route_new(topic, partition), number, .tick = {on_tick, self}};
    sim_after(&self->tick, 1);
}

static void begin(void) {
    if (!work.exists) return;
    work.producer_count = SIM_TXN_IDS + sim_percent(50);
    for (int i = 0; i < work.producer_count; i++)
        sim_transactor_start(&work.producers[i], i % SIM_TXN_IDS, sim_percent(50),
                             i >= SIM_TXN_IDS);
    for (int i = 0; i < SIM_TXN_PARTITIONS; i++)
        start_reader(&work.records[i], i, SIM_TXN_TOPIC, i);
    for (int i = 0; i < SIM_TXN_IDS; i++) start_reader(&work.offsets[i], i, GROUP_OFFSETS_TOPIC, 0);
}

static const char *unfinished(void) {
    if (!work.exists || !sim_transactions_are_intact()) return NULL;
    if (!producers_are_done()) return "a transaction cannot commit";
    TM_EACH (self, work.records, SIM_TXN_PARTITIONS) {
        if (!self->is_done) return "a transaction hangs in a partition";
    }
    TM_EACH (self, work.offsets, SIM_TXN_IDS) {
        if (!self->is_done) return "a transaction's offsets hang or are lost";
    }
    for (int32_t index = 0; index < SIM_TXN_PARTITIONS; index++)
        sim_transactions_check_all_read(index);
    return NULL;
}

static void end(void) {
    TM_EACH (producer, work.producers, work.producer_count) sim_cancel(&producer->tick);
    TM_EACH (self, work.records, SIM_TXN_PARTITIONS) sim_cancel(&self->tick);
    TM_EACH (self, work.offsets, SIM_TXN_IDS) sim_cancel(&self->tick);
    sim_transactions_end();
}

const sim_workload sim_transactions = {
    .plan = add_to_plan, .begin = begin, .unfinished = unfinished, .end = end};
