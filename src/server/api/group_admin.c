/* Describing, listing and deleting groups. */
#include "group/shard.h"
#include "server/api/table.h"
#include "server/coord/tour.h"

static tm_str described_at(const void *body, int32_t index) {
    return ((const wire_describe_groups_request *)body)->groups[index];
}

static const void *describe(const coord_turn *turn) {
    const coord_stop *stop = turn->argument;
    wire_describe_groups_response *part = WIRE_NEW(turn->arena, wire_describe_groups_response, 1);
    part->groups = WIRE_NEW(turn->arena, wire_described_group, 1);
    part->groups[part->groups_count++] = group_describe(
        turn->shard, described_at(stop->body, stop->index), turn->caller.version, turn->arena);
    return part;
}

static void gather_described(server_request *request, void *whole, int32_t index, const void *part,
                             wire_error error) {
    const wire_describe_groups_request *body = request->body;
    wire_describe_groups_response *response = whole;
    wire_described_group *out = &response->groups[response->groups_count++];
    out->group_id = body->groups[index];
    out->error_code = (int16_t)error;
    if (part != NULL) *out = ((const wire_describe_groups_response *)part)->groups[0];
    if (body->include_authorized_operations && out->error_code == WIRE_NONE) {
        out->authorized_operations = server_allowed_operations(request, ACL_GROUP, out->group_id);
    }
}

void api_describe_groups(server_request *request) {
    static const coord_tour tour = {&coord_groups, described_at, describe, gather_described};
    const wire_describe_groups_request *body = request->body;
    wire_describe_groups_response *response =
        WIRE_NEW(&request->arena, wire_describe_groups_response, 1);
    response->groups = WIRE_NEW(&request->arena, wire_described_group, body->groups_count);
    coord_tour_start(request, &tour, body->groups_count, response);
}

static tm_str consumer_group_at(const void *body, int32_t index) {
    return ((const wire_consumer_group_describe_request *)body)->group_ids[index];
}

static const void *describe_consumers(const coord_turn *turn) {
    const coord_stop *stop = turn->argument;
    wire_consumer_group_describe_response *part =
        WIRE_NEW(turn->arena, wire_consumer_group_describe_response, 1);
    part->groups = WIRE_NEW(turn->arena, wire_described_consumer_group, 1);
    part->groups[part->groups_count++] = group_describe_consumer(
        turn->shard, consumer_group_at(stop->body, stop->index), turn->arena);
    return part;
}

static bool may_see_topics(const server_request *request, const wire_described_assignment *given) {
    TM_EACH (topic, given->topic_partitions, given->topic_partitions_count) {
        if (!api_may(request, ACL_TOPIC, topic->topic_name)) return false;
    }
    return true;
}

static void hide_unless_topics_are_visible(const server_request *request,
                                           wire_described_consumer_group *group) {
    TM_EACH (member, group->members, group->members_count) {
        if (may_see_topics(request, &member->assignment) &&
            may_see_topics(request, &member->target_assignment))
            continue;
        tm_str id = group->group_id;
        *group = wire_described_consumer_group_defaults;
        group->group_id = id;
        group->error_code = WIRE_TOPIC_AUTHORIZATION_FAILED;
        group->error_message = tm_str_of("The group has topics that you may not describe.");
        return;
    }
}

static void gather_consumers(server_request *request, void *whole, int32_t index, const void *part,
                             wire_error error) {
    const wire_consumer_group_describe_request *body = request->body;
    wire_consumer_group_describe_response *response = whole;
    wire_described_consumer_group *out = &response->groups[response->groups_count++];
    out->group_id = body->group_ids[index];
    out->error_code = (int16_t)error;
    if (part != NULL) *out = ((const wire_consumer_group_describe_response *)part)->groups[0];
    hide_unless_topics_are_visible(request, out);
    if (body->include_authorized_operations && out->error_code == WIRE_NONE) {
        out->authorized_operations = server_allowed_operations(request, ACL_GROUP, out->group_id);
    }
}

