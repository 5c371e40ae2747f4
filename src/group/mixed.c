#include "group/mixed.h"

#include "group/classic.h"
#include "group/consumer.h"
#include "group/embedded.h"
#include "group/journal.h"
#include "group/member.h"
#include "group/migration.h"
#include "group/records.h"
#include "group/subscription.h"
#include "wire/wire.h"

/* Leaves `*m` NULL for a new member. */
static wire_error check_join(group *g, const coord_caller *caller,
                             const wire_join_group_request *request, group_member **m) {
    tm_str instance_id = request->group_instance_id;
    *m = instance_id.data != NULL ? group_member_find_static(g, instance_id)
                                  : group_member_find(g, request->member_id);
    if (instance_id.data != NULL && request->member_id.size > 0) {
        wire_error error = group_member_identify(g, request->member_id, instance_id, m);
        if (error != WIRE_NONE) return error;
    }
    if (*m == NULL && !group_consumer_has_place(g)) {
        return WIRE_GROUP_MAX_SIZE_REACHED;
    }
    if (!tm_str_is(request->protocol_type, GROUP_CONSUMER_PROTOCOL_TYPE) ||
        !group_shares_a_protocol(g, *m, request->protocols, request->protocols_count)) {
        return WIRE_INCONSISTENT_GROUP_PROTOCOL;
    }
    return group_member_fits(g, *m, group_join_bytes(caller, request))
               ? WIRE_NONE
               : WIRE_GROUP_MAX_SIZE_REACHED;
}

/* True if its subscription changed. */
static bool update_member(group_member *m, const coord_caller *caller,
                          const wire_join_group_request *request,
                          const wire_consumer_protocol_subscription *subscription) {
    bool changed = group_subscribe(m, subscription->topics, subscription->topics_count, (tm_str){0},
                                   group_viewer_of(caller->principal, caller->client_host));
    group_member_set_protocols(m, request->protocols, request->protocols_count);
    group_member_set_client(m, caller->client_id, caller->client_host);
    coord_text_set(&m->rack_id, subscription->rack_id);
    coord_text_free(&m->assignor);
    m->session_timeout_ms = request->session_timeout_ms;
    m->rebalance_timeout_ms = request->rebalance_timeout_ms;
    group_member_recount(m);
    group_write_member(m);
    return changed;
}

static void admit(group *g, group_member *m, tm_str id, const coord_caller *caller,
                  const wire_join_group_request *request,
                  const wire_consumer_protocol_subscription *subscription) {
    bool replaces_newer_member = m != NULL && !group_member_is_classic(m);
    if (m == NULL) {
        m = group_member_add(g, id, request->group_instance_id);
    } else if (!tm_str_equal(m->id, id)) {
        group_consumer_replace(m, id);
    }
    bool changed = update_member(m, caller, request, subscription);
    if (changed) group_log_join(m, request->reason);
    group_consumer_refresh(g, changed);
    group_consumer_assign(g);
    group_partitions owned = group_partitions_by_name(g->shard, subscription->owned_partitions,
                                                      subscription->owned_partitions_count, 0);
    group_consumer_reconcile(m, &owned);
    TM_VEC_FREE(&owned);
    group_consumer_keep_alive(m);
    group_consumer_set_deadline(m);

    wire_join_group_response response = {
        .generation_id = m->epoch,
        .protocol_type = request->protocol_type,
        .protocol_name = request->protocols[0].name,
        .member_id = id,
    };
    if (replaces_newer_member && group_can_downgrade(g)) {
        group_downgrade(g, !group_consumer_is_stable(g));
        response.protocol_name = g->classic.protocol;
    }
    group_waiter waiter = group_waiter_of(caller);
    group_shard_reply(g->shard, &waiter, &wire_join_group_response_type, &response);
}

