#include "sim/clients/requests.h"

#include "sim/check/check.h"
#include "sim/check/ledger.h"

enum { ADMIN_TIMEOUT_MS = 5000, VALUE_BYTES_MAX = 64, KEYS = 13 };

static void send_call(sim_client *client, sim_call call, const wire_api *api, const void *request) {
    call.api = api;
    call.request = request;
    sim_client_call(client, call);
}

static void build_batch(const sim_write *write, tm_buf *out) {
    uint8_t value[VALUE_BYTES_MAX] = {0};
    tm_store_be64(value, (uint64_t)write->ticket);
    tm_bytes bytes = {value, (size_t)(8 + write->ticket * 13 % (VALUE_BYTES_MAX - 8))};
    wire_batch_builder builder;
    wire_batch_begin(&builder, out, 0, WIRE_CODEC_NONE);
    if (write->producer_id >= 0) {
        builder.batch.producer_id = write->producer_id;
        builder.batch.producer_epoch = 0;
        builder.batch.base_sequence = write->sequence;
    }
    for (int32_t i = 0; i < write->records; i++) {
        uint8_t key = (uint8_t)((write->ticket + 3LL * i) % KEYS);
        bool is_tombstone = i > 0 && write->ticket % 3 == 0; /* The first carries the ticket. */
        wire_batch_add(&builder, &(wire_record){.timestamp = sim_host_wall_ms(SIM_CLIENT_HOST),
                                                .key = {&key, sizeof key},
                                                .value = is_tombstone ? (tm_bytes){0} : bytes});
    }
    wire_batch_finish(&builder);
}

void sim_send_produce(const sim_route *route, sim_call call, const sim_write *write) {
    tm_buf batch = {0};
    build_batch(write, &batch);
    wire_produce_request_partition partition = {route->partition, {tm_buf_bytes(&batch)}};
    wire_produce_request_topic topic = {tm_str_of(route->topic), &partition, 1};
    wire_produce_request request = {.acks = write->acks,
                                    .timeout_ms = write->timeout_ms,
                                    .topic_data = &topic,
                                    .topic_data_count = 1};
    SIM_TRACE(SIM_CLIENT_HOST,
              "%s-%d: sends #%" PRId64 " to node %d: %d records, acks=%d, producer %" PRId64
              ", sequence %d",
              route->topic, route->partition, write->ticket, call.broker, write->records,
              write->acks, write->producer_id, write->sequence);
    if (write->acks == 0) call.reply = NULL;
    sim_ledger_sent(write->ticket);
    send_call(route->client, call, &wire_produce_api, &request);
    tm_buf_free(&batch);
}

void sim_send_fetch(const sim_route *route, sim_call call, int64_t offset, int32_t max_wait_ms,
                    int32_t bytes_max) {
    wire_fetch_request_partition partition = wire_fetch_request_partition_defaults;
    partition.partition = route->partition;
    partition.current_leader_epoch = route->leader_epoch;
    partition.fetch_offset = offset;
    partition.partition_max_bytes = bytes_max;
    wire_fetch_request_topic topic = {tm_str_of(route->topic), route->topic_id, &partition, 1};
    wire_fetch_request request = wire_fetch_request_defaults;
    request.max_wait_ms = max_wait_ms;
    request.min_bytes = 1;
    request.topics = &topic;
    request.topics_count = 1;
    send_call(route->client, call, &wire_fetch_api, &request);
}

void sim_send_list_offsets(const sim_route *route, sim_call call, int64_t timestamp) {
    wire_list_offsets_request_partition partition = {route->partition, -1, timestamp};
    wire_list_offsets_request_topic topic = {tm_str_of(route->topic), &partition, 1};
    wire_list_offsets_request request = {.replica_id = -1, .topics = &topic, .topics_count = 1};
    send_call(route->client, call, &wire_list_offsets_api, &request);
}

void sim_send_elect_leaders(const sim_route *route, sim_call call, bool unclean) {
    int32_t partition = route->partition;
    wire_elect_leaders_request_topic topic = {tm_str_of(route->topic), &partition, 1};
    wire_elect_leaders_request request = {(int8_t)unclean, &topic, 1, ADMIN_TIMEOUT_MS};
    SIM_TRACE(SIM_CLIENT_HOST, "%s-%d: asks for %s election", route->topic, partition,
              unclean ? "an UNCLEAN" : "a preferred");
    if (unclean) sim_check_allow_unclean(route->topic);
    call.version = 2;
    send_call(route->client, call, &wire_elect_leaders_api, &request);
}

