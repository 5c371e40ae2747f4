/* The requests that concern one group, each passed whole to its shard. */
#include "group/shard.h"
#include "server/api/sift.h"
#include "server/api/table.h"
#include "server/coord/call.h"

enum { SYNC_NAMES_PROTOCOL_VERSION = 5 };

/* Clients treat COORDINATOR_LOAD_IN_PROGRESS as fatal in SyncGroup and Heartbeat. */
static int16_t without_loading(wire_error error) {
    return (int16_t)(error == WIRE_COORDINATOR_LOAD_IN_PROGRESS ? WIRE_COORDINATOR_NOT_AVAILABLE
                                                                : error);
}

static const void *join(const coord_turn *turn) {
    group_join(turn->shard, &turn->caller, turn->argument);
    return NULL;
}

static void on_joined(server_request *request, wire_error error, tm_bytes response) {
    const wire_join_group_request *body = request->body;
    coord_respond(request, error, response,
                  &(wire_join_group_response){.error_code = (int16_t)error,
                                              .generation_id = -1,
                                              .member_id = body->member_id});
}

void api_join_group(server_request *request) {
    const wire_join_group_request *body = request->body;
    coord_call(request, &coord_groups, body->group_id, join, body, on_joined);
}

static const void *synchronize(const coord_turn *turn) {
    group_sync(turn->shard, &turn->caller, turn->argument);
    return NULL;
}

static void on_synced(server_request *request, wire_error error, tm_bytes response) {
    coord_respond(request, error, response,
                  &(wire_sync_group_response){.error_code = without_loading(error)});
}

void api_sync_group(server_request *request) {
    const wire_sync_group_request *body = request->body;
    if (request->header.version >= SYNC_NAMES_PROTOCOL_VERSION &&
        (body->protocol_type.data == NULL || body->protocol_name.data == NULL)) {
        server_respond(request,
                       &(wire_sync_group_response){.error_code = WIRE_INCONSISTENT_GROUP_PROTOCOL});
        return;
    }
    coord_call(request, &coord_groups, body->group_id, synchronize, body, on_synced);
}

static const void *heartbeat(const coord_turn *turn) {
    return COORD_KEEP(turn, wire_heartbeat_response,
                      group_heartbeat(turn->shard, &turn->caller, turn->argument));
}

static void on_heartbeat(server_request *request, wire_error error, tm_bytes response) {
    coord_respond(request, error, response,
                  &(wire_heartbeat_response){.error_code = without_loading(error)});
}

void api_heartbeat(server_request *request) {
    const wire_heartbeat_request *body = request->body;
    coord_call(request, &coord_groups, body->group_id, heartbeat, body, on_heartbeat);
}

static const void *leave(const coord_turn *turn) {
    return COORD_KEEP(turn, wire_leave_group_response,
                      group_leave(turn->shard, &turn->caller, turn->argument, turn->arena));
}

static void on_left(server_request *request, wire_error error, tm_bytes response) {
    coord_respond(request, error, response,
                  &(wire_leave_group_response){.error_code = (int16_t)error});
}

void api_leave_group(server_request *request) {
    const wire_leave_group_request *body = request->body;
    coord_call(request, &coord_groups, body->group_id, leave, body, on_left);
}

static const void *consumer_heartbeat(const coord_turn *turn) {
    return COORD_KEEP(
        turn, wire_consumer_group_heartbeat_response,
        group_consumer_heartbeat(turn->shard, &turn->caller, turn->argument, turn->arena));
}

static void on_consumer_heartbeat(server_request *request, wire_error error, tm_bytes response) {
    coord_respond(request, error, response,
                  &(wire_consumer_group_heartbeat_response){.error_code = (int16_t)error});
}

void api_consumer_group_heartbeat(server_request *request) {
    const wire_consumer_group_heartbeat_request *body = request->body;
    TM_EACH (name, body->subscribed_topic_names, body->subscribed_topic_names_count) {
        if (api_may(request, ACL_TOPIC, *name)) continue;
        api_refuse_whole(request, WIRE_TOPIC_AUTHORIZATION_FAILED);
        return;
    }
    coord_call(request, &coord_groups, body->group_id, consumer_heartbeat, body,
               on_consumer_heartbeat);
}

static const void *commit(const coord_turn *turn) {
    return COORD_KEEP(
        turn, wire_offset_commit_response,
        group_commit_offsets(turn->shard, &turn->caller, turn->argument, turn->arena));
}

static wire_offset_commit_topic_result
refused_commit(server_request *request, const wire_offset_commit_topic *topic, wire_error error) {
    wire_offset_commit_topic_result result = {topic->name};
    __auto_type outcome =
        COORD_NEW_ARRAY(&request->arena, result.partitions, topic->partitions_count);
    TM_EACH (p, topic->partitions, topic->partitions_count)
        *outcome++ = (wire_offset_commit_partition_result){p->partition_index, (int16_t)error};
    return result;
}

void api_refuse_offset_commit(server_request *request, wire_error error) {
    const wire_offset_commit_request *body = request->body;
    wire_offset_commit_response refusal = {0};
    __auto_type result = COORD_NEW_ARRAY(&request->arena, refusal.topics, body->topics_count);
    TM_EACH (topic, body->topics, body->topics_count)
        *result++ = refused_commit(request, topic, error);
    api_sift_respond(request, &refusal);
}

static void on_committed(server_request *request, wire_error error, tm_bytes response) {
    if (error == WIRE_NONE) {
        api_sift_respond_encoded(request, response);
    } else {
        api_refuse_offset_commit(request, error);
    }
}

static bool refuses_commit(server_request *request, const void *item, void *answer) {
    const wire_offset_commit_topic *topic = item;
    if (api_may(request, ACL_TOPIC, topic->name)) return false;
    *(wire_offset_commit_topic_result *)answer =
        refused_commit(request, topic, WIRE_TOPIC_AUTHORIZATION_FAILED);
    return true;
}

void api_offset_commit(server_request *request) {
    static const api_sieve sieve = {"topics", "topics", refuses_commit};
    const wire_offset_commit_request *body = request->body;
    if (!api_sift(request, &sieve)) return;
    coord_call(request, &coord_groups, body->group_id, commit, body, on_committed);
}

static const void *delete_offsets(const coord_turn *turn) {
    return COORD_KEEP(turn, wire_offset_delete_response,
                      group_delete_offsets(turn->shard, turn->argument, turn->arena));
}

static void on_offsets_deleted(server_request *request, wire_error error, tm_bytes response) {
    if (error == WIRE_NONE) {
        api_sift_respond_encoded(request, response);
    } else {
        server_respond(request, &(wire_offset_delete_response){.error_code = (int16_t)error});
    }
}

static bool refuses_deletion(server_request *request, const void *item, void *answer) {
    const wire_offset_delete_topic *topic = item;
    wire_offset_delete_topic_result *result = answer;
    if (api_may(request, ACL_TOPIC, topic->name)) return false;
    result->name = topic->name;
    __auto_type outcome =
        COORD_NEW_ARRAY(&request->arena, result->partitions, topic->partitions_count);
    TM_EACH (p, topic->partitions, topic->partitions_count) {
        *outcome++ = (wire_offset_delete_partition_result){p->partition_index,
                                                           WIRE_TOPIC_AUTHORIZATION_FAILED};
    }
    return true;
}

void api_offset_delete(server_request *request) {
    static const api_sieve sieve = {"topics", "topics", refuses_deletion};
    const wire_offset_delete_request *body = request->body;
    if (!api_sift(request, &sieve)) return;
    coord_call(request, &coord_groups, body->group_id, delete_offsets, body, on_offsets_deleted);
}
