/* ListOffsets and OffsetForLeaderEpoch: where a time or an epoch lies in a leader's log. */
#include "server/api/table.h"
#include "server/api/target.h"
#include "wire/gen/list_offsets.h"
#include "wire/gen/offset_for_leader_epoch.h"

static wire_error find_offset(server_request *request, const meta_topic *topic,
                              const wire_list_offsets_request_partition *wanted,
                              log_record_time *found) {
    const wire_list_offsets_request *body = request->body;
    int16_t version = request->header.version;
    api_target target;
    if (wanted->timestamp < (version >= 7 ? NODE_LARGEST_TIME : NODE_EARLIEST_TIME))
        return WIRE_UNSUPPORTED_VERSION;
    wire_error error = api_find_target(request, topic, wanted->partition_index, &target);
    if (error != WIRE_NONE) return error;
    error = node_partition_find_offset(target.replica, request->lane->loop,
                                       wanted->current_leader_epoch, wanted->timestamp,
                                       body->isolation_level == API_READ_COMMITTED, found);
    return error == WIRE_OFFSET_NOT_AVAILABLE && version < 5 ? WIRE_LEADER_NOT_AVAILABLE : error;
}

typedef struct {
    const meta_topic *topic;
    const wire_list_offsets_request_partition *wanted;
    wire_list_offsets_response_partition *answer;
} offset_lookup;

static int compare_lookups(const void *left, const void *right) {
    const offset_lookup *a = left;
    const offset_lookup *b = right;
    if (a->topic == NULL || b->topic == NULL) return (a->topic != NULL) - (b->topic != NULL);
    int order = memcmp(&a->topic->id, &b->topic->id, sizeof a->topic->id);
    return order != 0 ? order
                      : (a->answer->partition_index > b->answer->partition_index) -
                            (a->answer->partition_index < b->answer->partition_index);
}

/* A partition that is named twice is refused, as in Kafka, which also bounds a request's work. */
static void look_up_all(server_request *request, offset_lookup *lookups, size_t count) {
    qsort(lookups, count, sizeof *lookups, compare_lookups);
    for (size_t i = 0; i < count; i++) {
        const offset_lookup *lookup = &lookups[i];
        bool repeated =
            lookup->topic != NULL && ((i > 0 && compare_lookups(lookup, lookup - 1) == 0) ||
                                      (i + 1 < count && compare_lookups(lookup, lookup + 1) == 0));
        log_record_time found;
        wire_error error = repeated ? WIRE_INVALID_REQUEST
                                    : find_offset(request, lookup->topic, lookup->wanted, &found);
        lookup->answer->error_code = (int16_t)error;
        if (error != WIRE_NONE) continue;
        lookup->answer->timestamp = found.timestamp;
        lookup->answer->offset = found.offset;
        lookup->answer->leader_epoch = found.epoch;
    }
}

void api_list_offsets(server_request *request) {
    const wire_list_offsets_request *body = request->body;
    tm_arena *arena = &request->arena;
    wire_list_offsets_response response = wire_list_offsets_response_defaults;
    size_t count = 0;
    TM_EACH (topic, body->topics, body->topics_count) count += (size_t)topic->partitions_count;
    offset_lookup *lookups = TM_ARENA_NEW(arena, offset_lookup, count);
    offset_lookup *next = lookups;
    response.topics = WIRE_NEW(arena, wire_list_offsets_response_topic, body->topics_count);
    TM_EACH (topic, body->topics, body->topics_count) {
        const meta_topic *known = meta_image_topic(request->lane->image, topic->name);
        wire_list_offsets_response_topic *answers = &response.topics[response.topics_count++];
        bool may = api_may(request, ACL_TOPIC, topic->name);
        answers->name = topic->name;
        answers->partitions =
            WIRE_NEW(arena, wire_list_offsets_response_partition, topic->partitions_count);
        TM_EACH (wanted, topic->partitions, topic->partitions_count) {
            wire_list_offsets_response_partition *answer =
                &answers->partitions[answers->partitions_count++];
            answer->partition_index = wanted->partition_index;
            answer->error_code = WIRE_TOPIC_AUTHORIZATION_FAILED;
            if (may) *next++ = (offset_lookup){known, wanted, answer};
        }
    }
    look_up_all(request, lookups, (size_t)(next - lookups));
    server_respond(request, &response);
}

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
