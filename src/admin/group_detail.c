#include "admin/group_detail.h"

#include "wire/gen/consumer_group.h"
#include "wire/gen/consumer_protocol.h"
#include "wire/gen/group_admin.h"
#include "wire/gen/group_offsets.h"

typedef TM_VEC(admin_share) share_list;

static void assign(share_list *shares, admin_member *member, tm_str topic,
                   const int32_t *partitions, int32_t count) {
    member->partition_count += count;
    TM_EACH (partition, partitions, count)
        TM_VEC_PUSH(shares, (admin_share){{topic, *partition, -1, -1, -1}, -1, member});
}

/* Later versions only add to the first, so that is enough to read any. */
static void take_classic_assignment(tm_bytes opaque, admin_member *member, share_list *shares,
                                    tm_arena *arena) {
    if (opaque.size < sizeof(int16_t)) return;
    tm_bytes rest = {opaque.data + sizeof(int16_t), opaque.size - sizeof(int16_t)};
    wire_consumer_protocol_assignment assignment;
    tm_error ignored;
    if (wire_decode_next(&wire_consumer_protocol_assignment_type, 0, &rest, arena, &assignment,
                         &ignored) != TM_OK)
        return;
    TM_EACH (each, assignment.assigned_partitions, assignment.assigned_partitions_count)
        assign(shares, member, each->topic, each->partitions, each->partitions_count);
}

static void take_classic(admin_group *group, const wire_described_group *from, share_list *shares,
                         tm_arena *arena) {
    group->is_classic = true;
    group->exists = from->error_code == WIRE_NONE && !tm_str_is(from->group_state, "Dead");
    group->state = from->group_state;
    group->protocol_type = from->protocol_type;
    group->assignor = from->protocol_data;
    group->members = TM_ARENA_NEW(arena, admin_member, from->members_count);
    TM_EACH (each, from->members, from->members_count) {
        admin_member *member = &group->members[group->member_count++];
        *member = (admin_member){each->member_id, each->group_instance_id, each->client_id,
                                 each->client_host};
        if (tm_str_is(from->protocol_type, "consumer"))
            take_classic_assignment(each->member_assignment, member, shares, arena);
    }
}

static void take_consumer(admin_group *group, const wire_described_consumer_group *from,
                          share_list *shares, tm_arena *arena) {
    group->exists = true;
    group->state = from->group_state;
    group->protocol_type = tm_str_of("consumer");
    group->assignor = from->assignor_name;
    group->members = TM_ARENA_NEW(arena, admin_member, from->members_count);
    TM_EACH (each, from->members, from->members_count) {
        admin_member *member = &group->members[group->member_count++];
        *member =
            (admin_member){each->member_id, each->instance_id, each->client_id, each->client_host};
        TM_EACH (owned, each->assignment.topic_partitions, each->assignment.topic_partitions_count)
            assign(shares, member, owned->topic_name, owned->partitions, owned->partitions_count);
    }
}

/* Adds the offsets, and makes one share of the two that a partition may then have. */
static void merge_offsets(admin_group *group, const wire_offset_fetch_group_result *from,
                          share_list *shares, tm_arena *arena) {
    TM_EACH (topic, from->topics, from->topics_count) {
        TM_EACH (each, topic->partitions, topic->partitions_count) {
            if (each->committed_offset < 0) continue;
            TM_VEC_PUSH(shares, (admin_share){{topic->name, each->partition_index, -1, -1, -1},
                                              each->committed_offset});
        }
    }
    if (shares->count > 1)
        qsort(shares->items, shares->count, sizeof(admin_share), admin_span_compare);
    group->shares = TM_ARENA_NEW(arena, admin_share, shares->count);
    admin_share *last = NULL;
    TM_EACH (share, shares->items, shares->count) {
        if (last == NULL || admin_span_compare(last, share) != 0) {
            last = &group->shares[group->share_count++];
            *last = *share;
        }
        last->committed = tm_max(last->committed, share->committed);
        if (share->member != NULL) last->member = share->member;
    }
}

static const char *denial_of(int code) {
    if (code == WIRE_GROUP_AUTHORIZATION_FAILED) return "the ACLs do not let you describe it";
    if (code != WIRE_TOPIC_AUTHORIZATION_FAILED) return NULL;
    return "the ACLs do not let you describe every topic that its members read";
}

static tm_rc take_answers(admin_client *admin, const admin_call calls[3], admin_group *groups,
                          size_t count, tm_error *err) {
    const wire_describe_groups_response *classic = calls[0].response;
    const wire_consumer_group_describe_response *newer = calls[1].response;
    const wire_offset_fetch_response *offsets = calls[2].response;
    if (classic->groups_count != (int32_t)count || newer->groups_count != (int32_t)count ||
        offsets->groups_count != (int32_t)count)
        return admin_refused(admin->arena, WIRE_UNKNOWN_SERVER_ERROR, (tm_str){0}, err);
    for (size_t i = 0; i < count; i++) {
        const int codes[] = {classic->groups[i].error_code, newer->groups[i].error_code,
                             offsets->groups[i].error_code};
        groups[i] = (admin_group){groups[i].name, .coordinator = calls[0].to.id};
        TM_EACH (code, codes, TM_COUNT(codes)) {
            if (groups[i].denial == NULL) groups[i].denial = denial_of(*code);
        }
        if (groups[i].denial != NULL) continue;
        TM_EACH (code, codes, TM_COUNT(codes)) {
            if (*code != WIRE_NONE && *code != WIRE_GROUP_ID_NOT_FOUND &&
                *code != WIRE_UNSUPPORTED_VERSION)
                return admin_refused(admin->arena, *code, (tm_str){0}, err);
        }
        share_list shares = {0};
        if (newer->groups[i].error_code == WIRE_NONE) {
            take_consumer(&groups[i], &newer->groups[i], &shares, admin->arena);
        } else {
            take_classic(&groups[i], &classic->groups[i], &shares, admin->arena);
        }
        merge_offsets(&groups[i], &offsets->groups[i], &shares, admin->arena);
        TM_VEC_FREE(&shares);
    }
    return TM_OK;
}

tm_rc admin_group_details(admin_client *admin, admin_broker coordinator, admin_group *groups,
                          size_t count, int64_t wait_ms, tm_error *err) {
    if (count == 0) return TM_OK;
    tm_str *names = TM_ARENA_NEW(admin->arena, tm_str, count);
    wire_offset_fetch_group *fetches = WIRE_NEW(admin->arena, wire_offset_fetch_group, count);
    for (size_t i = 0; i < count; i++) {
        fetches[i].group_id = names[i] = groups[i].name;
        fetches[i].topics_count = -1;
    }
    wire_describe_groups_request classic = {names, (int32_t)count};
    wire_consumer_group_describe_request newer = {names, (int32_t)count};
    wire_offset_fetch_request offsets = {.groups = fetches, .groups_count = (int32_t)count};
    admin_call calls[] = {{coordinator, &wire_describe_groups_api, 5, &classic},
                          {coordinator, &wire_consumer_group_describe_api, 0, &newer},
                          {coordinator, &wire_offset_fetch_api, 8, &offsets}};
    admin_exchange exchange = {calls, TM_COUNT(calls),
                               tm_min(admin_now_ms() + wait_ms, admin->deadline_ms)};
    admin_exchange_run(&exchange, admin->loop, admin->arena);
    TM_EACH (call, calls, TM_COUNT(calls)) {
        if (call->response == NULL)
            return tm_fail(err, TM_IO, "%s", admin_call_failure(call, admin->arena));
    }
    return take_answers(admin, calls, groups, count, err);
}
