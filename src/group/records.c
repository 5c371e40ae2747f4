#include "group/records.h"

#include "group/member.h"
#include "group/record_kinds.h"
#include "group/subscription.h"
#include "wire/wire.h"

/* The value versions that Kafka 4 writes. Only version 1 of an offset has room for an expiry. */
enum { CLASSIC_VERSION = 3, OFFSET_VERSION = 4, EXPIRING_OFFSET_VERSION = 1 };

group_record_format group_record_format_of(int kind) {
    const wire_type *of_group = &wire_group_record_key_type;
    const wire_type *of_member = &wire_member_record_key_type;
    switch (kind) {
    case GROUP_RECORD_OLD_OFFSET:
    case GROUP_RECORD_OFFSET:
        return (group_record_format){&wire_offset_record_key_type, &wire_offset_record_type};
    case GROUP_RECORD_CLASSIC:
        return (group_record_format){of_group, &wire_classic_group_record_type};
    case GROUP_RECORD_EPOCH: return (group_record_format){of_group, &wire_group_epoch_record_type};
    case GROUP_RECORD_ASSIGNMENT_EPOCH:
        return (group_record_format){of_group, &wire_assignment_epoch_record_type};
    case GROUP_RECORD_MEMBER:
        return (group_record_format){of_member, &wire_group_member_record_type};
    case GROUP_RECORD_TARGET:
        return (group_record_format){of_member, &wire_target_assignment_record_type};
    case GROUP_RECORD_CURRENT:
        return (group_record_format){of_member, &wire_current_assignment_record_type};
    default: return (group_record_format){0};
    }
}

static void put(group_shard *shard, group_record_kind kind, const void *key, int16_t version,
                const void *value) {
    group_record_format format = group_record_format_of(kind);
    coord_record record = {
        .key = wire_encode_prefixed(&shard->output.memory, (int16_t)kind, format.key, 0, key),
        .may_start_batch = shard->may_start_batch};
    if (value != NULL)
        record.value =
            wire_encode_prefixed(&shard->output.memory, version, format.value, version, value);
    TM_VEC_PUSH(&shard->output.records, record);
    shard->may_start_batch = false;
}

static void put_for_group(group *g, group_record_kind kind, const void *value) {
    put(g->shard, kind, &(wire_group_record_key){g->id},
        kind == GROUP_RECORD_CLASSIC ? CLASSIC_VERSION : 0, value);
}

static void put_for_member(group_member *m, group_record_kind kind, const void *value) {
    put(m->group->shard, kind, &(wire_member_record_key){m->group->id, m->id}, 0, value);
}

void group_write_classic(group *g) {
    tm_arena arena = {0};
    wire_classic_group_record record = {
        .protocol_type = g->classic.protocol_type,
        .generation = g->epoch,
        .protocol = g->classic.protocol,
        /* Without one, the next coordinator rebalances. */
        .leader = g->classic.phase == GROUP_STABLE ? g->classic.leader->id : (tm_str){0},
        .current_state_timestamp = g->classic.phase_since_wall_ms,
    };
    __auto_type entry = COORD_NEW_ARRAY(&arena, record.members, group_size(g));
    GROUP_EACH_MEMBER(m, g->members) {
        *entry++ = (wire_classic_group_record_member){
            .member_id = m->id,
            .group_instance_id = m->instance_id,
            .client_id = m->client_id,
            .client_host = m->client_host,
            .rebalance_timeout = m->rebalance_timeout_ms,
            .session_timeout = m->session_timeout_ms,
            .subscription = group_member_metadata(m, g->classic.protocol),
            .assignment = m->assignment,
        };
    }
    put_for_group(g, GROUP_RECORD_CLASSIC, &record);
    tm_arena_free(&arena);
}

void group_write_epoch(group *g) {
    put_for_group(g, GROUP_RECORD_EPOCH,
                  &(wire_group_epoch_record){g->epoch, g->consumer.topics_hash});
}

void group_write_assignment_epoch(group *g) {
    put_for_group(g, GROUP_RECORD_ASSIGNMENT_EPOCH,
                  &(wire_assignment_epoch_record){g->consumer.assignment_epoch,
                                                  g->consumer.assigned_at_wall_ms});
}

