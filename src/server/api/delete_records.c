/* DeleteRecords: moves log starts, and answers once every replica in sync has followed. */
#include "wire/gen/delete_records.h"

#include "meta/topic_name.h"
#include "server/api/table.h"
#include "server/api/target.h"

enum { POLL_MS = 10 };

/* A partition that is still waited for has the error REQUEST_TIMED_OUT. */
typedef struct {
    wire_delete_records_response response;
    int64_t deadline_ms;
} deletion;

static wire_error try_partition(server_request *request, const meta_topic *topic,
                                wire_delete_records_partition *wanted, int64_t *low_watermark) {
    api_target target;
    wire_error error = api_find_target(request, topic, wanted->partition_index, &target);
    if (target.state != NULL && meta_topic_is_internal(topic->name))
        return WIRE_INVALID_TOPIC_EXCEPTION;
    if (error == WIRE_NONE)
        error = node_partition_delete_records(target.replica, &wanted->offset, low_watermark);
    if (error == WIRE_OFFSET_NOT_AVAILABLE ||
        (error == WIRE_NONE && *low_watermark < wanted->offset))
        return WIRE_REQUEST_TIMED_OUT;
    return error;
}

static void try_all(server_request *request) {
    wire_delete_records_request *body = request->body;
    deletion *state = request->state;
    bool waits = false;
    for (int32_t t = 0; t < body->topics_count; t++) {
        const meta_topic *topic = meta_image_topic(request->lane->image, body->topics[t].name);
        for (int32_t i = 0; i < body->topics[t].partitions_count; i++) {
            wire_delete_records_partition_result *answer = &state->response.topics[t].partitions[i];
            if (answer->error_code != WIRE_REQUEST_TIMED_OUT) continue;
            answer->low_watermark = -1;
            answer->error_code = (int16_t)try_partition(
                request, topic, &body->topics[t].partitions[i], &answer->low_watermark);
            waits |= answer->error_code == WIRE_REQUEST_TIMED_OUT;
        }
    }
    int64_t now_ms = server_now_ms(request);
    if (waits && now_ms < state->deadline_ms) {
        server_wait_until(request, tm_min(now_ms + POLL_MS, state->deadline_ms), try_all);
    } else {
        server_respond(request, &state->response);
    }
}

void api_delete_records(server_request *request) {
    const wire_delete_records_request *body = request->body;
    tm_arena *arena = &request->arena;
    deletion *state = TM_ARENA_NEW(arena, deletion, 1);
    state->deadline_ms = server_now_ms(request) + body->timeout_ms;
    state->response.topics = WIRE_NEW(arena, wire_delete_records_topic_result, body->topics_count);
    TM_EACH (topic, body->topics, body->topics_count) {
        wire_delete_records_topic_result *answers =
            &state->response.topics[state->response.topics_count++];
        wire_error first = api_may(request, ACL_TOPIC, topic->name)
                               ? WIRE_REQUEST_TIMED_OUT
                               : WIRE_TOPIC_AUTHORIZATION_FAILED;
        answers->name = topic->name;
        answers->partitions =
            WIRE_NEW(arena, wire_delete_records_partition_result, topic->partitions_count);
        TM_EACH (wanted, topic->partitions, topic->partitions_count) {
            answers->partitions[answers->partitions_count++] =
                (wire_delete_records_partition_result){.partition_index = wanted->partition_index,
                                                       .low_watermark = -1,
                                                       .error_code = (int16_t)first};
        }
    }
    request->state = state;
    try_all(request);
}
