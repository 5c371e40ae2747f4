#include "sim/clients/transactor.h"

#include "group/shard.h"
#include "sim/clients/requests.h"
#include "txn/shard.h"
#include "wire/batch.h"
#include "wire/gen/find_coordinator.h"

#define NO_ANSWER WIRE_NETWORK_EXCEPTION

static const char *const step_names[] = {"InitProducerId",  "AddPartitionsToTxn", "Produce",
                                         "AddOffsetsToTxn", "TxnOffsetCommit",    "EndTxn"};
static const coord_producer nobody = {-1, -1};

tm_str sim_transactor_name(int id) {
    return tm_str_of(id == 0 ? "x" : "y");
}

bool sim_transactor_find(sim_route *route) {
    if (sim_partition_named(route->topic, route->partition) != NULL) return sim_route_find(route);
    wire_find_coordinator_request request = {
        .key = sim_transactor_name(0),
        .key_type = (int8_t)(strcmp(route->topic, TXN_STATE_TOPIC) == 0)};
    sim_client_call(route->client, (sim_call){sim_any_broker(), &wire_find_coordinator_api, 2,
                                              &request, SIM_SECOND, sim_ignore_reply});
    return false;
}

static sim_route *route_of(sim_transactor *self) {
    if (self->step == SIM_TXN_WRITE) return &self->partitions[self->partition];
    return self->step == SIM_TXN_WRITE_OFFSETS ? &self->offsets : &self->coordinator;
}

/* ---- What comes next ---- */

static void become(sim_transactor *self, coord_producer producer) {
    self->producer = producer;
    self->has_strays = false;
    memset(self->sequences, 0, sizeof self->sequences);
}

static void decide(sim_transactor *self, bool commits) {
    self->commits = commits;
    self->step = SIM_TXN_END;
}

static void plan_next_write(sim_transactor *self) {
    if (self->writes_left-- > 0) {
        self->partition = (int32_t)sim_range(0, SIM_TXN_PARTITIONS - 1);
        self->write = sim_transaction_new_write(self->transaction, self->partition);
        self->step = self->bumps_epoch ? SIM_TXN_WRITE : SIM_TXN_ADD;
    } else if (sim.calm || sim_percent(50)) {
        self->step = self->bumps_epoch ? SIM_TXN_WRITE_OFFSETS : SIM_TXN_ADD_OFFSETS;
    } else {
        decide(self, sim_percent(70));
    }
}

static void begin_transaction(sim_transactor *self) {
    self->transaction = sim_transaction_begin(self->id);
    self->began_in_calm = sim.calm;
    self->writes_left = (int32_t)sim_range(1, 3);
    plan_next_write(self);
}

static void after_end(sim_transactor *self) {
    sim_transaction_ended(self->transaction, self->commits);
    self->is_done = self->commits && self->began_in_calm;
    /* In the older protocol, only a new epoch keeps strays out of the next transaction. */
    if (self->has_strays) {
        self->step = SIM_TXN_INIT;
    } else if (!self->is_done) {
        begin_transaction(self);
    }
}

static void succeed(sim_transactor *self) {
    switch (self->step) {
    case SIM_TXN_INIT: begin_transaction(self); break;
    case SIM_TXN_ADD: self->step = SIM_TXN_WRITE; break;
    case SIM_TXN_WRITE:
        self->sequences[self->partition]++;
        plan_next_write(self);
        break;
    case SIM_TXN_ADD_OFFSETS: self->step = SIM_TXN_WRITE_OFFSETS; break;
    case SIM_TXN_WRITE_OFFSETS:
        sim_transaction_offsets_written(self->transaction);
        decide(self, sim.calm || sim_percent(70));
        break;
    case SIM_TXN_END: after_end(self); break;
    }
}

static void start_afresh(sim_transactor *self) {
    become(self, nobody);
    self->step = SIM_TXN_INIT;
}

static void retry_or_abort(sim_transactor *self) {
    route_of(self)->leader = SIM_NO_HOST;
    if (sim.calm || self->step == SIM_TXN_INIT || self->step == SIM_TXN_END || sim_percent(75))
        return;
    self->has_strays = true;
    decide(self, false);
}

