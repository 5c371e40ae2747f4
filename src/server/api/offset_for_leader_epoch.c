/* OffsetForLeaderEpoch: where an epoch ends in a leader's log. */
#include "wire/gen/offset_for_leader_epoch.h"
#include "server/api/table.h"
#include "server/api/target.h"

void api_offset_for_leader_epoch(server_request *request) {
    const wire_offset_for_leader_epoch_request *body = request->body;
    tm_arena *arena = &request->arena;
    wire_offset_for_leader_epoch_response response = wire_offset_for_leader_epoch_response_defaults;
    response.topics =
        WIRE_NEW(arena, wire_offset_for_leader_epoch_response_topic, body->topics_count);
    TM_EACH (topic, body->topics, body->topics_count) {
        const meta_topic *known = meta_image_topic(request->lane->image, topic->topic);
        wire_offset_for_leader_epoch_response_topic *answers =
            &response.topics[response.topics_count++];
        bool may = api_may(request, ACL_TOPIC, topic->topic);
        answers->topic = topic->topic;
        answers->partitions = WIRE_NEW(arena, wire_offset_for_leader_epoch_response_partition,
                                       topic->partitions_count);
        TM_EACH (wanted, topic->partitions, topic->partitions_count) {
            api_target target;
            meta_log_end end = {-1, -1};
            wire_error error = may ? api_find_target(request, known, wanted->partition, &target)
                                   : WIRE_TOPIC_AUTHORIZATION_FAILED;
            if (error == WIRE_NONE)
                error = node_partition_find_epoch_end(target.replica, wanted->current_leader_epoch,
                                                      wanted->leader_epoch, &end);
            answers->partitions[answers->partitions_count++] =
                (wire_offset_for_leader_epoch_response_partition){(int16_t)error, wanted->partition,
                                                                  end.epoch, end.offset};
        }
    }
    server_respond(request, &response);
}