void sim_send_delete_records(const sim_route *route, sim_call call, int64_t offset) {
    wire_delete_records_partition partition = {route->partition, offset};
    wire_delete_records_topic topic = {tm_str_of(route->topic), &partition, 1};
    wire_delete_records_request request = {&topic, 1, (int32_t)(call.timeout_us / SIM_MS / 2)};
    sim_partition *p = sim_partition_named(route->topic, route->partition);
    SIM_TRACE(SIM_CLIENT_HOST, "%s: asks to DELETE up to offset %" PRId64, p->name, offset);
    p->deletable_end = tm_max(p->deletable_end, offset >= 0 ? offset : INT64_MAX);
    call.version = sim_any_version(&wire_delete_records_api);
    send_call(route->client, call, &wire_delete_records_api, &request);
}

void sim_send_reassignment(const sim_route *route, sim_call call, const int32_t *brokers,
                           int32_t count) {
    wire_alter_partition_reassignments_request_partition partition = {
        route->partition, (int32_t *)brokers, count > 0 ? count : -1};
    wire_alter_partition_reassignments_request_topic topic = {tm_str_of(route->topic), &partition,
                                                              1};
    wire_alter_partition_reassignments_request request = {ADMIN_TIMEOUT_MS, true, &topic, 1};
    char text[SIM_NODES_MAX + 1] = "";
    for (int32_t i = 0; i < count; i++) text[i] = (char)('0' + brokers[i]);
    SIM_TRACE(SIM_CLIENT_HOST, "%s-%d: asks to %s%s", route->topic, route->partition,
              count > 0 ? "MOVE to brokers " : "CANCEL the move", text);
    call.version = 1;
    send_call(route->client, call, &wire_alter_partition_reassignments_api, &request);
}

void sim_send_init_producer_id(sim_client *client, sim_call call) {
    wire_init_producer_id_request request = {.producer_id = -1, .producer_epoch = -1};
    send_call(client, call, &wire_init_producer_id_api, &request);
}

void sim_send_create_topic(sim_client *client, sim_call call, const sim_topic_plan *plan) {
    wire_create_topics_request_config configs[SIM_SETTINGS_MAX];
    for (size_t i = 0; i < plan->settings.count; i++) {
        const char *setting = plan->settings.items[i], *equals = strchr(setting, '=');
        configs[i] = (wire_create_topics_request_config){{setting, (size_t)(equals - setting)},
                                                         tm_str_of(equals + 1)};
    }
    int32_t brokers[SIM_NODES_MAX];
    for (int id = 0; id < SIM_NODES_MAX; id++) brokers[id] = id;
    wire_create_topics_request_assignment assignment = {0, brokers, plan->replication_factor};
    wire_create_topics_request_topic topic = {
        .name = tm_str_of(plan->name),
        .num_partitions = plan->in_broker_order ? -1 : plan->partitions,
        .replication_factor = (int16_t)(plan->in_broker_order ? -1 : plan->replication_factor),
        .assignments = &assignment,
        .assignments_count = plan->in_broker_order,
        .configs = configs,
        .configs_count = (int32_t)plan->settings.count,
    };
    wire_create_topics_request request = {
        .topics = &topic, .topics_count = 1, .timeout_ms = ADMIN_TIMEOUT_MS};
    call.version = 7;
    send_call(client, call, &wire_create_topics_api, &request);
}

const wire_produce_response_partition *sim_produce_answer(const void *response) {
    const wire_produce_response *r = response;
    SIM_REQUIRE(r->responses_count == 1 && r->responses->partition_responses_count == 1, "protocol",
                "a Produce response lacks its partition");
    return r->responses->partition_responses;
}

const wire_fetch_response_partition *sim_fetch_answer(const void *response) {
    const wire_fetch_response *r = response;
    SIM_REQUIRE(r->responses_count == 1 && r->responses->partitions_count == 1, "protocol",
                "a Fetch response lacks its partition");
    return r->responses->partitions;
}

const wire_list_offsets_response_partition *sim_list_offsets_answer(const void *response) {
    const wire_list_offsets_response *r = response;
    SIM_REQUIRE(r->topics_count == 1 && r->topics->partitions_count == 1, "protocol",
                "a ListOffsets response lacks its partition");
    return r->topics->partitions;
}