static void on_outcome(sim_transactor *self, int16_t code) {
    wire_error error = (wire_error)code;
    int64_t pause_us = sim_percent(70) ? 1 : sim_range(1, sim.plan->faults_us / 30);
    SIM_TRACE(SIM_CLIENT_HOST, "producer %" PRId64 "/%d, transaction %" PRId64 ": %s got %s",
              self->producer.id, self->producer.epoch, self->transaction, step_names[self->step],
              wire_error_name(error));
    switch (error) {
    case WIRE_NONE: succeed(self); break;
    case NO_ANSWER: self->has_strays = true; /* Fall through. */
    case WIRE_COORDINATOR_LOAD_IN_PROGRESS:
    case WIRE_COORDINATOR_NOT_AVAILABLE:
    case WIRE_NOT_COORDINATOR:
    case WIRE_CONCURRENT_TRANSACTIONS:
    case WIRE_UNKNOWN_TOPIC_OR_PARTITION:
    case WIRE_NOT_LEADER_OR_FOLLOWER:
    case WIRE_REQUEST_TIMED_OUT:
    case WIRE_NOT_ENOUGH_REPLICAS:
    case WIRE_NOT_ENOUGH_REPLICAS_AFTER_APPEND:
    case WIRE_INVALID_REQUIRED_ACKS:
    case WIRE_KAFKA_STORAGE_ERROR:
        retry_or_abort(self);
        pause_us += sim_range(1, 50LL * SIM_MS);
        break;
    case WIRE_PRODUCER_FENCED:
    case WIRE_INVALID_PRODUCER_EPOCH:
    case WIRE_INVALID_TXN_STATE:
        sim_note(SIM_TXN_FENCED, SIM_CLIENT_HOST);
        start_afresh(self);
        if (self->is_rival) pause_us += sim_range(1, sim.plan->faults_us / 2);
        break;
    default:
        /* A deposed coordinator or leader may know too little, and so may one that has lost data.
         */
        SIM_REQUIRE(!sim.calm || !self->began_in_calm || !sim_transactions_are_intact(), "I16",
                    "%s got %s", step_names[self->step], wire_error_name(error));
        route_of(self)->leader = SIM_NO_HOST;
        start_afresh(self);
    }
    if (!sim.calm && sim_percent(2)) start_afresh(self);
    /* In a long seed it could otherwise sleep through the minute in which it must finish. */
    int64_t latest_us = sim.plan->faults_us + 30LL * SIM_SECOND;
    if (sim.now_us < latest_us) pause_us = tm_min(pause_us, latest_us - sim.now_us);
    sim_after(&self->tick, sim.calm && error == WIRE_NONE ? 1 : pause_us);
}

/* ---- Requests ---- */

static void on_initialized(void *context, const void *response) {
    const wire_init_producer_id_response *answer = response;
    if (answer != NULL && answer->error_code == WIRE_NONE)
        become(context, (coord_producer){answer->producer_id, answer->producer_epoch});
    on_outcome(context, (int16_t)(answer != NULL ? answer->error_code : NO_ANSWER));
}

static void on_added(void *context, const void *response) {
    const wire_add_partitions_to_txn_response *answer = response;
    const wire_added_txn_topic *topic =
        answer != NULL ? answer->results_by_topic_v3_and_below : NULL;
    on_outcome(context, (int16_t)(topic != NULL ? topic->results_by_partition->partition_error_code
                                                : NO_ANSWER));
}

static void on_written(void *context, const void *response) {
    sim_transactor *self = context;
    const wire_produce_response_partition *answer =
        response != NULL ? sim_produce_answer(response) : NULL;
    if (answer != NULL && answer->error_code == WIRE_NONE)
        sim_transaction_written(self->write, answer->base_offset);
    on_outcome(self, (int16_t)(answer != NULL ? answer->error_code : NO_ANSWER));
}

static void on_offsets_added(void *context, const void *response) {
    const wire_add_offsets_to_txn_response *answer = response;
    on_outcome(context, (int16_t)(answer != NULL ? answer->error_code : NO_ANSWER));
}

static void on_offsets_written(void *context, const void *response) {
    const wire_txn_offset_commit_response *answer = response;
    on_outcome(context,
               (int16_t)(answer != NULL ? answer->topics->partitions->error_code : NO_ANSWER));
}

static void on_ended(void *context, const void *response) {
    sim_transactor *self = context;
    const wire_end_txn_response *answer = response;
    if (answer != NULL && answer->error_code == WIRE_NONE && self->bumps_epoch)
        become(self, (coord_producer){answer->producer_id, answer->producer_epoch});
    on_outcome(self, (int16_t)(answer != NULL ? answer->error_code : NO_ANSWER));
}

static void ask(sim_transactor *self, const wire_api *api, int64_t version, const void *request,
                sim_reply *reply) {
    sim_route *route = route_of(self);
    sim_client_call(route->client,
                    (sim_call){route->leader, api, (int16_t)version, request,
                               sim_spread(5LL * SIM_MS, 2LL * SIM_SECOND), reply, self});
}

/* The newest version is transaction.version 2's. */
static int64_t version_of(const sim_transactor *self, const wire_api *api) {
    return self->bumps_epoch ? api->version_max : sim_range(api->version_min, api->version_max - 1);
}

