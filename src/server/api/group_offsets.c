/* OffsetCommit and OffsetDelete, each passed to its group's shard without the topics that are
 * denied. */
#include "group/shard.h"
#include "server/api/sift.h"
#include "server/api/table.h"
#include "server/coord/call.h"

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
