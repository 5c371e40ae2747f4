/* A member that speaks the classic protocol, and assigns when it leads. */
#include "group/embedded.h"
#include "sim/clients/member.h"

enum { EMBEDDED_VERSION = 3, REBALANCE_TIMEOUT_MS = SIM_GROUP_SESSION_MS * 3 / 2 };

static tm_bytes embed(const wire_type *type, const void *message, tm_arena *arena) {
    tm_frame frame = {0};
    tm_store_be16(tm_buf_extend(&frame.bytes, sizeof(int16_t)), EMBEDDED_VERSION);
    wire_encode(type, EMBEDDED_VERSION, message, &frame);
    tm_bytes bytes = {tm_arena_copy(arena, frame.bytes.data, frame.bytes.size), frame.bytes.size};
    tm_frame_free(&frame);
    return bytes;
}

static wire_consumer_protocol_partitions list_of(sim_share share, tm_arena *arena) {
    int32_t *indexes = TM_ARENA_NEW(arena, int32_t, SIM_GROUP_PARTITIONS);
    return (wire_consumer_protocol_partitions){tm_str_of(SIM_GROUP_TOPIC), indexes,
                                               sim_share_to_list(share, indexes)};
}

static sim_share share_of(const wire_consumer_protocol_partitions *topics, int32_t count) {
    return count > 0 ? sim_share_of_list(topics->partitions, topics->partitions_count) : 0;
}

/* True if the request succeeded. */
static bool take_answer(sim_member *m, const char *api, wire_error error) {
    if (!sim_member_answered(m, api, error)) return false;
    switch (error) {
    case WIRE_NONE: return true;
    case WIRE_REBALANCE_IN_PROGRESS: m->must_rejoin = true; return false;
    case WIRE_UNKNOWN_MEMBER_ID:
    case WIRE_FENCED_INSTANCE_ID: m->id[0] = '\0'; break;
    case WIRE_ILLEGAL_GENERATION: break;
    default: sim_fail("protocol", "%s got %s", api, wire_error_name(error));
    }
    sim_member_lose_place(m, error);
    return false;
}

static void on_synced(void *context, const void *response) {
    sim_member *m = context;
    const wire_sync_group_response *answer = response;
    if (!take_answer(m, "SyncGroup", SIM_ERROR_IN(answer))) return;
    tm_arena arena = {0};
    wire_consumer_protocol_assignment assignment;
    SIM_REQUIRE(group_read_assignment(answer->assignment, &arena, &assignment), "protocol",
                "an assignment is malformed");
    m->assigned = share_of(assignment.assigned_partitions, assignment.assigned_partitions_count);
    tm_arena_free(&arena);
    m->has_assignment = true;
    sim_member_hold(m, m->held | m->assigned);
    sim_member_confirm(m);
    m->must_rejoin = m->held != m->assigned;
}

/* Deals the partitions out in turn, but for those that another member still holds. */
static wire_member_assignment *assign(const wire_join_group_response *joined, tm_arena *arena) {
    int32_t count = joined->members_count;
    sim_share *held = TM_ARENA_NEW(arena, sim_share, count);
    for (int32_t i = 0; i < count; i++) {
        wire_consumer_protocol_subscription subscription;
        SIM_REQUIRE(group_read_subscription(joined->members[i].metadata, arena, &subscription),
                    "protocol", "a subscription is malformed");
        held[i] = share_of(subscription.owned_partitions, subscription.owned_partitions_count);
    }
    wire_member_assignment *all = TM_ARENA_NEW(arena, wire_member_assignment, count);
    for (int32_t i = 0; i < count; i++) {
        sim_share share = 0;
        for (int32_t index = i; index < SIM_GROUP_PARTITIONS; index += count) share |= 1U << index;
        for (int32_t other = 0; other < count; other++) share &= other != i ? ~held[other] : ~0U;
        wire_consumer_protocol_partitions list = list_of(share, arena);
        all[i] =
            (wire_member_assignment){joined->members[i].member_id,
                                     embed(&wire_consumer_protocol_assignment_type,
                                           &(wire_consumer_protocol_assignment){&list, 1}, arena)};
    }
    return all;
}