static void send_write(sim_transactor *self) {
    uint8_t key[sizeof self->write];
    tm_store_be64(key, (uint64_t)self->write);
    tm_buf batch = {0};
    wire_batch_builder builder;
    wire_batch_begin(&builder, &batch, 0, WIRE_CODEC_NONE);
    builder.batch.attributes = WIRE_BATCH_TRANSACTIONAL;
    builder.batch.producer_id = self->producer.id;
    builder.batch.producer_epoch = self->producer.epoch;
    builder.batch.base_sequence = self->sequences[self->partition];
    wire_batch_add(&builder, &(wire_record){.timestamp = sim_host_wall_ms(SIM_CLIENT_HOST),
                                            .key = {key, sizeof key},
                                            .value = {key, sizeof key}});
    wire_batch_finish(&builder);
    wire_produce_request_partition partition = {self->partition, {tm_buf_bytes(&batch)}};
    wire_produce_request_topic topic = {tm_str_of(SIM_TXN_TOPIC), &partition, 1};
    ask(self, &wire_produce_api, version_of(self, &wire_produce_api),
        &(wire_produce_request){sim_transactor_name(self->id), -1, 1000, &topic, 1}, on_written);
    tm_buf_free(&batch);
}

static void send_offsets(sim_transactor *self) {
    tm_str name = sim_transactor_name(self->id);
    wire_txn_offset_commit_partition partition = {0, self->transaction, -1};
    wire_txn_offset_commit_topic topic = {tm_str_of(SIM_TXN_TOPIC), &partition, 1};
    ask(self, &wire_txn_offset_commit_api, version_of(self, &wire_txn_offset_commit_api),
        &(wire_txn_offset_commit_request){name, name, self->producer.id, self->producer.epoch, -1,
                                          .topics = &topic, .topics_count = 1},
        on_offsets_written);
}

static void send_step(sim_transactor *self) {
    tm_str name = sim_transactor_name(self->id);
    coord_producer me = self->producer;
    wire_txn_topic topic = {tm_str_of(SIM_TXN_TOPIC), &self->partition, 1};
    int32_t timeout_ms = !sim.calm && sim_percent(30) ? 300 : 10000;
    switch (self->step) {
    case SIM_TXN_INIT:
        ask(self, &wire_init_producer_id_api, sim_range(3, 5),
            &(wire_init_producer_id_request){name, timeout_ms, me.id, me.epoch}, on_initialized);
        break;
    case SIM_TXN_ADD:
        ask(self, &wire_add_partitions_to_txn_api, sim_any_version(&wire_add_partitions_to_txn_api),
            &(wire_add_partitions_to_txn_request){name, me.id, me.epoch, &topic, 1}, on_added);
        break;
    case SIM_TXN_WRITE: send_write(self); break;
    case SIM_TXN_ADD_OFFSETS:
        ask(self, &wire_add_offsets_to_txn_api, sim_any_version(&wire_add_offsets_to_txn_api),
            &(wire_add_offsets_to_txn_request){name, me.id, me.epoch, name}, on_offsets_added);
        break;
    case SIM_TXN_WRITE_OFFSETS: send_offsets(self); break;
    case SIM_TXN_END:
        if (self->commits) sim_transaction_asks_to_commit(self->transaction);
        ask(self, &wire_end_txn_api, version_of(self, &wire_end_txn_api),
            &(wire_end_txn_request){name, me.id, me.epoch, self->commits}, on_ended);
        break;
    }
}

static void on_tick(void *context) {
    sim_transactor *self = context;
    self->is_done |= sim.calm && (self->is_rival || !sim_transactions_are_intact());
    if (self->is_done) return;
    if (sim_transactor_find(route_of(self))) {
        send_step(self);
    } else {
        sim_after(&self->tick, sim_range(1, 100LL * SIM_MS));
    }
}

void sim_transactor_start(sim_transactor *self, int id, bool bumps_epoch, bool is_rival) {
    *self = (sim_transactor){id,
                             bumps_epoch,
                             is_rival,
                             .coordinator = sim_route_new(TXN_STATE_TOPIC, 0),
                             .offsets = sim_route_new(GROUP_OFFSETS_TOPIC, 0),
                             .producer = nobody,
                             .transaction = -1,
                             .tick = {on_tick, self}};
    for (int32_t index = 0; index < SIM_TXN_PARTITIONS; index++)
        self->partitions[index] = sim_route_new(SIM_TXN_TOPIC, index);
    sim_after(&self->tick, sim_range(1, is_rival ? sim.plan->faults_us : SIM_MS));
}
