#include "wire/gen/describe_replicas.h"

#include "server/api/table.h"
#include "server/api/target.h"

static void describe(server_request *request, const meta_topic *topic,
                     wire_describe_replicas_response_partition *out) {
    const node_lane *lane = request->lane;
    api_target target;
    node_partition_status status = {0};
    out->error = (int16_t)api_find_target(request, topic, out->partition, &target);
    if (target.state == NULL) return;
    bool held = target.replica != NULL && node_partition_describe(target.replica, &status);
    const meta_partition *state = status.leads ? &status.state : target.state;
    out->leader = state->leader;
    out->leader_epoch = state->leader_epoch;
    if (status.leads) {
        out->high_watermark = status.high_watermark;
        out->log_start_offset = status.log_start_offset;
        out->min_insync_replicas = status.min_insync;
        out->required_acks = status.required_acks;
        out->last_stable_offset = status.stable_offset;
        out->open_transactions = status.open_transactions;
    } else {
        out->error = state->leader == META_NO_BROKER ? WIRE_LEADER_NOT_AVAILABLE
                                                     : WIRE_NOT_LEADER_OR_FOLLOWER;
    }
    out->replicas =
        WIRE_NEW(&request->arena, wire_describe_replicas_response_replica, state->replica_count);
    for (int slot = 0; slot < state->replica_count; slot++) {
        wire_describe_replicas_response_replica *replica = &out->replicas[out->replicas_count++];
        replica->broker = state->replicas[slot].broker;
        replica->in_sync = meta_slots_have(state->isr, slot);
        if (status.leads) {
            replica->log_end_offset = status.positions[slot];
            replica->cause = (int8_t)status.diagnoses[slot].cause;
            replica->records_per_second = status.diagnoses[slot].records_per_second;
            replica->remaining_ms = status.diagnoses[slot].remaining_ms;
        }
        if (held && replica->broker == lane->config->node_id)
            replica->log_end_offset = status.log_end_offset;
    }
    if (state->leader != META_NO_BROKER) return;
    out->awaited_brokers = TM_ARENA_NEW(&request->arena, int32_t, META_REPLICAS_MAX);
    out->awaited_brokers_count = meta_awaited_brokers(lane->image, state, out->awaited_brokers);
}

void api_describe_replicas(server_request *request) {
    const wire_describe_replicas_request *body = request->body;
    wire_describe_replicas_response response = wire_describe_replicas_response_defaults;
    response.topics =
        WIRE_NEW(&request->arena, wire_describe_replicas_response_topic, body->topics_count);
    TM_EACH (topic, body->topics, body->topics_count) {
        const meta_topic *known = meta_image_topic(request->lane->image, topic->name);
        wire_describe_replicas_response_topic *answers = &response.topics[response.topics_count++];
        bool may = api_may(request, ACL_TOPIC, topic->name);
        answers->name = topic->name;
        answers->partitions = WIRE_NEW(&request->arena, wire_describe_replicas_response_partition,
                                       topic->partitions_count);
        TM_EACH (index, topic->partitions, topic->partitions_count) {
            wire_describe_replicas_response_partition *answer =
                &answers->partitions[answers->partitions_count++];
            answer->partition = *index;
            answer->error = WIRE_TOPIC_AUTHORIZATION_FAILED;
            if (may) describe(request, known, answer);
        }
    }
    server_respond(request, &response);
}