void api_consumer_group_describe(server_request *request) {
    static const coord_tour tour = {&coord_groups, consumer_group_at, describe_consumers,
                                    gather_consumers};
    const wire_consumer_group_describe_request *body = request->body;
    wire_consumer_group_describe_response *response =
        WIRE_NEW(&request->arena, wire_consumer_group_describe_response, 1);
    response->groups =
        WIRE_NEW(&request->arena, wire_described_consumer_group, body->group_ids_count);
    coord_tour_start(request, &tour, body->group_ids_count, response);
}

static tm_str deleted_at(const void *body, int32_t index) {
    return ((const wire_delete_groups_request *)body)->groups_names[index];
}

static const void *delete_one(const coord_turn *turn) {
    const coord_stop *stop = turn->argument;
    wire_delete_groups_response *part = WIRE_NEW(turn->arena, wire_delete_groups_response, 1);
    part->results = WIRE_NEW(turn->arena, wire_deleted_group, 1);
    part->results[part->results_count++].error_code =
        group_delete(turn->shard, deleted_at(stop->body, stop->index));
    return part;
}

static void gather_deleted(server_request *request, void *whole, int32_t index, const void *part,
                           wire_error error) {
    wire_delete_groups_response *response = whole;
    if (part != NULL) error = ((const wire_delete_groups_response *)part)->results[0].error_code;
    response->results[response->results_count++] =
        (wire_deleted_group){deleted_at(request->body, index), (int16_t)error};
}

void api_delete_groups(server_request *request) {
    static const coord_tour tour = {&coord_groups, deleted_at, delete_one, gather_deleted};
    const wire_delete_groups_request *body = request->body;
    wire_delete_groups_response *response =
        WIRE_NEW(&request->arena, wire_delete_groups_response, 1);
    response->results = WIRE_NEW(&request->arena, wire_deleted_group, body->groups_names_count);
    coord_tour_start(request, &tour, body->groups_names_count, response);
}

static const void *list(const coord_turn *turn) {
    const coord_stop *stop = turn->argument;
    wire_list_groups_response *part = WIRE_NEW(turn->arena, wire_list_groups_response, 1);
    *part = group_list(turn->shard, stop->body, turn->arena);
    return part;
}

typedef struct {
    wire_list_groups_response response;
    int32_t capacity;
} listing;

/* A shard that has just moved is its new leader's to list. */
static void gather_listed(server_request *request, void *whole, int32_t index TM_UNUSED,
                          const void *part, wire_error error) {
    listing *all = whole;
    wire_list_groups_response *response = &all->response;
    const wire_list_groups_response *more = part;
    if (more == NULL && error != WIRE_NOT_COORDINATOR) {
        *response = (wire_list_groups_response){.error_code = (int16_t)error};
    }
    if (more == NULL || response->error_code != WIRE_NONE) return;
    if (response->groups_count + more->groups_count > all->capacity) {
        all->capacity = 2 * (response->groups_count + more->groups_count);
        wire_listed_group *grown = WIRE_NEW(&request->arena, wire_listed_group, all->capacity);
        for (int32_t i = 0; i < response->groups_count; i++) grown[i] = response->groups[i];
        response->groups = grown;
    }
    TM_EACH (entry, more->groups, more->groups_count) {
        if (api_may_see(request, ACL_GROUP, entry->group_id))
            response->groups[response->groups_count++] = *entry;
    }
}

void api_list_groups(server_request *request) {
    static const coord_tour tour = {&coord_groups, NULL, list, gather_listed};
    const meta_topic *topic = coord_topic(&coord_groups, request->lane->image);
    coord_tour_start(request, &tour, topic != NULL ? topic->partition_count : 0,
                     TM_ARENA_NEW(&request->arena, listing, 1));
}