static void send_sync(sim_member *m, const wire_join_group_response *joined) {
    tm_arena arena = {0};
    wire_sync_group_request request = {
        .group_id = tm_str_of(SIM_GROUP),
        .generation_id = m->epoch,
        .member_id = tm_str_of(m->id),
        .group_instance_id = tm_str_of(m->options.instance_id),
        .protocol_type = tm_str_of(GROUP_CONSUMER_PROTOCOL_TYPE),
        .protocol_name = joined->protocol_name,
    };
    if (tm_str_equal(joined->leader, joined->member_id) && !joined->skip_assignment) {
        request.assignments = assign(joined, &arena);
        request.assignments_count = joined->members_count;
    }
    sim_member_send(m, (sim_call){.api = &wire_sync_group_api,
                                  (int16_t)sim_range(3, 5),
                                  &request,
                                  SIM_MEMBER_PATIENT_US,
                                  on_synced});
    tm_arena_free(&arena);
}

static void on_joined(void *context, const void *response) {
    sim_member *m = context;
    const wire_join_group_response *answer = response;
    wire_error error = SIM_ERROR_IN(answer);
    if (error == WIRE_MEMBER_ID_REQUIRED) {
        if (sim_member_answered(m, "JoinGroup", error)) sim_member_set_id(m, answer->member_id);
    } else if (take_answer(m, "JoinGroup", error)) {
        sim_member_set_id(m, answer->member_id);
        m->epoch = answer->generation_id;
        send_sync(m, answer);
    }
}

static void send_join(sim_member *m) {
    sim_member_hold(m, m->options.protocol == SIM_COOPERATIVE ? m->held & m->assigned : 0);
    m->has_assignment = false;
    m->joins++;
    tm_arena arena = {0};
    tm_str topic = tm_str_of(SIM_GROUP_TOPIC);
    wire_consumer_protocol_partitions held = list_of(m->held, &arena);
    wire_consumer_protocol_subscription subscription = {.topics = &topic,
                                                        .topics_count = 1,
                                                        .owned_partitions = &held,
                                                        .owned_partitions_count = 1,
                                                        .generation_id = m->epoch};
    wire_group_protocol protocol = {
        tm_str_of("deal"), embed(&wire_consumer_protocol_subscription_type, &subscription, &arena)};
    wire_join_group_request request = {
        .group_id = tm_str_of(SIM_GROUP),
        .session_timeout_ms = SIM_GROUP_SESSION_MS,
        .rebalance_timeout_ms = REBALANCE_TIMEOUT_MS,
        .member_id = tm_str_of(m->id),
        .group_instance_id = tm_str_of(m->options.instance_id),
        .protocol_type = tm_str_of(GROUP_CONSUMER_PROTOCOL_TYPE),
        .protocols = &protocol,
        .protocols_count = 1,
    };
    sim_member_send(m, (sim_call){.api = &wire_join_group_api,
                                  (int16_t)sim_range(m->options.instance_id != NULL ? 5 : 0, 9),
                                  &request,
                                  SIM_MEMBER_PATIENT_US,
                                  on_joined});
    tm_arena_free(&arena);
}

static void on_heartbeat(void *context, const void *response) {
    const wire_heartbeat_response *answer = response;
    if (take_answer(context, "Heartbeat", SIM_ERROR_IN(answer))) sim_member_confirm(context);
}

static void keep_place(sim_member *m) {
    if (m->must_rejoin) {
        send_join(m);
        return;
    }
    wire_heartbeat_request request = {tm_str_of(SIM_GROUP), m->epoch, tm_str_of(m->id),
                                      tm_str_of(m->options.instance_id)};
    sim_member_send(m, (sim_call){.api = &wire_heartbeat_api,
                                  (int16_t)sim_range(3, 4),
                                  &request,
                                  SIM_MEMBER_HASTY_US,
                                  on_heartbeat});
}

/* A static member goes without a word, since it means to return. */
static void leave(sim_member *m) {
    if (m->options.instance_id != NULL || m->id[0] == '\0') return;
    wire_leaving_member leaver = {tm_str_of(m->id)};
    wire_leave_group_request request = {tm_str_of(SIM_GROUP), leaver.member_id, &leaver, 1};
    sim_member_send(m, (sim_call){.api = &wire_leave_group_api,
                                  sim_any_version(&wire_leave_group_api),
                                  &request,
                                  SIM_MEMBER_HASTY_US,
                                  sim_ignore_reply});
}

const sim_membership sim_classic_membership = {keep_place, leave};
