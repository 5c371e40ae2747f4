#include "wire/gen/create_partitions.h"

#include "controller/assignment.h"
#include "controller/move.h"
#include "controller/open_call.h"
#include "controller/placement.h"
#include "controller/repeats.h"
#include "meta/topic_name.h"
#include "wire/wire.h"

typedef struct {
    controller *c;
    controller_call *call;
    const wire_create_partitions_request_topic *wish;
    wire_create_partitions_response_result *result;
    const meta_topic *topic;
    int32_t added, factor;
    int32_t *allowance; /* How many more the request may add. */
} growth;

#define REFUSE(g, ...) CONTROLLER_REFUSE((g)->call, (g)->result, __VA_ARGS__)

static bool check_count(growth *g) {
    int32_t count = g->wish->count, present = g->topic->partition_count;
    if (meta_topic_is_internal(g->topic->name)) {
        return REFUSE(g, WIRE_INVALID_REQUEST,
                      "%s cannot grow: groups would no longer find their offsets.",
                      g->topic->name.data);
    }
    if (count == present)
        return REFUSE(g, WIRE_INVALID_PARTITIONS, "Topic already has %d partition(s).", present);
    if (count < present) {
        return REFUSE(g, WIRE_INVALID_PARTITIONS,
                      "The topic has %d partitions, and cannot shrink to %d.", present, count);
    }
    g->added = count - present;
    g->factor = controller_move_target(meta_topic_partition(g->topic, 0)).count;
    return g->added <= *g->allowance ||
           REFUSE(g, WIRE_POLICY_VIOLATION, "One request may create at most %d partitions.",
                  CONTROLLER_CALL_PARTITIONS_MAX);
}

static bool check_assignments(growth *g) {
    if (g->wish->assignments_count != g->added) {
        return REFUSE(g, WIRE_INVALID_REPLICA_ASSIGNMENT,
                      "The request adds %d partition(s), but has assignments for %d.", g->added,
                      g->wish->assignments_count);
    }
    int32_t index = g->topic->partition_count;
    TM_EACH (a, g->wish->assignments, g->added) {
        tm_error err;
        if (controller_check_first_replicas(g->c->image, index, a->broker_ids, a->broker_ids_count,
                                            &err) != TM_OK) {
            return REFUSE(g, WIRE_INVALID_REPLICA_ASSIGNMENT, "%s", err.message);
        }
        if (a->broker_ids_count != g->factor) {
            return REFUSE(g, WIRE_INVALID_REPLICA_ASSIGNMENT,
                          "Partition %d is assigned %d replicas, but the topic's first has %d.",
                          index, a->broker_ids_count, g->factor);
        }
        index++;
    }
    return true;
}

static bool check_brokers(growth *g) {
    tm_error err;
    return controller_check_factor(g->c->image, g->factor, false, &err) == TM_OK ||
           REFUSE(g, WIRE_INVALID_REPLICATION_FACTOR, "%s", err.message);
}

static bool check_room(growth *g) {
    config_pairs configs = {g->topic->configs, g->topic->config_count};
    tm_error err;
    return (controller_check_room(g->c, g->added, g->added * g->factor, 0, &err) == TM_OK &&
            controller_call_rewrite(g->call, configs, &err) == TM_OK) ||
           REFUSE(g, WIRE_POLICY_VIOLATION, "%s", err.message);
}

static void grow(growth *g) {
    controller *c = g->c;
    int32_t *ids = TM_ARENA_NEW(&g->call->arena, int32_t, g->added * g->factor), *next = ids;
    if (g->wish->assignments_count < 0) controller_place(c, g->added, g->factor, ids);
    TM_EACH (a, g->wish->assignments, g->wish->assignments_count) {
        TM_EACH (id, a->broker_ids, g->factor) *next++ = *id;
    }
    meta_topic *topic = meta_topic_edit(g->topic);
    controller_add_partitions(c->image, topic, ids, g->added, g->factor);
    controller_note_topic(&c->notes, NOTE_TOPIC_CHANGED, topic, 0, NULL, "from %d to %d partitions",
                          g->topic->partition_count, topic->partition_count);
    controller_put_topic(c, topic);
}

static bool decide(growth *g, bool validate_only) {
    g->topic = meta_image_topic(g->c->image, g->wish->name);
    if (g->topic == NULL)
        return REFUSE(g, WIRE_UNKNOWN_TOPIC_OR_PARTITION, "No topic has this name.");
    /* The first attempt may have done it. */
    if (g->call->repeated_since >= 0 && g->wish->count == g->topic->partition_count) return true;
    if (!check_count(g)) return false;
    if (!(g->wish->assignments_count >= 0 ? check_assignments(g) : check_brokers(g))) return false;
    if (!check_room(g)) return false;
    *g->allowance -= g->added;
    if (!validate_only) grow(g);
    return true;
}

bool controller_create_partitions_run(controller *c, controller_call *call) {
    const wire_create_partitions_request *request = call->request;
    wire_create_partitions_response *response = call->response;
    int32_t count = request->topics_count, allowance = CONTROLLER_CALL_PARTITIONS_MAX;
    tm_str *names = TM_ARENA_NEW(&call->arena, tm_str, count);
    for (int32_t at = 0; at < count; at++) names[at] = request->topics[at].name;
    const controller_repeat *repeats = controller_find_repeats(names, count, &call->arena);
    response->results = WIRE_NEW(&call->arena, wire_create_partitions_response_result, count);
    for (int32_t at = 0; at < count; at++) {
        if (repeats[at] == CONTROLLER_REPETITION) continue;
        growth g = {c, call, &request->topics[at], &response->results[response->results_count++],
                    .allowance = &allowance};
        g.result->name = names[at];
        if (repeats[at] == CONTROLLER_UNIQUE) {
            (void)decide(&g, request->validate_only);
        } else {
            (void)REFUSE(&g, WIRE_INVALID_REQUEST, "The request names this topic twice.");
        }
    }
    return true;
}

void controller_create_partitions_refuse(controller_call *call, int16_t error_code,
                                         tm_str message) {
    const wire_create_partitions_request *request = call->request;
    wire_create_partitions_response *response = call->response;
    response->results =
        WIRE_NEW(&call->arena, wire_create_partitions_response_result, request->topics_count);
    TM_EACH (topic, request->topics, request->topics_count) {
        response->results[response->results_count++] =
            (wire_create_partitions_response_result){topic->name, error_code, message};
    }
}
