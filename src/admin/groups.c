#include "admin/groups.h"

#include "admin/coordinator.h"
#include "admin/group_detail.h"
#include "admin/text.h"
#include "config/text.h"
#include "wire/gen/group_admin.h"

enum { ROUND_MS = 1000, LIST_MS = 3000, MEASURE_MS = 1500, ROUND_MS_MAX = 8000 };

static admin_exchange ask_coordinators(admin_client *admin,
                                       const wire_metadata_response_topic *topic,
                                       admin_groups *out) {
    static const wire_list_groups_request request = {0};
    admin_call call = {.api = &wire_list_groups_api, .version = 5, .request = &request};
    admin_exchange exchange = admin_coordinators_plan(admin, topic, call, &out->missing);
    exchange.deadline_ms = admin_now_ms() + ROUND_MS;
    admin_exchange_run(&exchange, admin->loop, admin->arena);
    return exchange;
}

static void take_listing(admin_client *admin, const admin_call *call, admin_groups *out) {
    const wire_list_groups_response *response = call->response;
    tm_error err;
    if (response == NULL) {
        out->missing = admin_call_failure(call, admin->arena);
        return;
    }
    admin_group *groups = &out->items[out->count];
    size_t count = (size_t)response->groups_count;
    for (size_t i = 0; i < count; i++) groups[i] = (admin_group){response->groups[i].group_id};
    tm_rc rc = admin_group_details(admin, call->to, groups, count, ROUND_MS, &err);
    for (size_t i = 0; rc == TM_OK && i < count; i++) {
        if (groups[i].denial != NULL) {
            out->denied =
                tm_arena_format(admin->arena, "%s is left out, since %s",
                                config_quote(admin->arena, groups[i].name), groups[i].denial)
                    .data;
        }
        if (groups[i].exists) out->items[out->count++] = groups[i];
    }
    if (rc == TM_OK && response->error_code != WIRE_NONE)
        rc = admin_refused(admin->arena, response->error_code, (tm_str){0}, &err);
    if (rc != TM_OK) out->missing = tm_arena_str(admin->arena, tm_str_of(err.message)).data;
}

static int compare_groups(const void *a, const void *b) {
    return tm_str_compare(((const admin_group *)a)->name, ((const admin_group *)b)->name);
}

tm_rc admin_groups_read(admin_client *admin, admin_groups *out, tm_error *err) {
    int64_t last_round_ms = admin_now_ms() + LIST_MS - ROUND_MS - ROUND_MS / 2;
    do {
        const wire_metadata_response_topic *topic = NULL;
        *out = (admin_groups){0};
        TM_TRY(admin_coordinators_topic(admin, ADMIN_OFFSETS_TOPIC, &topic, err));
        if (topic == NULL) return TM_OK;
        admin_exchange exchange = ask_coordinators(admin, topic, out);
        size_t total = 0;
        TM_EACH (call, exchange.calls, exchange.count) {
            const wire_list_groups_response *response = call->response;
            if (response != NULL) total += (size_t)response->groups_count;
        }
        out->items = TM_ARENA_NEW(admin->arena, admin_group, total);
        TM_EACH (call, exchange.calls, exchange.count) take_listing(admin, call, out);
    } while (out->missing != NULL && admin_now_ms() < last_round_ms && admin_may_retry(admin));
    if (out->missing == NULL) out->missing = out->denied;
    qsort(out->items, out->count, sizeof *out->items, compare_groups);
    return TM_OK;
}

admin_groups admin_groups_read_at(admin_client *admin, admin_broker coordinator) {
    static const wire_list_groups_request request = {0};
    admin_call call = {coordinator, &wire_list_groups_api, 5, &request};
    admin_groups groups = {0};
    tm_error err;
    if (admin_ask(admin, &call, ROUND_MS, &err) == TM_OK) {
        const wire_list_groups_response *response = call.response;
        groups.items = TM_ARENA_NEW(admin->arena, admin_group, response->groups_count);
    }
    take_listing(admin, &call, &groups);
    return groups;
}

tm_rc admin_group_read(admin_client *admin, const char *name, admin_group *out, tm_error *err) {
    *out = (admin_group){tm_str_of(name)};
    if (out->name.size == 0 || out->name.size > WIRE_STRING_BYTES_MAX)
        return tm_fail(err, TM_INVALID, "a group's name takes 1 to %d bytes",
                       WIRE_STRING_BYTES_MAX);
    const wire_metadata_response_topic *topic = NULL;
    TM_TRY(admin_coordinators_topic(admin, ADMIN_OFFSETS_TOPIC, &topic, err));
    if (topic == NULL) return TM_OK;
    for (int64_t wait_ms = ROUND_MS;; wait_ms = tm_min(2 * wait_ms, ROUND_MS_MAX)) {
        admin_broker coordinator;
        TM_TRY(admin_coordinator_find(admin, name, &coordinator, err));
        tm_rc rc = admin_group_details(admin, coordinator, out, 1, wait_ms, err);
        if (rc == TM_OK && out->denial == NULL) return TM_OK;
        if (rc == TM_OK) tm_fail(err, TM_IO, "%s", out->denial);
        if (rc == TM_OK || !admin_may_retry(admin))
            return tm_wrap(err, "could not read group %s", config_quote(admin->arena, out->name));
    }
}

void admin_groups_measure(admin_client *admin, admin_group *groups, size_t count) {
    size_t total = 0;
    TM_EACH (group, groups, count) total += group->share_count;
    admin_span *spans = TM_ARENA_NEW(admin->arena, admin_span, total);
    total = 0;
    TM_EACH (group, groups, count) {
        TM_EACH (share, group->shares, group->share_count) spans[total++] = share->span;
    }
    qsort(spans, total, sizeof *spans, admin_span_compare);
    size_t distinct = 0;
    TM_EACH (span, spans, total) {
        if (distinct == 0 || admin_span_compare(span, &spans[distinct - 1]) != 0)
            spans[distinct++] = *span;
    }
    admin_client brief = admin_borrow(admin, admin->arena, MEASURE_MS);
    tm_error ignored;
    if (admin_try_locate(&brief, (admin_position){ADMIN_AT_END}, spans, distinct, &ignored) !=
        TM_OK)
        return;
    TM_EACH (group, groups, count) {
        TM_EACH (share, group->shares, group->share_count) {
            share->span = *(const admin_span *)bsearch(&share->span, spans, distinct, sizeof *spans,
                                                       admin_span_compare);
        }
    }
}

tm_rc admin_no_such_group(admin_client *admin, const char *name, tm_error *err) {
    config_nearest nearest = {.typed = tm_str_of(name)};
    admin_groups all;
    if (admin_groups_read(admin, &all, err) == TM_OK) {
        TM_EACH (group, all.items, all.count)
            config_nearest_offer(&nearest, admin_printable(admin->arena, group->name));
    }
    tm_fail(err, TM_NOT_FOUND, "group %s does not exist",
            config_quote(admin->arena, nearest.typed));
    if (nearest.best != NULL) return tm_hint(err, "Did you mean %s?", nearest.best);
    return tm_hint(err, "`tidemark group list` shows the groups.");
}
