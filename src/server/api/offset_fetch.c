#include "group/shard.h"
#include "server/api/table.h"
#include "server/coord/tour.h"

enum { GROUP_ERROR_VERSION = 2, MANY_GROUPS_VERSION = 8 };

static tm_str group_at(const void *body, int32_t index) {
    return ((const wire_offset_fetch_request *)body)->groups[index].group_id;
}

/* Fills both layouts; the version picks one. */
static const void *fetch(const coord_turn *turn) {
    const coord_stop *stop = turn->argument;
    const wire_offset_fetch_request *body = stop->body;
    wire_offset_fetch_group_result *result =
        TM_ARENA_NEW(turn->arena, wire_offset_fetch_group_result, 1);
    *result = group_fetch_offsets(turn->shard, &body->groups[stop->index], body->require_stable,
                                  turn->arena);
    wire_offset_fetch_response *response = TM_ARENA_NEW(turn->arena, wire_offset_fetch_response, 1);
    *response = (wire_offset_fetch_response){.topics = result->topics,
                                             .topics_count = result->topics_count,
                                             .error_code = result->error_code,
                                             .groups = result,
                                             .groups_count = 1};
    return response;
}

static wire_offset_fetch_partition_result refused(int32_t index, wire_error error) {
    return (wire_offset_fetch_partition_result){index, -1, -1, tm_str_of(""), (int16_t)error};
}

/* A topic that may not be described is refused if it was named, and otherwise left out. Returns
 * how many remain. */
static int32_t hide_topics(const server_request *request, bool were_named,
                           wire_offset_fetch_topic_result *topics, int32_t count) {
    int32_t kept = 0;
    TM_EACH (topic, topics, count) {
        bool may = (were_named ? api_may : api_may_see)(request, ACL_TOPIC, topic->name);
        TM_EACH (p, topic->partitions, may ? 0 : topic->partitions_count)
            *p = refused(p->partition_index, WIRE_TOPIC_AUTHORIZATION_FAILED);
        if (may || were_named) topics[kept++] = *topic;
    }
    return kept;
}

/* Version 1 has no other place for an error. */
static void refuse_each_partition(server_request *request, wire_offset_fetch_response *response,
                                  wire_error error) {
    const wire_offset_fetch_request *body = request->body;
    response->topics =
        WIRE_NEW(&request->arena, wire_offset_fetch_topic_result, body->topics_count);
    TM_EACH (topic, body->topics, body->topics_count) {
        wire_offset_fetch_topic_result *result = &response->topics[response->topics_count++];
        result->name = topic->name;
        result->partitions = WIRE_NEW(&request->arena, wire_offset_fetch_partition_result,
                                      topic->partition_indexes_count);
        TM_EACH (index, topic->partition_indexes, topic->partition_indexes_count) {
            result->partitions[result->partitions_count++] = refused(*index, error);
        }
    }
}

static void gather(server_request *request, void *whole, int32_t index, const void *part,
                   wire_error error) {
    wire_offset_fetch_response *response = whole;
    const wire_offset_fetch_response *answer = part;
    const wire_offset_fetch_request *body = request->body;
    bool were_named = body->groups[index].topics_count >= 0;
    if (request->header.version >= MANY_GROUPS_VERSION) {
        wire_offset_fetch_group_result *out = &response->groups[response->groups_count++];
        *out = answer != NULL ? answer->groups[0]
                              : (wire_offset_fetch_group_result){group_at(request->body, index),
                                                                 .error_code = (int16_t)error};
        out->topics_count = hide_topics(request, were_named, out->topics, out->topics_count);
    } else if (answer != NULL) {
        *response = *answer;
        response->topics_count =
            hide_topics(request, were_named, answer->topics, answer->topics_count);
    } else if (request->header.version >= GROUP_ERROR_VERSION) {
        response->error_code = (int16_t)error;
    } else {
        refuse_each_partition(request, response, error);
    }
}

void api_offset_fetch(server_request *request) {
    static const coord_tour tour = {&coord_groups, group_at, fetch, gather};
    wire_offset_fetch_request *body = request->body;
    if (request->header.version < MANY_GROUPS_VERSION) {
        body->groups = WIRE_NEW(&request->arena, wire_offset_fetch_group, 1);
        body->groups_count = 1;
        body->groups->group_id = body->group_id;
        body->groups->topics = body->topics;
        body->groups->topics_count = body->topics_count;
    }
    wire_offset_fetch_response *response = WIRE_NEW(&request->arena, wire_offset_fetch_response, 1);
    response->groups =
        WIRE_NEW(&request->arena, wire_offset_fetch_group_result, body->groups_count);
    coord_tour_start(request, &tour, body->groups_count, response);
}
