#include "group/embedded.h"

#include "group/member.h"
#include "group/subscription.h"
#include "wire/wire.h"

/* A newer version only adds fields at the end, so it is read as the newest that we know. */
static int16_t version_of(const wire_type *type, tm_bytes bytes) {
    if (bytes.size < sizeof(int16_t)) return -1;
    return (int16_t)tm_min((int16_t)tm_load_be16(bytes.data), type->version_max);
}

static bool read_as(const wire_type *type, int16_t version, tm_bytes bytes, tm_arena *arena,
                    void *out) {
    if (version < 0) return false;
    tm_error ignored;
    tm_bytes body = {bytes.data + sizeof version, bytes.size - sizeof version};
    return wire_decode_next(type, version, &body, arena, out, &ignored) == TM_OK;
}

bool group_read_subscription(tm_bytes bytes, tm_arena *arena,
                             wire_consumer_protocol_subscription *out) {
    const wire_type *type = &wire_consumer_protocol_subscription_type;
    return read_as(type, version_of(type, bytes), bytes, arena, out);
}

bool group_read_assignment(tm_bytes bytes, tm_arena *arena,
                           wire_consumer_protocol_assignment *out) {
    const wire_type *type = &wire_consumer_protocol_assignment_type;
    *out = (wire_consumer_protocol_assignment){0};
    return bytes.size == 0 || read_as(type, version_of(type, bytes), bytes, arena, out);
}

group_partitions group_partitions_by_name(const group_shard *shard,
                                          const wire_consumer_protocol_partitions *topics,
                                          int32_t count, int32_t epoch) {
    group_partitions set = {0};
    TM_EACH (named, topics, count) {
        group_topic topic;
        if (!shard->topics.by_name(shard->topics.context, named->topic, &topic)) continue;
        TM_EACH (index, named->partitions, named->partitions_count) {
            if (*index < 0 || *index >= topic.partitions) continue;
            TM_VEC_PUSH(&set, (group_partition){topic.id, *index, epoch});
        }
    }
    group_partitions_sort(&set);
    return set;
}

tm_bytes group_embed_assignment(const group_member *m, tm_arena *arena) {
    const group_topics *topics = &m->group->shard->topics;
    const wire_type *type = &wire_consumer_protocol_assignment_type;
    wire_group_topic_partitions *by_id;
    int32_t count;
    GROUP_PARTITIONS_TO_WIRE(&m->assigned, arena, by_id, count);
    wire_consumer_protocol_assignment assignment = {
        TM_ARENA_NEW(arena, wire_consumer_protocol_partitions, count)};
    TM_EACH (entry, by_id, count) {
        group_topic topic;
        if (!topics->by_id(topics->context, entry->topic_id, &topic)) continue;
        assignment.assigned_partitions[assignment.assigned_partitions_count++] =
            (wire_consumer_protocol_partitions){topic.name, entry->partitions,
                                                entry->partitions_count};
    }
    int16_t version = (int16_t)tm_max(0, version_of(type, m->protocols[0].metadata));
    return wire_encode_prefixed(arena, version, type, version, &assignment);
}

/* False if some member's topics cannot be told. Version 0 is the start of every version. */
static bool collect_classic_topics(const group *g, group_tally **names) {
    if (g->members == NULL) return true;
    bool known = tm_str_is(g->classic.protocol_type, GROUP_CONSUMER_PROTOCOL_TYPE) &&
                 g->classic.protocol.data != NULL;
    for (const group_member *m = g->members; known && m != NULL; m = m->hh.next) {
        tm_arena arena = {0};
        tm_bytes bytes = group_member_metadata(m, g->classic.protocol);
        wire_consumer_protocol_subscription subscription = {0};
        known = bytes.size >= sizeof(int16_t) &&
                read_as(&wire_consumer_protocol_subscription_type, 0, bytes, &arena, &subscription);
        TM_EACH (name, subscription.topics, subscription.topics_count) {
            group_tally_add(names, name->data, name->size);
        }
        tm_arena_free(&arena);
    }
    return known;
}

bool group_interest_includes(group_interest *interest, tm_str topic) {
    if (interest->group->type == GROUP_CONSUMER) {
        return group_subscription_includes(interest->group, topic);
    }
    if (!interest->is_known) {
        interest->is_everything = !collect_classic_topics(interest->group, &interest->names);
        interest->is_known = true;
    }
    return interest->is_everything || group_tally_get(interest->names, topic.data, topic.size) > 0;
}

void group_interest_free(group_interest *interest) {
    group_tally *tally = interest->names;
    HASH_CLEAR(hh, interest->names);
    for (group_tally *next; tally != NULL; tally = next) {
        next = tally->hh.next;
        free(tally);
    }
}
