#include "admin/moves.h"

#include <inttypes.h>

#include "admin/change.h"
#include "admin/settings.h"
#include "admin/text.h"
#include "wire/gen/alter_partition_reassignments.h"
#include "wire/gen/elect_leaders.h"

/* A longer list of throttled replicas gives way to "*", all of the topic's. */
enum { THROTTLE_LIST_BYTES_MAX = 1000 };

static bool starts_topic(admin_moves moves, const admin_move *move) {
    return move == moves.items || !tm_str_equal(move->partition->topic, move[-1].partition->topic);
}

/* A move that has just ended, or whose topic has gone, needs nothing more. */
static admin_verdict reassignment_verdict(const void *answer) {
    const wire_alter_partition_reassignments_response *response = answer;
    TM_EACH (topic, response->responses, response->responses_count) {
        TM_EACH (result, topic->partitions, topic->partitions_count) {
            int code = result->error_code;
            if (code != WIRE_NONE && code != WIRE_NO_REASSIGNMENT_IN_PROGRESS &&
                code != WIRE_UNKNOWN_TOPIC_OR_PARTITION)
                return (admin_verdict){code, result->error_message};
        }
    }
    return (admin_verdict){response->error_code, response->error_message};
}

static tm_rc reassign(admin_client *admin, admin_moves moves, bool cancels, tm_error *err) {
    if (moves.count == 0) return TM_OK;
    wire_alter_partition_reassignments_request request = {
        .allow_replication_factor_change = true,
        .topics =
            WIRE_NEW(admin->arena, wire_alter_partition_reassignments_request_topic, moves.count)};
    wire_alter_partition_reassignments_request_partition *next =
        WIRE_NEW(admin->arena, wire_alter_partition_reassignments_request_partition, moves.count);
    TM_EACH (move, moves.items, moves.count) {
        if (starts_topic(moves, move)) {
            request.topics[request.topics_count++] =
                (wire_alter_partition_reassignments_request_topic){move->partition->topic, next};
        }
        request.topics[request.topics_count - 1].partitions_count++;
        *next++ = (wire_alter_partition_reassignments_request_partition){
            move->partition->index, move->to.ids, cancels ? -1 : move->to.count};
    }
    admin_call call = {
        .api = &wire_alter_partition_reassignments_api, .version = 1, .request = &request};
    return admin_require_change(admin, &call, &request.timeout_ms, reassignment_verdict, err);
}

tm_rc admin_moves_start(admin_client *admin, admin_moves moves, tm_error *err) {
    return reassign(admin, moves, false, err);
}

tm_rc admin_moves_cancel(admin_client *admin, admin_moves moves, tm_error *err) {
    return reassign(admin, moves, true, err);
}

static admin_verdict election_verdict(const void *answer) {
    return (admin_verdict){((const wire_elect_leaders_response *)answer)->error_code};
}

tm_rc admin_moves_elect(admin_client *admin, admin_moves moves, size_t *unavailable,
                        tm_error *err) {
    *unavailable = 0;
    if (moves.count == 0) return TM_OK;
    wire_elect_leaders_request request = {
        .topic_partitions = WIRE_NEW(admin->arena, wire_elect_leaders_request_topic, moves.count)};
    int32_t *next = TM_ARENA_NEW(admin->arena, int32_t, moves.count);
    TM_EACH (move, moves.items, moves.count) {
        if (starts_topic(moves, move)) {
            request.topic_partitions[request.topic_partitions_count++] =
                (wire_elect_leaders_request_topic){move->partition->topic, next};
        }
        request.topic_partitions[request.topic_partitions_count - 1].partitions_count++;
        *next++ = move->partition->index;
    }
    admin_call call = {.api = &wire_elect_leaders_api, .version = 2, .request = &request};
    TM_TRY(admin_require_change(admin, &call, &request.timeout_ms, election_verdict, err));
    const wire_elect_leaders_response *response = call.response;
    TM_EACH (topic, response->replica_election_results, response->replica_election_results_count) {
        TM_EACH (result, topic->partition_result, topic->partition_result_count) {
            *unavailable += result->error_code == WIRE_PREFERRED_LEADER_NOT_AVAILABLE ||
                            result->error_code == WIRE_REQUEST_TIMED_OUT;
        }
    }
    return TM_OK;
}

/* The new replicas of the topic whose moves start at `first`, each as PARTITION:BROKER. */
static tm_str list_new_replicas(admin_moves moves, const admin_move *first, tm_arena *arena) {
    tm_buf list = {0};
    for (const admin_move *move = first;
         move < moves.items + moves.count && (move == first || !starts_topic(moves, move));
         move++) {
        TM_EACH (id, move->to.ids, move->to.count) {
            if (admin_ids_find(move->from, *id) < 0)
                tm_buf_format(&list, "%s%d:%d", list.size > 0 ? "," : "", move->partition->index,
                              *id);
        }
    }
    tm_str text = list.size > THROTTLE_LIST_BYTES_MAX
                      ? tm_str_of("*")
                      : tm_arena_str(arena, (tm_str){(const char *)list.data, list.size});
    tm_buf_free(&list);
    return text;
}

static admin_resource_change one_change(int8_t type, tm_str resource, const char *name,
                                        tm_str value, tm_arena *arena) {
    admin_setting_change change = {tm_str_of(name), value.size > 0 ? ADMIN_SET : ADMIN_UNSET,
                                   value};
    return (admin_resource_change){type, resource, tm_arena_copy(arena, &change, sizeof change), 1};
}

tm_rc admin_moves_cordon(admin_client *admin, admin_ids brokers, tm_error *err) {
    TM_EACH (id, brokers.ids, brokers.count) {
        admin_resource_change change =
            one_change(ADMIN_BROKER_RESOURCE, tm_arena_format(admin->arena, "%d", *id),
                       "broker.cordoned", tm_str_of("true"), admin->arena);
        if (admin_settings_change(admin, &change, 1, false, err) != TM_OK)
            return tm_wrap(err, "could not cordon node %d", *id);
    }
    return TM_OK;
}

tm_rc admin_moves_throttle(admin_client *admin, admin_moves moves, int64_t bytes_per_second,
                           tm_error *err) {
    tm_arena *arena = admin->arena;
    bool limits = bytes_per_second > 0;
    admin_resource_change *changes = TM_ARENA_NEW(arena, admin_resource_change, moves.count + 1);
    size_t count = 0;
    tm_str rate = limits ? tm_arena_format(arena, "%" PRId64, bytes_per_second) : (tm_str){0};
    changes[count++] = one_change(ADMIN_BROKER_RESOURCE, tm_str_of(""),
                                  "follower.replication.throttled.rate", rate, arena);
    TM_TRY(admin_refresh(admin, NULL, -1, err));
    TM_EACH (move, moves.items, moves.count) {
        tm_str topic = move->partition->topic;
        if (!starts_topic(moves, move) || admin_known_topic(admin, topic) == NULL) continue;
        changes[count++] =
            one_change(ADMIN_TOPIC_RESOURCE, topic, "follower.replication.throttled.replicas",
                       limits ? list_new_replicas(moves, move, arena) : (tm_str){0}, arena);
    }
    if (admin_settings_change(admin, changes, count, false, err) == TM_OK) return TM_OK;
    return tm_wrap(err, "could not %s the throttle", limits ? "set" : "lift");
}
