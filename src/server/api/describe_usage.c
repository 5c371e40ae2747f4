#include "wire/gen/describe_usage.h"

#include "node/usage.h"
#include "server/api/table.h"

static bool may_see(const server_request *request, tm_str topic) {
    return server_may_quietly(request, ACL_DESCRIBE, ACL_TOPIC, topic);
}

static bool hides_topics(const server_request *request) {
    for (const meta_topic *topic = NULL;
         server_has_acls(request) &&
         (topic = meta_image_next_topic(request->lane->image, topic)) != NULL;) {
        if (!may_see(request, topic->name)) return true;
    }
    return false;
}

void api_describe_usage(server_request *request) {
    node_usage usage = node_measure_usage(request->lane->node, &request->arena);
    wire_describe_usage_response response = {.disk_free_bytes = -1, .disk_total_bytes = -1};
    const meta_image *image = request->lane->image;
    response.cordoned_brokers = TM_ARENA_NEW(&request->arena, int32_t, image->broker_count);
    TM_EACH (broker, image->brokers, image->broker_count) {
        if (meta_image_is_cordoned(image, (*broker)->id))
            response.cordoned_brokers[response.cordoned_brokers_count++] = (*broker)->id;
    }
    const meta_broker *self = meta_image_broker(image, request->lane->config->node_id);
    response.storage_full = self != NULL && self->storage_full;
    response.hides_topics = hides_topics(request);
    response.topics =
        WIRE_NEW(&request->arena, wire_describe_usage_response_topic, usage.topic_count);
    TM_EACH (topic, usage.topics, usage.topic_count) {
        if (!may_see(request, topic->name)) continue;
        const node_traffic *traffic = &topic->traffic;
        response.topics[response.topics_count++] = (wire_describe_usage_response_topic){
            topic->name,        traffic->bytes_in, traffic->records_in,
            traffic->bytes_out, topic->size_bytes, topic->under_min_isr};
    }
    TM_EACH (disk, usage.disks, usage.disk_count) {
        if (response.disk_free_bytes >= 0 && disk->space.free_bytes >= response.disk_free_bytes)
            continue;
        response.disk_free_bytes = disk->space.free_bytes;
        response.disk_total_bytes = disk->space.total_bytes;
    }
    server_respond(request, &response);
}
