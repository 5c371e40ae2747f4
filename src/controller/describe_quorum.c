/* DescribeQuorum. Offsets count the entries of the Raft log, and the epoch is its term. */
#include "wire/gen/describe_quorum.h"
#include "controller/liveness.h"
#include "controller/service_state.h"

static const char topic_name[] = "__cluster_metadata";

void controller_describe_quorum_refuse(controller_call *call, int16_t error_code, tm_str message) {
    wire_describe_quorum_response *response = call->response;
    response->error_code = error_code;
    response->error_message = message;
}

static int64_t wall_time(const controller_service *service, int64_t loop_ms) {
    if (loop_ms < 0) return -1;
    return tm_loop_wall_ms(service->loop) - (tm_loop_now_ms(service->loop) - loop_ms);
}

static void describe_seats(controller_call *call, wire_describe_quorum_response_partition *out) {
    controller_service *service = call->service;
    wire_describe_quorum_response *response = call->response;
    response->nodes =
        wire_new(&call->arena, &wire_describe_quorum_response_node_type, service->roster.count);
    TM_EACH (seat, service->roster.seats, service->roster.count) {
        quorum_progress progress = quorum_progress_of(service->quorum, seat->node);
        wire_describe_quorum_replica *replica =
            seat->votes ? &out->current_voters[out->current_voters_count++]
                        : &out->observers[out->observers_count++];
        *replica = (wire_describe_quorum_replica){
            .replica_id = seat->node,
            .log_end_offset = progress.entries,
            .last_fetch_timestamp = wall_time(service, progress.heard_ms),
            .last_caught_up_timestamp = wall_time(service, progress.caught_up_ms)};
        wire_describe_quorum_response_listener listener = {
            tm_str_of(service->config->controller_listener->name), tm_str_of(seat->address.host),
            seat->address.port};
        response->nodes[response->nodes_count++] = (wire_describe_quorum_response_node){
            seat->node, tm_arena_copy(&call->arena, &listener, sizeof listener),
            listener.port != 0};
    }
}

/* Brokers are sent only the entries that change the metadata, so their lag counts those. */
static void describe_brokers(const controller *c, const controller_service *service,
                             wire_describe_quorum_response_partition *out) {
    TM_EACH (broker, c->image->brokers, c->image->broker_count) {
        const controller_pulse *pulse = controller_pulse_of(c, (*broker)->id);
        const controller_peer *peer = controller_peer_of(service, *broker);
        if (peer == NULL || pulse == NULL || !pulse->has_reported ||
            quorum_roster_find(&service->roster, peer->node) != NULL)
            continue;
        int64_t lag = tm_max(0, service->history.image->index - pulse->report.applied_index);
        int64_t heard = wall_time(service, peer->heard_ms);
        out->observers[out->observers_count++] =
            (wire_describe_quorum_replica){.replica_id = peer->node,
                                           .log_end_offset = out->high_watermark - lag,
                                           .last_fetch_timestamp = heard,
                                           .last_caught_up_timestamp = lag == 0 ? heard : -1};
    }
}

static bool asks_for_the_log(const wire_describe_quorum_request *request) {
    return request->topics_count == 1 && request->topics[0].partitions_count == 1 &&
           tm_str_equal(request->topics[0].topic_name, tm_str_of(topic_name)) &&
           request->topics[0].partitions[0].partition_index == 0;
}

static void list_partitions(controller_call *call, int16_t error_code) {
    const wire_describe_quorum_request *request = call->request;
    wire_describe_quorum_response *response = call->response;
    response->topics =
        wire_new(&call->arena, &wire_describe_quorum_response_topic_type, request->topics_count);
    TM_EACH (asked, request->topics, request->topics_count) {
        wire_describe_quorum_response_topic *topic = &response->topics[response->topics_count++];
        topic->topic_name = asked->topic_name;
        topic->partitions = wire_new(&call->arena, &wire_describe_quorum_response_partition_type,
                                     asked->partitions_count);
        TM_EACH (partition, asked->partitions, asked->partitions_count) {
            topic->partitions[topic->partitions_count].partition_index = partition->partition_index;
            topic->partitions[topic->partitions_count++].error_code = error_code;
        }
    }
}

bool controller_describe_quorum_run(controller *c, controller_call *call) {
    controller_service *service = call->service;
    if (service->roster.index == 0) {
        controller_describe_quorum_refuse(call, WIRE_UNSUPPORTED_VERSION,
                                          tm_str_of("This quorum cannot be described."));
        return true;
    }
    bool is_valid = asks_for_the_log(call->request);
    list_partitions(call, is_valid ? WIRE_NONE : WIRE_UNKNOWN_TOPIC_OR_PARTITION);
    if (!is_valid) return true;
    wire_describe_quorum_response_partition *out =
        ((wire_describe_quorum_response *)call->response)->topics[0].partitions;
    quorum_progress own = quorum_progress_of(service->quorum, service->config->node_id);
    out->leader_id = service->config->node_id;
    out->leader_epoch = (int32_t)own.term;
    out->high_watermark = own.committed;
    out->current_voters =
        TM_ARENA_NEW(&call->arena, wire_describe_quorum_replica, QUORUM_VOTERS_MAX);
    out->observers = TM_ARENA_NEW(&call->arena, wire_describe_quorum_replica,
                                  QUORUM_VOTERS_MAX + c->image->broker_count);
    describe_seats(call, out);
    describe_brokers(c, service, out);
    return true;
}
