#include "server/api/target.h"

#include "server/connection.h"

wire_error api_find_target(server_request *request, const meta_topic *topic, int32_t index,
                           api_target *out) {
    node_lane *lane = request->lane;
    *out = (api_target){.state = meta_topic_partition(topic, index)};
    if (topic == NULL || out->state == NULL) return WIRE_UNKNOWN_TOPIC_OR_PARTITION;
    /* Asked first: the keeper may finish at any moment, and then the replica is current. */
    out->about_to_lead = out->state->leader == lane->config->node_id && node_lane_is_ahead(lane);
    out->replica = node_lane_partition(lane, topic->id, index);
    return out->replica != NULL ? WIRE_NONE : WIRE_NOT_LEADER_OR_FOLLOWER;
}

const meta_listener *api_broker_address(const server_request *request, const meta_broker *broker) {
    /* A list with no broker at all would leave the client nobody to ask again. */
    if (broker == NULL || (broker->fenced && broker->id != request->lane->config->node_id))
        return NULL;
    return meta_broker_listener(broker, request->connection->listener->name);
}

int32_t api_controller_id(const server_request *request) {
    const node_lane *lane = request->lane;
    const meta_broker *controller = meta_image_broker(lane->image, lane->controller_id);
    return api_broker_address(request, controller) != NULL ? controller->id : lane->config->node_id;
}

tm_str api_cluster_id(server_request *request) {
    return tm_arena_str(&request->arena,
                        tm_str_of(tm_uuid_format(request->lane->image->cluster_id).text));
}

void api_hint_leader(server_request *request, const meta_topic *topic, int32_t index,
                     wire_error error, wire_current_leader *hint, api_endpoints *endpoints) {
    const meta_image *image = request->lane->image;
    if (topic == NULL ||
        (error != WIRE_NOT_LEADER_OR_FOLLOWER && error != WIRE_FENCED_LEADER_EPOCH))
        return;
    const meta_partition *state = meta_topic_partition(topic, index);
    const meta_broker *leader = state != NULL ? meta_image_broker(image, state->leader) : NULL;
    const meta_listener *address = api_broker_address(request, leader);
    if (address == NULL) return;
    if (error == WIRE_NOT_LEADER_OR_FOLLOWER && leader->id == request->lane->config->node_id)
        return;

    *hint = (wire_current_leader){leader->id, state->leader_epoch};
    TM_EACH (endpoint, endpoints->items, endpoints->count) {
        if (endpoint->node_id == leader->id) return;
    }
    if (endpoints->items == NULL)
        endpoints->items = WIRE_NEW(&request->arena, wire_node_endpoint, image->broker_count);
    endpoints->items[endpoints->count++] = (wire_node_endpoint){
        leader->id, tm_str_of(address->host), address->port, tm_str_of(leader->rack)};
}
