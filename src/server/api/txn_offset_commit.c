/* Offsets that count only if their transaction commits. Like any write of a transaction, they need
 * its coordinator's leave. */
#include "group/shard.h"
#include "server/api/sift.h"
#include "server/api/table.h"
#include "server/coord/call.h"
#include "server/coord/seat.h"
#include "server/txn/permit.h"

enum { LOADING_VERSION = 2, ABORTABLE_VERSION = 4, ADDING_VERSION = 5 };

typedef struct {
    const wire_txn_offset_commit_request *body;
    txn_permit permit;
} commit_state;

static const void *commit(const coord_turn *turn) {
    const commit_state *state = turn->argument;
    const wire_txn_offset_commit_request *body = state->body;
    node_txn_guard guard = state->permit.guard;
    wire_error refusal = state->permit.refusal;
    if (refusal == WIRE_NONE) {
        /* This partition's markers are written on this loop, so none can come in between. */
        refusal = node_partition_check_transaction(coord_seat_partition(turn->seat),
                                                   body->producer_id, body->producer_epoch, &guard);
    }
    if (refusal == NODE_UNVERIFIED || refusal == WIRE_NOT_LEADER_OR_FOLLOWER) {
        refusal = WIRE_COORDINATOR_NOT_AVAILABLE;
    }
    return COORD_KEEP(
        turn, wire_txn_offset_commit_response,
        group_commit_in_transaction(turn->shard, &turn->caller, body, refusal, turn->arena));
}

static wire_offset_commit_topic_result
refused(server_request *request, const wire_txn_offset_commit_topic *topic, wire_error error) {
    wire_offset_commit_topic_result result = {topic->name};
    __auto_type outcome =
        COORD_NEW_ARRAY(&request->arena, result.partitions, topic->partitions_count);
    TM_EACH (p, topic->partitions, topic->partitions_count)
        *outcome++ = (wire_offset_commit_partition_result){p->partition_index, (int16_t)error};
    return result;
}

void api_refuse_txn_offset_commit(server_request *request, wire_error error) {
    const wire_txn_offset_commit_request *body = request->body;
    wire_txn_offset_commit_response refusal = {0};
    __auto_type result = COORD_NEW_ARRAY(&request->arena, refusal.topics, body->topics_count);
    TM_EACH (topic, body->topics, body->topics_count) *result++ = refused(request, topic, error);
    api_sift_respond(request, &refusal);
}

static void on_committed(server_request *request, wire_error error, tm_bytes response) {
    if (error == WIRE_NONE) {
        api_sift_respond_encoded(request, response);
        return;
    }
    if (error == WIRE_COORDINATOR_LOAD_IN_PROGRESS && request->header.version < LOADING_VERSION) {
        error = WIRE_COORDINATOR_NOT_AVAILABLE;
    }
    api_refuse_txn_offset_commit(request, error);
}

static bool refuses_topic(server_request *request, const void *item, void *answer) {
    const wire_txn_offset_commit_topic *topic = item;
    if (api_may(request, ACL_TOPIC, topic->name)) return false;
    *(wire_offset_commit_topic_result *)answer =
        refused(request, topic, WIRE_TOPIC_AUTHORIZATION_FAILED);
    return true;
}

static void call_coordinator(server_request *request) {
    const commit_state *state = request->state;
    coord_call(request, &coord_groups, state->body->group_id, commit, state, on_committed);
}

static void cancel_permit(server_request *request) {
    txn_permit_cancel(&((commit_state *)request->state)->permit);
}

void api_txn_offset_commit(server_request *request) {
    static const api_sieve sieve = {"topics", "topics", refuses_topic};
    if (!api_sift(request, &sieve)) return;
    const wire_txn_offset_commit_request *body = request->body;
    const meta_image *image = request->lane->image;
    const meta_topic *topic = coord_topic(&coord_groups, image);
    commit_state *state = request->state = TM_ARENA_NEW(&request->arena, commit_state, 1);
    state->body = body;
    request->release = cancel_permit;
    txn_permit_wish wish = {
        .transactional_id = body->transactional_id,
        .topic = tm_str_of(GROUP_OFFSETS_TOPIC),
        .partition = coord_partition_of(&coord_groups, image, body->group_id),
        .producer_id = body->producer_id,
        .producer_epoch = body->producer_epoch,
        .adds = request->header.version >= ADDING_VERSION,
        .knows_abortable = request->header.version >= ABORTABLE_VERSION,
    };
    node_partition *replica =
        topic != NULL ? node_lane_partition(request->lane, topic->id, wish.partition) : NULL;
    if (replica == NULL ||
        !txn_permit_ask(&state->permit, request, replica, &wish, call_coordinator)) {
        call_coordinator(request);
    }
}
