#include "sim/clients/member.h"

#include "wire/gen/find_coordinator.h"
#include "wire/gen/group_offsets.h"

enum { PACE_US = 80 * SIM_MS };

static TM_VEC(sim_member *) members;

void sim_members_plan(sim_plan *plan) {
    plan->topics[plan->topic_count++] =
        (sim_topic_plan){SIM_GROUP_TOPIC, SIM_GROUP_PARTITIONS, 1, .is_idle = true};
    sim_settings *s = &plan->settings;
    sim_plan_set(plan, s, "offsets.topic.num.partitions=1");
    sim_plan_set(plan, s, "group.min.session.timeout.ms=%d", SIM_GROUP_SESSION_MS);
    sim_plan_set(plan, s, "group.consumer.session.timeout.ms=%d", SIM_GROUP_SESSION_MS);
    sim_plan_set(plan, s, "group.consumer.heartbeat.interval.ms=%d", PACE_US / SIM_MS);
}

int32_t sim_share_to_list(sim_share share, int32_t *indexes) {
    int32_t count = 0;
    for (; share != 0; share &= share - 1) indexes[count++] = __builtin_ctz(share);
    return count;
}

sim_share sim_share_of_list(const int32_t *indexes, int32_t count) {
    sim_share share = 0;
    TM_EACH (index, indexes, count) {
        SIM_REQUIRE(*index >= 0 && *index < SIM_GROUP_PARTITIONS, "I11",
                    "partition %d does not exist", *index);
        share |= 1U << *index;
    }
    return share;
}

/* ---- State ---- */

void sim_member_hold(sim_member *m, sim_share share) {
    if (share == m->held) return;
    SIM_TRACE(SIM_CLIENT_HOST, "member %d: holds partitions 0x%x in epoch %d", m->number, share,
              m->epoch);
    m->held = share;
    sim_groups_holds(m->number, share);
}

void sim_member_confirm(sim_member *m) {
    if (m->held != m->assigned) return;
    m->confirmed_us = m->request.sent_us;
    sim_groups_confirmed(m->number, m->request);
}

static void give_up(sim_member *m) {
    sim_member_hold(m, 0);
    sim_groups_gone(m->number);
    m->assigned = 0;
    m->has_assignment = false;
    m->must_rejoin = true;
}

void sim_member_lose_place(sim_member *m, wire_error error) {
    if (error == WIRE_UNKNOWN_MEMBER_ID) sim_groups_unknown(m->number, m->request);
    give_up(m);
}

void sim_member_set_id(sim_member *m, tm_str id) {
    TM_ASSERT(id.size < sizeof m->id);
    memcpy(m->id, id.data, id.size);
    m->id[id.size] = '\0';
}

/* ---- Requests ---- */

void sim_member_send(sim_member *m, sim_call call) {
    call.broker = m->coordinator != SIM_NO_HOST ? m->coordinator : sim_any_broker();
    call.context = m;
    m->busy = true;
    m->request = sim_groups_request_to(call.broker);
    sim_client_call(m->client, call);
}

bool sim_member_answered(sim_member *m, const char *api, wire_error error) {
    m->busy = false;
    if (m->life == SIM_MEMBER_ENDED) return false;
    SIM_TRACE(SIM_CLIENT_HOST, "member %d: %s in epoch %d gets %s", m->number, api, m->epoch,
              wire_error_name(error));
    if (error == WIRE_NETWORK_EXCEPTION || error == WIRE_NOT_COORDINATOR ||
        error == WIRE_COORDINATOR_NOT_AVAILABLE) {
        m->coordinator = SIM_NO_HOST;
        return false;
    }
    return error != WIRE_COORDINATOR_LOAD_IN_PROGRESS;
}

static void on_found(void *context, const void *response) {
    sim_member *m = context;
    const wire_find_coordinator_response *answer = response;
    if (!sim_member_answered(m, "FindCoordinator", SIM_ERROR_IN(answer))) return;
    SIM_REQUIRE(answer->error_code == WIRE_NONE, "protocol", "FindCoordinator got %s",
                wire_error_name(answer->error_code));
    m->coordinator = answer->node_id;
    m->must_read = true;
}

static void find_coordinator(sim_member *m) {
    wire_find_coordinator_request request = {.key = tm_str_of(SIM_GROUP)};
    sim_member_send(m, (sim_call){.api = &wire_find_coordinator_api,
                                  .version = (int16_t)sim_range(0, 3),
                                  &request,
                                  SIM_MEMBER_HASTY_US,
                                  on_found});
}

/* The member learns what a refusal means from its next heartbeat. */
static void on_committed(void *context, const void *response) {
    sim_member *m = context;
    const wire_offset_commit_response *answer = response;
    wire_error error = SIM_ERROR_IN(answer != NULL ? answer->topics->partitions : NULL);
    if (!sim_member_answered(m, "OffsetCommit", error)) return;
    if (error != WIRE_NONE) {
        sim_groups_commit_refused(m->offset);
        return;
    }
    sim_groups_commit_accepted(m->offset);
    m->commits++;
    m->committed_us = m->request.sent_us;
}

