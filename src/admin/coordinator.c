#include "admin/coordinator.h"

#include "config/text.h"
#include "wire/gen/find_coordinator.h"

enum { ANSWER_MS = 1000, ANSWER_MS_MAX = 8000 };

/* Whether the error means that the group is moving, or not yet loaded. */
static bool is_moving(int code) {
    return code == WIRE_NOT_COORDINATOR || code == WIRE_COORDINATOR_NOT_AVAILABLE ||
           code == WIRE_COORDINATOR_LOAD_IN_PROGRESS;
}

tm_rc admin_coordinator_find(admin_client *admin, const char *group, admin_broker *out,
                             tm_error *err) {
    wire_find_coordinator_request request = {.key = tm_str_of(group)};
    do {
        TM_TRY(admin_refresh(admin, NULL, 0, err));
        admin_call call = {admin->responder, &wire_find_coordinator_api, 3, &request};
        if (admin_ask(admin, &call, 2 * ANSWER_MS, err) != TM_OK) continue;
        const wire_find_coordinator_response *found = call.response;
        if (found->error_code == WIRE_NONE) {
            *out = (admin_broker){found->node_id, tm_arena_str(admin->arena, found->host).data,
                                  (uint16_t)found->port};
            return TM_OK;
        }
        admin_refused(admin->arena, found->error_code, found->error_message, err);
        if (found->error_code == WIRE_GROUP_AUTHORIZATION_FAILED) return err->code;
        if (!is_moving(found->error_code)) break;
    } while (admin_may_retry(admin));
    return tm_wrap(err, "group %s has no coordinator",
                   config_quote(admin->arena, tm_str_of(group)));
}

tm_rc admin_coordinator_ask(admin_client *admin, const char *group, admin_call *call,
                            int (*code_of)(const void *response), int *code, tm_error *err) {
    int64_t wait_ms = ANSWER_MS;
    do {
        TM_TRY(admin_coordinator_find(admin, group, &call->to, err));
        if (admin_ask(admin, call, wait_ms, err) != TM_OK) {
            wait_ms = tm_min(2 * wait_ms, ANSWER_MS_MAX);
            continue;
        }
        *code = code_of(call->response);
        if (!is_moving(*code)) return TM_OK;
        admin_refused(admin->arena, *code, (tm_str){0}, err);
    } while (admin_may_retry(admin));
    return err->code;
}

/* By the ACLs. Then it may well exist, and any broker may lead a part of it. */
static bool is_hidden(const wire_metadata_response_topic *topic) {
    return topic->error_code == WIRE_TOPIC_AUTHORIZATION_FAILED;
}

static admin_exchange ask_every_broker(admin_client *admin, admin_call call) {
    const wire_metadata_response *metadata = admin->metadata;
    admin_exchange exchange = {TM_ARENA_NEW(admin->arena, admin_call, metadata->brokers_count)};
    TM_EACH (broker, metadata->brokers, metadata->brokers_count) {
        if (admin_live_broker(admin, broker->node_id, &call.to))
            exchange.calls[exchange.count++] = call;
    }
    return exchange;
}

tm_rc admin_coordinators_topic(admin_client *admin, const char *name,
                               const wire_metadata_response_topic **out, tm_error *err) {
    TM_TRY(admin_refresh(admin, &name, 1, err));
    *out = admin_known_topic(admin, tm_str_of(name));
    if (*out != NULL && (*out)->partitions_count == 0 && !is_hidden(*out)) *out = NULL;
    return TM_OK;
}

admin_exchange admin_coordinators_plan(admin_client *admin,
                                       const wire_metadata_response_topic *topic, admin_call call,
                                       const char **missing) {
    if (is_hidden(topic)) return ask_every_broker(admin, call);
    admin_exchange exchange = {TM_ARENA_NEW(admin->arena, admin_call, topic->partitions_count)};
    TM_EACH (partition, topic->partitions, topic->partitions_count) {
        if (!admin_live_broker(admin, partition->leader_id, &call.to)) {
            *missing = tm_arena_format(admin->arena, "a partition of %.*s is offline",
                                       TM_STR_ARGS(topic->name))
                           .data;
            continue;
        }
        bool is_new = true;
        TM_EACH (other, exchange.calls, exchange.count) is_new &= other->to.id != call.to.id;
        if (is_new) exchange.calls[exchange.count++] = call;
    }
    return exchange;
}