void group_write_member(group_member *m) {
    wire_group_member_record_classic classic = {m->session_timeout_ms, m->protocols,
                                                m->protocol_count};
    wire_group_member_record record = {
        .instance_id = m->instance_id,
        .rack_id = m->rack_id,
        .client_id = m->client_id,
        .client_host = m->client_host,
        .subscribed_topic_names = m->subscription->names,
        .subscribed_topic_names_count = m->subscription->name_count,
        .subscribed_topic_regex = m->subscription->regex,
        .rebalance_timeout_ms = m->rebalance_timeout_ms,
        .server_assignor = m->assignor,
        .principal = m->subscription->viewer.principal,
        .classic = group_member_is_classic(m) ? &classic : NULL,
    };
    put_for_member(m, GROUP_RECORD_MEMBER, &record);
}

void group_write_target(group_member *m) {
    tm_arena arena = {0};
    wire_target_assignment_record record;
    GROUP_PARTITIONS_TO_WIRE(&m->target, &arena, record.topic_partitions,
                             record.topic_partitions_count);
    put_for_member(m, GROUP_RECORD_TARGET, &record);
    tm_arena_free(&arena);
}

static wire_held_partitions *held(const group_partitions *set, tm_arena *arena, int32_t *count) {
    wire_held_partitions *topics;
    GROUP_PARTITIONS_TO_WIRE(set, arena, topics, *count);
    const group_partition *next = set->items;
    TM_EACH (topic, topics, *count) {
        COORD_NEW_ARRAY(arena, topic->assignment_epochs, topic->partitions_count);
        TM_EACH (epoch, topic->assignment_epochs, topic->partitions_count) *epoch = next++->epoch;
    }
    return topics;
}

void group_write_current(group_member *m) {
    tm_arena arena = {0};
    wire_current_assignment_record record = {m->epoch, m->previous_epoch, (int8_t)m->state};
    record.assigned_partitions = held(&m->assigned, &arena, &record.assigned_partitions_count);
    record.partitions_pending_revocation =
        held(&m->revoking, &arena, &record.partitions_pending_revocation_count);
    put_for_member(m, GROUP_RECORD_CURRENT, &record);
    tm_arena_free(&arena);
}

void group_erase_member(group_member *m) {
    put_for_member(m, GROUP_RECORD_CURRENT, NULL);
    put_for_member(m, GROUP_RECORD_TARGET, NULL);
    put_for_member(m, GROUP_RECORD_MEMBER, NULL);
}

void group_erase(group *g) {
    if (g->type == GROUP_CLASSIC) {
        put_for_group(g, GROUP_RECORD_CLASSIC, NULL);
        return;
    }
    GROUP_EACH_MEMBER(m, g->members) group_erase_member(m);
    put_for_group(g, GROUP_RECORD_ASSIGNMENT_EPOCH, NULL);
    put_for_group(g, GROUP_RECORD_EPOCH, NULL);
}

void group_write_offset(group *g, tm_str topic, const group_offset *offset) {
    put(g->shard, GROUP_RECORD_OFFSET, &(wire_offset_record_key){g->id, topic, offset->partition},
        offset->value.expire_timestamp >= 0 ? EXPIRING_OFFSET_VERSION : OFFSET_VERSION,
        &offset->value);
}

void group_write_pending_offset(group *g, coord_producer producer, tm_str topic, int32_t partition,
                                const wire_offset_record *value) {
    coord_output *output = &g->shard->output;
    put(g->shard, GROUP_RECORD_OFFSET, &(wire_offset_record_key){g->id, topic, partition},
        OFFSET_VERSION, value);
    coord_record *record = &output->records.items[output->records.count - 1];
    record->is_transactional = true;
    record->producer = producer;
}

void group_erase_offset(group *g, tm_str topic, int32_t partition) {
    put(g->shard, GROUP_RECORD_OFFSET, &(wire_offset_record_key){g->id, topic, partition}, 0, NULL);
}
