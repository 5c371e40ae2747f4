#include "wire/gen/delete_topics.h"

#include "controller/open_call.h"
#include "controller/repeats.h"
#include "wire/wire.h"

enum { DISABLED_ERROR_SINCE_VERSION = 3 };

typedef wire_delete_topics_response_topic outcome;

/* Gives the response one item for each of the request's, in whichever version. */
static void list_topics(controller_call *call) {
    const wire_delete_topics_request *request = call->request;
    wire_delete_topics_response *response = call->response;
    response->responses_count = request->topics_count + request->topic_names_count;
    response->responses =
        WIRE_NEW(&call->arena, wire_delete_topics_response_topic, response->responses_count);
    outcome *next = response->responses;
    TM_EACH (topic, request->topics, request->topics_count)
        *next++ = (outcome){.name = topic->name, .topic_id = topic->topic_id};
    TM_EACH (name, request->topic_names, request->topic_names_count)
        *next++ = (outcome){.name = *name};
}

static void fail(outcome *item, int16_t error_code, const char *message) {
    item->error_code = error_code;
    item->error_message = tm_str_of(message);
}

static const meta_topic *find(const controller *c, const outcome *item) {
    return item->name.data != NULL ? meta_image_topic(c->image, item->name)
                                   : meta_image_topic_by_id(c->image, item->topic_id);
}

/* Equal for items that mean the same topic, whether by name or by id. */
static tm_str key_of(const controller *c, const outcome *item, tm_arena *arena) {
    const meta_topic *topic = find(c, item);
    if (topic == NULL && item->name.data != NULL) return item->name;
    tm_uuid id = topic != NULL ? topic->id : item->topic_id;
    return tm_arena_format(arena, "id %s", tm_uuid_format(id).text);
}

static void delete_one(controller *c, controller_call *call, outcome *item) {
    bool by_name = item->name.data != NULL, repeated = call->repeated_since >= 0;
    if (by_name != tm_uuid_is_zero(item->topic_id)) {
        fail(item, WIRE_INVALID_REQUEST, "Give either a topic's name or its id.");
        return;
    }
    const meta_topic *topic = find(c, item);
    if (topic == NULL) {
        if (repeated) return; /* The first attempt may have deleted it. */
        fail(item, by_name ? WIRE_UNKNOWN_TOPIC_OR_PARTITION : WIRE_UNKNOWN_TOPIC_ID,
             by_name ? "No topic has this name." : "No topic has this id.");
        return;
    }
    if (by_name && repeated && topic->created_index > call->repeated_since) {
        fail(item, WIRE_REQUEST_TIMED_OUT,
             "The controller changed, and a topic of this name was created meanwhile; it is kept.");
        return;
    }
    item->name = tm_arena_str(&call->arena, topic->name);
    item->topic_id = topic->id;
    controller_note_topic(&c->notes, NOTE_TOPIC_DELETED, topic, 0, NULL, "id %s, %d partitions",
                          tm_uuid_format(topic->id).text, topic->partition_count);
    controller_remove_topic(c, topic);
}

bool controller_delete_topics_run(controller *c, controller_call *call) {
    const wire_delete_topics_request *request = call->request;
    wire_delete_topics_response *response = call->response;
    if (!c->config->delete_topic_enable) {
        bool is_old = call->version < DISABLED_ERROR_SINCE_VERSION;
        controller_delete_topics_refuse(
            call, is_old ? WIRE_INVALID_REQUEST : WIRE_TOPIC_DELETION_DISABLED,
            tm_str_of("delete.topic.enable is false on the controller."));
        return true;
    }
    int32_t count = request->topics_count + request->topic_names_count;
    if (count > CONTROLLER_CALL_TOPICS_MAX) {
        controller_delete_topics_refuse(call, WIRE_POLICY_VIOLATION,
                                        tm_arena_format(&call->arena,
                                                        "One request may delete at most %d topics.",
                                                        CONTROLLER_CALL_TOPICS_MAX));
        return true;
    }
    list_topics(call);
    tm_str *keys = TM_ARENA_NEW(&call->arena, tm_str, count);
    for (int32_t at = 0; at < count; at++)
        keys[at] = key_of(c, &response->responses[at], &call->arena);
    const controller_repeat *repeats = controller_find_repeats(keys, count, &call->arena);
    response->responses_count = 0;
    for (int32_t at = 0; at < count; at++) {
        if (repeats[at] == CONTROLLER_REPETITION) continue;
        outcome *item = &response->responses[response->responses_count++];
        *item = response->responses[at];
        if (repeats[at] == CONTROLLER_UNIQUE) {
            delete_one(c, call, item);
        } else {
            fail(item, WIRE_INVALID_REQUEST, "The request names this topic twice.");
        }
    }
    return true;
}

void controller_delete_topics_refuse(controller_call *call, int16_t error_code, tm_str message) {
    wire_delete_topics_response *response = call->response;
    list_topics(call);
    TM_EACH (item, response->responses, response->responses_count) {
        item->error_code = error_code;
        item->error_message = message;
    }
}
