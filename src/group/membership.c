/* The classic protocol's four requests, each passed to the code for its group's type. */
#include "group/classic.h"
#include "group/consumer.h"
#include "group/journal.h"
#include "group/member.h"
#include "group/mixed.h"

enum { LEAVE_BATCH_VERSION = 3 };

static wire_error check_join(const config_groups *options, const wire_join_group_request *request) {
    if (request->group_id.size == 0) return WIRE_INVALID_GROUP_ID;
    if (request->session_timeout_ms < options->min_session_timeout_ms ||
        request->session_timeout_ms > options->max_session_timeout_ms) {
        return WIRE_INVALID_SESSION_TIMEOUT;
    }
    return request->protocols_count > GROUP_PROTOCOLS_MAX ? WIRE_INCONSISTENT_GROUP_PROTOCOL
                                                          : WIRE_NONE;
}

void group_join(group_shard *shard, const coord_caller *caller,
                const wire_join_group_request *request) {
    group_shard_enter(shard, caller->time);
    wire_error error = check_join(&shard->options, request);
    if (error != WIRE_NONE) {
        group_refuse_join(shard, group_waiter_of(caller), request->member_id, error);
        return;
    }
    wire_join_group_request complete = *request;
    if (complete.rebalance_timeout_ms < 0)
        complete.rebalance_timeout_ms = request->session_timeout_ms;
    group *g = group_find(shard, request->group_id);
    if (g != NULL && g->type == GROUP_CONSUMER && g->members != NULL) {
        group_mixed_join(g, caller, &complete);
    } else {
        group_classic_join(shard, g, caller, &complete);
    }
}

static wire_error absence(tm_str group_id) {
    return group_id.size == 0 ? WIRE_INVALID_GROUP_ID : WIRE_UNKNOWN_MEMBER_ID;
}

void group_sync(group_shard *shard, const coord_caller *caller,
                const wire_sync_group_request *request) {
    group_shard_enter(shard, caller->time);
    group *g = group_find(shard, request->group_id);
    if (g == NULL || g->id.size == 0) {
        group_refuse_sync(shard, group_waiter_of(caller), absence(request->group_id));
    } else if (g->type == GROUP_CONSUMER) {
        group_mixed_sync(g, caller, request);
    } else {
        group_classic_sync(g, caller, request);
    }
}

wire_heartbeat_response group_heartbeat(group_shard *shard, const coord_caller *caller,
                                        const wire_heartbeat_request *request) {
    group_shard_enter(shard, caller->time);
    group *g = group_find(shard, request->group_id);
    wire_error error = g == NULL || g->id.size == 0 ? absence(request->group_id)
                       : g->type == GROUP_CONSUMER  ? group_mixed_heartbeat(g, request)
                                                    : group_classic_heartbeat(g, request);
    return (wire_heartbeat_response){.error_code = (int16_t)error};
}

static wire_error remove_member(group *g, const wire_leaving_member *leaver, bool *rebalance) {
    group_member *m = group_member_find_invited(g, leaver->member_id);
    if (m != NULL) {
        group_member_uninvite(m);
        *rebalance |= g->classic.phase == GROUP_PREPARING;
        return WIRE_NONE;
    }
    wire_error error = group_member_identify(g, leaver->member_id, leaver->group_instance_id, &m);
    /* An operator names a static member by its instance id alone. */
    if (error == WIRE_FENCED_INSTANCE_ID && leaver->member_id.size == 0) error = WIRE_NONE;
    if (error != WIRE_NONE) return error;
    group_log_removal(m, "it left", leaver->reason);
    if (g->type == GROUP_CONSUMER) {
        group_consumer_remove(m);
    } else {
        group_classic_remove(m);
    }
    *rebalance = true;
    return WIRE_NONE;
}

wire_leave_group_response group_leave(group_shard *shard, const coord_caller *caller,
                                      const wire_leave_group_request *request, tm_arena *arena) {
    group_shard_enter(shard, caller->time);
    if (request->group_id.size == 0) {
        return (wire_leave_group_response){.error_code = WIRE_INVALID_GROUP_ID};
    }
    bool is_batch = caller->version >= LEAVE_BATCH_VERSION, rebalance = false;
    const wire_leaving_member only = {request->member_id};
    const wire_leaving_member *leavers = is_batch ? request->members : &only;
    wire_leave_group_response response = {0};
    COORD_NEW_ARRAY(arena, response.members, is_batch ? request->members_count : 1);
    group *g = group_find(shard, request->group_id);
    for (int32_t i = 0; i < response.members_count; i++) {
        wire_error error =
            g != NULL ? remove_member(g, &leavers[i], &rebalance) : WIRE_UNKNOWN_MEMBER_ID;
        response.members[i] =
            (wire_left_member){leavers[i].member_id, leavers[i].group_instance_id, (int16_t)error};
    }
    if (!is_batch) response.error_code = response.members[0].error_code;
    if (rebalance && g->type == GROUP_CONSUMER) {
        group_consumer_after_removal(g);
    } else if (rebalance) {
        group_classic_rebalance(g);
    }
    return response;
}