void group_mixed_join(group *g, const coord_caller *caller,
                      const wire_join_group_request *request) {
    tm_arena arena = {0};
    group_member *m;
    wire_consumer_protocol_subscription subscription;
    wire_error error = check_join(g, caller, request, &m);
    if (error == WIRE_NONE &&
        !group_read_subscription(request->protocols[0].metadata, &arena, &subscription)) {
        error = WIRE_INCONSISTENT_GROUP_PROTOCOL;
    }
    tm_str id = request->member_id;
    if (error == WIRE_NONE && id.size == 0) id = group_consumer_new_member_id(g->shard, &arena);
    if (error == WIRE_NONE && group_join_needs_invitation(caller, request)) {
        error = WIRE_MEMBER_ID_REQUIRED;
    }
    if (error == WIRE_NONE) {
        admit(g, m, id, caller, request, &subscription);
    } else {
        group_refuse_join(g->shard, group_waiter_of(caller), id, error);
    }
    tm_arena_free(&arena);
}

static wire_error identify(const group *g, tm_str id, tm_str instance_id, int32_t generation,
                           group_member **m) {
    wire_error error = group_member_identify(g, id, instance_id, m);
    if (error != WIRE_NONE) return error;
    if (!group_member_is_classic(*m)) return WIRE_UNKNOWN_MEMBER_ID;
    return generation == (*m)->epoch ? WIRE_NONE : WIRE_ILLEGAL_GENERATION;
}

static wire_error ask_to_rejoin(group_member *m) {
    if (!tm_timer_is_set(&m->deadline)) group_consumer_set_deadline(m);
    return WIRE_REBALANCE_IN_PROGRESS;
}

static wire_error check_sync(group *g, const wire_sync_group_request *request, group_member **m) {
    wire_error error =
        identify(g, request->member_id, request->group_instance_id, request->generation_id, m);
    if (error != WIRE_NONE) return error;
    tm_str type = request->protocol_type, name = request->protocol_name;
    if ((type.data != NULL && !tm_str_is(type, GROUP_CONSUMER_PROTOCOL_TYPE)) ||
        (name.data != NULL && !tm_str_equal(name, (*m)->protocols[0].name))) {
        return WIRE_INCONSISTENT_GROUP_PROTOCOL;
    }
    /* One that must revoke is behind on purpose, and needs its assignment to learn what. */
    bool is_behind = g->consumer.assignment_epoch > (*m)->epoch;
    return is_behind && (*m)->state != MEMBER_UNREVOKED ? ask_to_rejoin(*m) : WIRE_NONE;
}

void group_mixed_sync(group *g, const coord_caller *caller,
                      const wire_sync_group_request *request) {
    group_member *m;
    group_waiter waiter = group_waiter_of(caller);
    wire_error error = check_sync(g, request, &m);
    if (error != WIRE_NONE) {
        group_refuse_sync(g->shard, waiter, error);
        return;
    }
    if (m->state != MEMBER_UNREVOKED) tm_timers_stop(&g->shard->timers, &m->deadline);
    group_consumer_keep_alive(m);
    tm_arena arena = {0};
    wire_sync_group_response response = {
        .protocol_type = request->protocol_type,
        .protocol_name = request->protocol_name,
        .assignment = group_embed_assignment(m, &arena),
    };
    group_shard_reply(g->shard, &waiter, &wire_sync_group_response_type, &response);
    tm_arena_free(&arena);
}

static bool awaits_a_release(const group_member *m) {
    TM_EACH (p, m->target.items, m->target.count) {
        if (group_partitions_find(&m->assigned, *p) == NULL &&
            group_partition_is_owned(m->group, p)) {
            return true;
        }
    }
    return false;
}

wire_error group_mixed_heartbeat(group *g, const wire_heartbeat_request *request) {
    group_member *m;
    wire_error error =
        identify(g, request->member_id, request->group_instance_id, request->generation_id, &m);
    if (error != WIRE_NONE) return error;
    group_consumer_keep_alive(m);
    group_consumer_refresh(g, false);
    bool can_advance = m->epoch < g->epoch || m->state == MEMBER_UNREVOKED ||
                       (m->state == MEMBER_UNRELEASED && !awaits_a_release(m));
    return can_advance ? ask_to_rejoin(m) : WIRE_NONE;
}
