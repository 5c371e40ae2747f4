/* ElectLeaders. A partition's result stays "timed out" for as long as it is being worked on. */
#include "wire/gen/elect_leaders.h"

#include "controller/elections.h"
#include "controller/open_call.h"
#include "controller/rebalance.h"
#include "wire/wire.h"

enum { PREFERRED = 0, UNCLEAN = 1 };

typedef wire_elect_leaders_response_topic topic_result;
typedef wire_elect_leaders_response_partition result;

static void settle(result *item, int16_t error_code, const char *message) {
    item->error_code = error_code;
    item->error_message = tm_str_of(message);
}

static void list_named(controller_call *call, int16_t error_code, tm_str message) {
    const wire_elect_leaders_request *request = call->request;
    wire_elect_leaders_response *response = call->response;
    response->replica_election_results =
        WIRE_NEW(&call->arena, wire_elect_leaders_response_topic, request->topic_partitions_count);
    TM_EACH (topic, request->topic_partitions, request->topic_partitions_count) {
        result *items = TM_ARENA_NEW(&call->arena, result, topic->partitions_count);
        for (int32_t at = 0; at < topic->partitions_count; at++)
            items[at] = (result){topic->partitions[at], error_code, message};
        response->replica_election_results[response->replica_election_results_count++] =
            (topic_result){topic->topic, items, topic->partitions_count};
    }
}

static bool is_needed(int8_t type, const meta_partition *partition) {
    return type == PREFERRED ? partition->leader != partition->replicas[0].broker
                             : partition->leader == META_NO_BROKER;
}

/* As in Kafka, a request for everything does not hear of the partitions that need nothing. */
static void list_all(const controller *c, controller_call *call, int8_t type) {
    wire_elect_leaders_response *response = call->response;
    response->replica_election_results =
        WIRE_NEW(&call->arena, wire_elect_leaders_response_topic, c->image->topic_count);
    for (const meta_topic *topic = meta_image_next_topic(c->image, NULL); topic != NULL;
         topic = meta_image_next_topic(c->image, topic)) {
        result *items = TM_ARENA_NEW(&call->arena, result, topic->partition_count);
        int32_t count = 0;
        for (int32_t index = 0; index < topic->partition_count; index++) {
            if (is_needed(type, meta_topic_partition(topic, index)))
                items[count++] = (result){index, WIRE_REQUEST_TIMED_OUT};
        }
        response->replica_election_results[response->replica_election_results_count++] =
            (topic_result){tm_arena_str(&call->arena, topic->name), items, count};
    }
}

static void elect_preferred(controller *c, const controller_call *call, controller_partition_id id,
                            result *item) {
    if (controller_can_prefer(c, controller_partition(c, id))) {
        controller_prefer(c, id, call->deadline_ms);
        settle(item, WIRE_REQUEST_TIMED_OUT, "The leader has not handed over yet.");
    } else {
        settle(item, WIRE_PREFERRED_LEADER_NOT_AVAILABLE,
               "The preferred replica is not running and in sync, or there is no leader.");
    }
}

static void elect_unclean(controller *c, controller_partition_id id, result *item) {
    switch (controller_force_election(c, id)) {
    case CONTROLLER_ELECTED: settle(item, WIRE_NONE, NULL); break;
    case CONTROLLER_POLLING:
        settle(item, WIRE_REQUEST_TIMED_OUT, "No replica has said where its log ends.");
        break;
    case CONTROLLER_NO_CANDIDATE:
        settle(item, WIRE_ELIGIBLE_LEADERS_NOT_AVAILABLE, "No replica is running.");
        break;
    }
}

static void work_on(controller *c, const controller_call *call, tm_str name, result *item) {
    int8_t type = ((const wire_elect_leaders_request *)call->request)->election_type;
    const meta_topic *topic = meta_image_topic(c->image, name);
    const meta_partition *partition = meta_topic_partition(topic, item->partition_id);
    if (partition == NULL) {
        settle(item, WIRE_UNKNOWN_TOPIC_OR_PARTITION,
               topic == NULL ? "No topic has this name." : "The topic has no such partition.");
        return;
    }
    controller_partition_id id = {topic->id, item->partition_id};
    if (is_needed(type, partition) && type == PREFERRED) {
        elect_preferred(c, call, id, item);
    } else if (is_needed(type, partition)) {
        elect_unclean(c, id, item);
    } else if (call->runs > 0) {
        settle(item, WIRE_NONE, NULL);
    } else {
        settle(item, WIRE_ELECTION_NOT_NEEDED,
               type == PREFERRED ? "The preferred replica leads already." : "It has a leader.");
    }
}

bool controller_elect_leaders_run(controller *c, controller_call *call) {
    const wire_elect_leaders_request *request = call->request;
    wire_elect_leaders_response *response = call->response;
    if (request->election_type != PREFERRED && request->election_type != UNCLEAN) {
        controller_elect_leaders_refuse(
            call, WIRE_INVALID_REQUEST,
            tm_str_of("The election type must be 0 (preferred) or 1 (unclean)."));
        return true;
    }
    if (call->runs == 0 && request->topic_partitions_count < 0) {
        list_all(c, call, request->election_type);
    } else if (call->runs == 0) {
        list_named(call, WIRE_REQUEST_TIMED_OUT, (tm_str){0});
    }
    bool done = true;
    TM_EACH (topic, response->replica_election_results, response->replica_election_results_count) {
        TM_EACH (item, topic->partition_result, topic->partition_result_count) {
            if (item->error_code == WIRE_REQUEST_TIMED_OUT) work_on(c, call, topic->topic, item);
            done &= item->error_code != WIRE_REQUEST_TIMED_OUT;
        }
    }
    return done || c->now_ms >= call->deadline_ms;
}

void controller_elect_leaders_refuse(controller_call *call, int16_t error_code, tm_str message) {
    ((wire_elect_leaders_response *)call->response)->error_code = error_code;
    list_named(call, error_code, message);
}
