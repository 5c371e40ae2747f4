/* What operators and their tools are told about groups. */
#include <strings.h>

#include "group/consumer.h"
#include "group/member.h"
#include "group/subscription.h"

enum { DESCRIBE_NOT_FOUND_VERSION = 6, MEMBER_TYPE_CLASSIC = 0, MEMBER_TYPE_CONSUMER = 1 };

static const char *state_name(const group *g) {
    static const char *const phases[] = {
        [GROUP_EMPTY] = "Empty",
        [GROUP_PREPARING] = "PreparingRebalance",
        [GROUP_COMPLETING] = "CompletingRebalance",
        [GROUP_STABLE] = "Stable",
    };
    if (g->type == GROUP_CLASSIC) return phases[g->classic.phase];
    if (g->members == NULL) return "Empty";
    if (g->consumer.assignment_epoch < g->epoch) return "Assigning";
    return group_consumer_is_stable(g) ? "Stable" : "Reconciling";
}

static const char *type_name(const group *g) {
    return g->type == GROUP_CLASSIC ? "classic" : "consumer";
}

static tm_str absence(const group *g) {
    return tm_str_of(g == NULL                  ? "There is no such group."
                     : g->type == GROUP_CLASSIC ? "The group is a classic one."
                                                : "The group is not a classic one.");
}

wire_described_group group_describe(const group_shard *shard, tm_str group_id, int16_t version,
                                    tm_arena *arena) {
    wire_described_group out = wire_described_group_defaults;
    out.group_id = group_id;
    const group *g = group_find(shard, group_id);
    if (g == NULL || g->type != GROUP_CLASSIC) {
        out.group_state = tm_str_of("Dead");
        if (version < DESCRIBE_NOT_FOUND_VERSION) return out;
        out.error_code = WIRE_GROUP_ID_NOT_FOUND;
        out.error_message = absence(g);
        return out;
    }
    bool is_stable = g->classic.phase == GROUP_STABLE;
    out.group_state = tm_str_of(state_name(g));
    out.protocol_type = g->classic.protocol_type;
    if (is_stable) out.protocol_data = g->classic.protocol;
    __auto_type entry = COORD_NEW_ARRAY(arena, out.members, group_size(g));
    GROUP_EACH_MEMBER(m, g->members) {
        *entry = (wire_described_member){m->id, m->instance_id, m->client_id, m->client_host};
        if (is_stable) entry->member_metadata = group_member_metadata(m, g->classic.protocol);
        if (m->assignment.size > 0) entry->member_assignment = m->assignment;
        entry++;
    }
    return out;
}

static wire_described_assignment describe_partitions(const group_shard *shard,
                                                     const group_partitions *set, tm_arena *arena) {
    wire_described_topic_partitions *topics;
    int32_t count, kept = 0;
    GROUP_PARTITIONS_TO_WIRE(set, arena, topics, count);
    TM_EACH (entry, topics, count) {
        group_topic topic;
        if (!shard->topics.by_id(shard->topics.context, entry->topic_id, &topic)) continue;
        entry->topic_name = topic.name;
        topics[kept++] = *entry;
    }
    return (wire_described_assignment){topics, kept};
}

/* A member still has what it has been told to give up. */
static wire_described_assignment describe_held(const group_member *m, tm_arena *arena) {
    group_partitions held = {0};
    TM_EACH (p, m->assigned.items, m->assigned.count) TM_VEC_PUSH(&held, *p);
    TM_EACH (p, m->revoking.items, m->revoking.count) TM_VEC_PUSH(&held, *p);
    group_partitions_sort(&held);
    wire_described_assignment out = describe_partitions(m->group->shard, &held, arena);
    TM_VEC_FREE(&held);
    return out;
}

wire_described_consumer_group group_describe_consumer(const group_shard *shard, tm_str group_id,
                                                      tm_arena *arena) {
    wire_described_consumer_group out = wire_described_consumer_group_defaults;
    out.group_id = group_id;
    const group *g = group_find(shard, group_id);
    if (group_id.size == 0) {
        out.error_code = WIRE_INVALID_GROUP_ID;
        return out;
    }
    if (g == NULL || g->type != GROUP_CONSUMER) {
        out.error_code = WIRE_GROUP_ID_NOT_FOUND;
        out.error_message = absence(g);
        return out;
    }
    out.group_state = tm_str_of(state_name(g));
    out.group_epoch = g->epoch;
    out.assignment_epoch = g->consumer.assignment_epoch;
    out.assignor_name = tm_str_of(config_assignor_name(group_consumer_assignor(g)));
    __auto_type entry = COORD_NEW_ARRAY(arena, out.members, group_size(g));
    GROUP_EACH_MEMBER(m, g->members) {
        *entry++ = (wire_described_consumer){
            .member_id = m->id,
            .instance_id = m->instance_id,
            .rack_id = m->rack_id,
            .member_epoch = m->epoch,
            .client_id = m->client_id,
            .client_host = m->client_host,
            .subscribed_topic_names = m->subscription->names,
            .subscribed_topic_names_count = m->subscription->name_count,
            .subscribed_topic_regex = m->subscription->regex,
            .assignment = describe_held(m, arena),
            .target_assignment = describe_partitions(shard, &m->target, arena),
            .member_type = group_member_is_classic(m) ? MEMBER_TYPE_CLASSIC : MEMBER_TYPE_CONSUMER,
        };
    }
    return out;
}

/* A filter can be long, so each of the few names is looked for in it only once. */
typedef struct {
    const tm_str *wanted;
    int32_t wanted_count;
    struct {
        const char *name;
        bool passes;
    } seen[8];
} name_filter;

static bool passes(name_filter *filter, const char *name) {
    if (filter->wanted_count <= 0) return true;
    __auto_type seen = filter->seen;
    while (seen->name != NULL && strcmp(seen->name, name) != 0) seen++;
    if (seen->name != NULL) return seen->passes;
    seen->name = name;
    TM_EACH (entry, filter->wanted, filter->wanted_count) {
        tm_str text = coord_text_trim(*entry);
        seen->passes |= text.size == strlen(name) && strncasecmp(text.data, name, text.size) == 0;
    }
    return seen->passes;
}

wire_list_groups_response group_list(const group_shard *shard,
                                     const wire_list_groups_request *request, tm_arena *arena) {
    wire_list_groups_response out = {
        .groups = TM_ARENA_NEW(arena, wire_listed_group, HASH_COUNT(shard->groups))};
    name_filter states = {request->states_filter, request->states_filter_count};
    name_filter types = {request->types_filter, request->types_filter_count};
    for (const group *g = shard->groups; g != NULL; g = g->hh.next) {
        const char *state = state_name(g);
        if (!passes(&states, state) || !passes(&types, type_name(g))) continue;
        tm_str protocol_type = g->type == GROUP_CLASSIC ? g->classic.protocol_type
                                                        : tm_str_of(GROUP_CONSUMER_PROTOCOL_TYPE);
        out.groups[out.groups_count++] =
            (wire_listed_group){g->id, protocol_type, tm_str_of(state), tm_str_of(type_name(g))};
    }
    return out;
}
