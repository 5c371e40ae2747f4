/* ListPartitionReassignments. The controller answers, since a broker whose metadata lags would
 * report a reassignment that has just begun as done. */
#include "controller/open_call.h"
#include "wire/gen/list_partition_reassignments.h"
#include "wire/wire.h"

typedef wire_list_partition_reassignments_response_partition listed_partition;
typedef wire_list_partition_reassignments_response_topic listed_topic;

/* As in Kafka, the replicas that stay come first, in their new order. */
static listed_partition describe(int32_t index, const meta_partition *partition, tm_arena *arena) {
    int32_t count = partition->replica_count;
    listed_partition out = {.partition_index = index,
                            .replicas = TM_ARENA_NEW(arena, int32_t, count),
                            .adding_replicas = TM_ARENA_NEW(arena, int32_t, count),
                            .removing_replicas = TM_ARENA_NEW(arena, int32_t, count)};
    TM_EACH (slot, partition->move.order, count) {
        int32_t id = partition->replicas[*slot].broker;
        out.replicas[out.replicas_count++] = id;
        if (meta_slots_have(partition->move.removing, *slot)) {
            out.removing_replicas[out.removing_replicas_count++] = id;
        } else if (meta_slots_have(partition->move.adding, *slot)) {
            out.adding_replicas[out.adding_replicas_count++] = id;
        }
    }
    return out;
}

/* `indexes` is NULL for the first `count`. */
static void list(controller_call *call, const meta_topic *topic, const int32_t *indexes,
                 int32_t count) {
    wire_list_partition_reassignments_response *response = call->response;
    listed_topic *out = NULL;
    for (int32_t at = 0; at < count; at++) {
        int32_t index = indexes != NULL ? indexes[at] : at;
        const meta_partition *partition = meta_topic_partition(topic, index);
        if (partition == NULL || !meta_partition_is_moving(partition)) continue;
        if (out == NULL) {
            out = &response->topics[response->topics_count++];
            out->name = topic->name;
            out->partitions = TM_ARENA_NEW(&call->arena, listed_partition, count - at);
        }
        out->partitions[out->partitions_count++] = describe(index, partition, &call->arena);
    }
}

bool controller_list_reassignments_run(controller *c, controller_call *call) {
    const wire_list_partition_reassignments_request *request = call->request;
    wire_list_partition_reassignments_response *response = call->response;
    const meta_image *image = c->image;
    bool all = request->topics_count < 0;
    int64_t count = 0;
    TM_EACH (wish, request->topics, request->topics_count) count += wish->partition_indexes_count;
    if (count > META_PARTITIONS_MAX) {
        controller_list_reassignments_refuse(
            call, WIRE_POLICY_VIOLATION,
            tm_str_of("The request names more partitions than a cluster may have."));
        return true;
    }
    response->error_message = (tm_str){0};
    response->topics =
        TM_ARENA_NEW(&call->arena, listed_topic, all ? image->topic_count : request->topics_count);
    for (const meta_topic *topic = NULL;
         all && (topic = meta_image_next_topic(image, topic)) != NULL;)
        list(call, topic, NULL, topic->partition_count);
    TM_EACH (wish, request->topics, request->topics_count) {
        const meta_topic *topic = meta_image_topic(image, wish->name);
        if (topic != NULL)
            list(call, topic, wish->partition_indexes, wish->partition_indexes_count);
    }
    return true;
}

void controller_list_reassignments_refuse(controller_call *call, int16_t error_code,
                                          tm_str message) {
    wire_list_partition_reassignments_response *response = call->response;
    response->error_code = error_code;
    response->error_message = message;
}
