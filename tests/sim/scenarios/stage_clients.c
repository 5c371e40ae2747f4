#include "sim/scenarios/stage_clients.h"

#include "sim/check/ledger.h"
#include "sim/scenarios/stage.h"
#include "wire/gen/metadata.h"

enum { WRITE_TIMEOUT_MS = 5000, PRODUCER_ID = 7 };

static TM_VEC(attempt *) attempts;

static struct {
    int16_t acks;
    int64_t pace_us;
    size_t first;
    sim_route route;
    tm_timer tick;
} load;

typedef struct {
    bool answered;
    wire_error error;
    int64_t offset;
} answer;

static sim_route new_route(void) {
    return sim_route_new("t", 0);
}

static void on_written(void *context, const void *response) {
    attempt *a = context;
    *a = (attempt){a->write, true, WIRE_NETWORK_EXCEPTION, -1};
    if (response == NULL) return;
    a->error = (wire_error)sim_produce_answer(response)->error_code;
    a->offset = sim_produce_answer(response)->base_offset;
    SIM_TRACE(SIM_CLIENT_HOST, "#%" PRId64 " gets %s, offset %" PRId64, a->write.ticket,
              wire_error_name(a->error), a->offset);
    sim_ledger_answered(partition(), a->write.ticket, a->error, a->offset);
}

static attempt *send_on(const sim_route *route, int id, sim_write write) {
    attempt *a = TM_NEW(attempt);
    a->write = write;
    TM_VEC_PUSH(&attempts, a);
    sim_send_produce(route, (sim_call){id, .version = 10, .reply = on_written, .context = a},
                     &write);
    return a;
}

static sim_write one_record(int16_t acks) {
    return (sim_write){sim_ledger_new_ticket(), 1, acks, -1, 0, WRITE_TIMEOUT_MS};
}

/* Each has a connection of its own, so that no answer waits behind another. */
attempt *send_write(int id, sim_write write) {
    sim_route route = new_route();
    return send_on(&route, id, write);
}

void send_in_order(int id, const sim_write *writes, size_t count, attempt **out) {
    sim_route route = new_route();
    for (size_t i = 0; i < count; i++) out[i] = send_on(&route, id, writes[i]);
}

attempt *produce(int id, int16_t acks) {
    return send_write(id, one_record(acks));
}

attempt *produce_idempotent(int id, int16_t acks) {
    sim_write write = one_record(acks);
    write.producer_id = PRODUCER_ID;
    return send_write(id, write);
}

attempt *retry(int id, const attempt *earlier) {
    return send_write(id, earlier->write);
}

wire_error outcome(const attempt *a) {
    UNTIL(a->answered);
    return a->error;
}

void commit(int count) {
    while (count-- > 0) EXPECT(outcome(produce(leader(), ALL)) == WIRE_NONE);
}

void append(int count) {
    while (count-- > 0) EXPECT(outcome(produce(leader(), 1)) == WIRE_NONE);
}

void use_acks_2(void) {
    EXPECT(outcome(produce(A, 2)) == WIRE_NONE);
    UNTIL(partition()->state.quorum == 2 && has_current_metadata(A) && hw(A) == leo(A));
}

static void on_load_tick(void *context TM_UNUSED) {
    if (leader() != NOBODY) send_on(&load.route, leader(), one_record(load.acks));
    sim_after(&load.tick, load.pace_us);
}

void begin_load(int16_t acks, int64_t pace_us) {
    load.acks = acks;
    load.pace_us = pace_us;
    load.first = attempts.count;
    load.route = new_route();
    load.tick.run = on_load_tick;
    sim_after(&load.tick, 0);
}

attempt *const *end_load(size_t *count) {
    sim_cancel(&load.tick);
    UNTIL(sim_clients_unanswered() == 0);
    *count = attempts.count - load.first;
    return attempts.items + load.first;
}

