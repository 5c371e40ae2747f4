/* A member with group.protocol=consumer. */
#include <stdio.h>

#include "sim/clients/member.h"
#include "wire/gen/consumer_group.h"

enum { JOIN = 0, LEAVE = -1, AWAY = -2 };

static void take_assignment(sim_member *m, const wire_consumer_group_assignment *assignment) {
    m->assigned = 0;
    TM_EACH (topic, assignment->topic_partitions, assignment->topic_partitions_count)
        m->assigned |= sim_share_of_list(topic->partitions, topic->partitions_count);
    m->has_assignment = true;
    sim_member_hold(m, m->held | m->assigned);
}

static void on_heartbeat(void *context, const void *response) {
    sim_member *m = context;
    const wire_consumer_group_heartbeat_response *answer = response;
    wire_error error = SIM_ERROR_IN(answer);
    m->is_unsure = error != WIRE_NONE;
    if (!sim_member_answered(m, "ConsumerGroupHeartbeat", error)) return;
    switch (error) {
    case WIRE_NONE:
        m->epoch = answer->member_epoch;
        m->must_rejoin = false;
        if (answer->assignment != NULL) take_assignment(m, answer->assignment);
        sim_member_confirm(m);
        return;
    case WIRE_UNKNOWN_MEMBER_ID:
    case WIRE_FENCED_MEMBER_EPOCH:
    case WIRE_FENCED_INSTANCE_ID:
    case WIRE_UNRELEASED_INSTANCE_ID:
    case WIRE_GROUP_ID_NOT_FOUND: sim_member_lose_place(m, error); return;
    default: sim_fail("protocol", "ConsumerGroupHeartbeat got %s", wire_error_name(error));
    }
}

static void send_heartbeat(sim_member *m, int32_t epoch) {
    (void)snprintf(m->id, sizeof m->id, "member-%d", m->number);
    wire_consumer_group_heartbeat_request request = wire_consumer_group_heartbeat_request_defaults;
    request.group_id = tm_str_of(SIM_GROUP);
    request.member_id = tm_str_of(m->id);
    request.member_epoch = epoch;
    request.instance_id = tm_str_of(m->options.instance_id);
    bool says_all = epoch == JOIN || m->is_unsure;
    tm_str topic = tm_str_of(SIM_GROUP_TOPIC);
    if (says_all) {
        request.rebalance_timeout_ms = SIM_GROUP_SESSION_MS;
        request.server_assignor = tm_str_of(m->options.assignor);
        request.subscribed_topic_names = &topic;
        request.subscribed_topic_names_count = !m->options.by_regex;
        request.subscribed_topic_regex = tm_str_of(m->options.by_regex ? "sha.*" : NULL);
    }
    int32_t indexes[SIM_GROUP_PARTITIONS];
    wire_group_topic_partitions held = {sim_partition_named(SIM_GROUP_TOPIC, 0)->topic_id, indexes,
                                        sim_share_to_list(m->held, indexes)};
    if (says_all || m->held != m->reported) {
        request.topic_partitions = &held;
        request.topic_partitions_count = m->held != 0;
    }
    m->reported = m->held;
    sim_member_send(m, (sim_call){.api = &wire_consumer_group_heartbeat_api,
                                  1,
                                  &request,
                                  SIM_MEMBER_PATIENT_US,
                                  on_heartbeat});
}

static void keep_place(sim_member *m) {
    if (sim_percent(40)) sim_member_hold(m, m->held & m->assigned);
    m->joins += m->must_rejoin;
    send_heartbeat(m, m->must_rejoin ? JOIN : m->epoch);
}

static void leave(sim_member *m) {
    send_heartbeat(m, m->options.instance_id != NULL ? AWAY : LEAVE);
}

const sim_membership sim_consumer_membership = {keep_place, leave};
