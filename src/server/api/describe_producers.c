/* DescribeProducers: what any replica here remembers of its producers. */
#include "wire/gen/describe_producers.h"

#include "meta/topic_name.h"
#include "server/api/table.h"
#include "server/api/target.h"

enum {
    PRODUCERS_MAX = 1000 * 1000
}; /* Once a response has so many, it takes no more partitions. */

typedef TM_VEC(wire_describe_producers_state) state_list;

static void add_state(void *context, const log_producer_summary *producer) {
    state_list *states = context;
    TM_VEC_PUSH(states, (wire_describe_producers_state){
                            producer->id, producer->epoch, producer->last_sequence,
                            producer->last_timestamp, producer->coordinator_epoch,
                            producer->transaction_start});
}

static wire_error describe(server_request *request, tm_str name, size_t listed,
                           wire_describe_producers_partition *answer) {
    api_target target;
    tm_error ignored;
    if (meta_topic_name_check(name, &ignored) != TM_OK) return WIRE_INVALID_TOPIC_EXCEPTION;
    wire_error error = api_find_target(request, meta_image_topic(request->lane->image, name),
                                       answer->partition_index, &target);
    if (error != WIRE_NONE) return error;
    if (listed >= PRODUCERS_MAX) {
        answer->error_message = tm_str_of("The answer is full. Ask for fewer partitions at once.");
        return WIRE_INVALID_REQUEST;
    }
    state_list states = {0};
    error = node_partition_visit_producers(target.replica, add_state, &states);
    answer->active_producers =
        TM_ARENA_NEW(&request->arena, wire_describe_producers_state, states.count);
    TM_EACH (state, states.items, states.count)
        answer->active_producers[answer->active_producers_count++] = *state;
    TM_VEC_FREE(&states);
    return error;
}

void api_describe_producers(server_request *request) {
    const wire_describe_producers_request *body = request->body;
    tm_arena *arena = &request->arena;
    wire_describe_producers_response response = {
        .topics = WIRE_NEW(arena, wire_describe_producers_topic_result, body->topics_count)};
    size_t listed = 0;
    TM_EACH (topic, body->topics, body->topics_count) {
        wire_describe_producers_topic_result *answers = &response.topics[response.topics_count++];
        bool may = api_may(request, ACL_TOPIC, topic->name);
        answers->name = topic->name;
        answers->partitions =
            WIRE_NEW(arena, wire_describe_producers_partition, topic->partition_indexes_count);
        TM_EACH (index, topic->partition_indexes, topic->partition_indexes_count) {
            wire_describe_producers_partition *answer =
                &answers->partitions[answers->partitions_count++];
            answer->partition_index = *index;
            answer->error_code = (int16_t)(may ? describe(request, topic->name, listed, answer)
                                               : WIRE_TOPIC_AUTHORIZATION_FAILED);
            listed += (size_t)answer->active_producers_count;
        }
    }
    server_respond(request, &response);
}