static void on_fetched(void *context, const void *response) {
    EXPECT(response != NULL);
    const wire_fetch_response_partition *part = sim_fetch_answer(response);
    int64_t end = sim_ledger_consumed(history.partitions.items[0], part->records.bytes, 0,
                                      part->high_watermark);
    *(answer *)context = (answer){true, (wire_error)part->error_code, tm_max(end, 0)};
}

int64_t readable(void) {
    sim_route route = new_route();
    answer a = {0};
    sim_send_fetch(&route, (sim_call){leader(), .version = 12, .reply = on_fetched, .context = &a},
                   0, 0, 1 << 20);
    UNTIL(a.answered);
    EXPECT(a.error == WIRE_NONE);
    return a.offset;
}

static void on_listed(void *context, const void *response) {
    EXPECT(response != NULL);
    const wire_list_offsets_response_partition *part = sim_list_offsets_answer(response);
    *(answer *)context = (answer){true, (wire_error)part->error_code, part->offset};
}

wire_error latest_offset(int64_t *offset) {
    sim_route route = new_route();
    answer a = {0};
    sim_send_list_offsets(
        &route, (sim_call){leader(), .version = 7, .reply = on_listed, .context = &a}, SIM_LATEST);
    UNTIL(a.answered);
    *offset = a.offset;
    return a.error;
}

static void on_described(void *context, const void *response) {
    const wire_metadata_response *metadata = response;
    EXPECT(metadata != NULL && metadata->topics_count == 1 &&
           metadata->topics->partitions_count == 1);
    *(answer *)context = (answer){true, (wire_error)metadata->topics->partitions->error_code};
}

wire_error metadata_error(int id) {
    wire_metadata_request_topic topic = {.name = tm_str_of("t")};
    wire_metadata_request request = {.topics = &topic, .topics_count = 1};
    answer a = {0};
    sim_client_call(sim_client_new(), (sim_call){id, &wire_metadata_api, 12, &request,
                                                 .reply = on_described, .context = &a});
    UNTIL(a.answered);
    return a.error;
}

static void on_deleted(void *context, const void *response) {
    const wire_delete_records_response *results = response;
    EXPECT(results != NULL && results->topics_count == 1 && results->topics->partitions_count == 1);
    *(answer *)context = (answer){true, (wire_error)results->topics->partitions->error_code};
}

wire_error delete_records(int64_t end) {
    sim_route route = new_route();
    answer a = {0};
    sim_send_delete_records(
        &route, (sim_call){leader(), .timeout_us = SIM_SECOND, .reply = on_deleted, .context = &a},
        end);
    UNTIL(a.answered);
    return a.error;
}

static void on_reassigned(void *context, const void *response) {
    const wire_alter_partition_reassignments_response *results = response;
    EXPECT(results != NULL && results->responses_count == 1 &&
           results->responses->partitions_count == 1);
    *(answer *)context = (answer){true, (wire_error)results->responses->partitions->error_code};
}

wire_error reassign(const char *brokers) {
    int32_t ids[SIM_NODES_MAX], count = 0;
    for (; brokers != NULL && brokers[count] != '\0'; count++) ids[count] = brokers[count] - 'A';
    sim_route route = new_route();
    answer a = {0};
    sim_send_reassignment(&route, (sim_call){leader(), .reply = on_reassigned, .context = &a}, ids,
                          count);
    UNTIL(a.answered);
    return a.error;
}

static void on_elected(void *context, const void *response) {
    const wire_elect_leaders_response *results = response;
    EXPECT(results != NULL && results->replica_election_results_count == 1);
    *(answer *)context =
        (answer){true, (wire_error)results->replica_election_results->partition_result->error_code};
}

void elect_preferred(void) {
    sim_route route = new_route();
    answer a = {0};
    sim_send_elect_leaders(&route, (sim_call){leader(), .reply = on_elected, .context = &a}, false);
    UNTIL(a.answered);
    EXPECT(a.error == WIRE_NONE);
}

void stage_clients_end(void) {
    TM_EACH (a, attempts.items, attempts.count) free(*a);
    TM_VEC_FREE(&attempts);
}