void sim_member_commit(sim_member *m) {
    int32_t indexes[SIM_GROUP_PARTITIONS];
    int32_t index = indexes[sim_range(0, sim_share_to_list(m->assigned, indexes) - 1)];
    m->offset = sim_groups_new_commit(m->number, index);
    SIM_TRACE(SIM_CLIENT_HOST, "member %d: commits %" PRId64 " for partition %d", m->number,
              m->offset, index);
    wire_offset_commit_partition partition = {index, m->offset, -1};
    wire_offset_commit_topic topic = {tm_str_of(SIM_GROUP_TOPIC), &partition, 1};
    wire_offset_commit_request request = {
        .group_id = tm_str_of(SIM_GROUP),
        .generation_id_or_member_epoch = m->epoch,
        .member_id = tm_str_of(m->id),
        .group_instance_id = tm_str_of(m->options.instance_id),
        .retention_time_ms = -1,
        .topics = &topic,
        .topics_count = 1,
    };
    int64_t version = m->options.protocol == SIM_CONSUMER ? 9 : sim_range(7, 9);
    sim_member_send(m, (sim_call){.api = &wire_offset_commit_api,
                                  (int16_t)version,
                                  &request,
                                  SIM_MEMBER_HASTY_US,
                                  on_committed});
}

static void on_fetched(void *context, const void *response) {
    sim_member *m = context;
    const wire_offset_fetch_response *answer = response;
    if (!sim_member_answered(m, "OffsetFetch", SIM_ERROR_IN(answer))) return;
    SIM_REQUIRE(answer->error_code == WIRE_NONE && answer->topics_count == 1 &&
                    answer->topics->partitions_count == SIM_GROUP_PARTITIONS,
                "protocol", "OffsetFetch got %s, or lacks a partition",
                wire_error_name(answer->error_code));
    TM_EACH (p, answer->topics->partitions, SIM_GROUP_PARTITIONS)
        sim_groups_offset_read(m->request, p->partition_index, p->committed_offset);
    m->must_read = false;
    m->read_us = m->request.sent_us;
}

static void fetch_offsets(sim_member *m) {
    int32_t indexes[SIM_GROUP_PARTITIONS];
    wire_offset_fetch_topic topic = {tm_str_of(SIM_GROUP_TOPIC), indexes,
                                     sim_share_to_list(SIM_EVERY_PARTITION, indexes)};
    wire_offset_fetch_request request = {
        .group_id = tm_str_of(SIM_GROUP), .topics = &topic, .topics_count = 1};
    sim_member_send(m, (sim_call){.api = &wire_offset_fetch_api,
                                  (int16_t)sim_range(2, 7),
                                  &request,
                                  SIM_MEMBER_HASTY_US,
                                  on_fetched});
}

/* ---- Life ---- */

static void act(sim_member *m) {
    const sim_membership *membership =
        m->options.protocol == SIM_CONSUMER ? &sim_consumer_membership : &sim_classic_membership;
    /* One that wakes first commits what it was working on. */
    int64_t choice = m->paused_until_us != 0 ? 0 : sim_range(0, 9);
    m->paused_until_us = 0;
    if (m->coordinator == SIM_NO_HOST) {
        find_coordinator(m);
    } else if (m->life == SIM_MEMBER_LEAVES) {
        membership->leave(m);
        sim_member_kill(m);
    } else if (choice == 3 || m->must_read) {
        fetch_offsets(m);
    } else if (choice < 3 && m->has_assignment && m->assigned != 0 &&
               m->commits < m->commit_limit) {
        sim_member_commit(m);
    } else {
        membership->keep_place(m);
    }
}

static void on_tick(void *context) {
    sim_member *m = context;
    sim_after(&m->tick, sim_range(PACE_US / 4, 2LL * PACE_US));
    if (!m->busy && sim.now_us >= m->paused_until_us) act(m);
}

sim_member *sim_member_start(sim_member_options options) {
    static const char *const names[] = {"eager", "cooperative", "consumer"};
    sim_member *m = TM_NEW(sim_member);
    *m = (sim_member){.options = options,
                      .number = sim_groups_new_member(),
                      .commit_limit = INT64_MAX,
                      .client = sim_client_new(),
                      .coordinator = SIM_NO_HOST,
                      .must_rejoin = true,
                      .tick = {on_tick, m}};
    SIM_TRACE(SIM_CLIENT_HOST, "member %d: starts with the %s protocol, instance %s", m->number,
              names[options.protocol], options.instance_id != NULL ? options.instance_id : "none");
    TM_VEC_PUSH(&members, m);
    sim_after(&m->tick, 0);
    return m;
}

void sim_member_leave(sim_member *m) {
    SIM_TRACE(SIM_CLIENT_HOST, "member %d: LEAVES", m->number);
    m->life = SIM_MEMBER_LEAVES;
}

void sim_member_kill(sim_member *m) {
    SIM_TRACE(SIM_CLIENT_HOST, "member %d: ENDS", m->number);
    give_up(m);
    m->life = SIM_MEMBER_ENDED;
    sim_cancel(&m->tick);
}

bool sim_members_have_settled(int64_t since_us) {
    sim_share owned = 0;
    TM_EACH (each, members.items, members.count) {
        const sim_member *m = *each;
        if (m->life == SIM_MEMBER_ENDED) continue;
        if (m->life != SIM_MEMBER_RUNS || m->must_rejoin || m->confirmed_us < since_us ||
            m->held != m->assigned || __builtin_popcount(m->held) == 0)
            return false;
        owned |= sim_groups_owned_by(m->number);
    }
    return owned == SIM_EVERY_PARTITION;
}

void sim_members_end(void) {
    TM_EACH (m, members.items, members.count) {
        sim_cancel(&(*m)->tick);
        free(*m);
    }
    TM_VEC_FREE(&members);
}
