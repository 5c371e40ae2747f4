/* The requests of a group's members, each passed whole to its shard. */
#include "group/shard.h"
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
