/* Rebuilds a shard from its log. Compaction reorders what is left of a group's records, so the last
 * of each key is set aside, and the groups are built from those once all have been read. */
#include "group/load.h"

#include "group/member.h"
#include "group/pending.h"
#include "group/record_kinds.h"
#include "group/subscription.h"
#include "wire/wire.h"

struct group_stored {
    tm_bytes key, value;
    UT_hash_handle hh;
};

typedef struct {
    int kind;
    bool is_known;
    union {
        wire_group_record_key group;
        wire_member_record_key member;
        wire_offset_record_key offset;
    } key;
    union {
        wire_offset_record offset;
        wire_classic_group_record classic;
        wire_group_epoch_record epoch;
        wire_assignment_epoch_record assignment_epoch;
        wire_group_member_record member;
        wire_target_assignment_record target;
        wire_current_assignment_record current;
    } value;
} parsed_record;

static int16_t prefix_of(tm_bytes bytes) {
    return (int16_t)tm_load_be16(bytes.data);
}

static tm_bytes after_prefix(tm_bytes bytes) {
    return (tm_bytes){bytes.data + sizeof(int16_t), bytes.size - sizeof(int16_t)};
}

static tm_rc parse(tm_bytes key, tm_bytes value, tm_arena *arena, parsed_record *out,
                   tm_error *err) {
    *out = (parsed_record){0};
    if (key.size < sizeof(int16_t)) return tm_fail(err, TM_CORRUPT, "its key is too short");
    out->kind = prefix_of(key);
    group_record_format format = group_record_format_of(out->kind);
    out->is_known = format.key != NULL;
    if (!out->is_known) return TM_OK;
    TM_TRY(wire_decode(format.key, 0, after_prefix(key), arena, &out->key, err));
    if (value.data == NULL) return TM_OK;
    if (value.size < sizeof(int16_t)) return tm_fail(err, TM_CORRUPT, "its value is too short");
    return wire_decode(format.value, prefix_of(value), after_prefix(value), arena, &out->value,
                       err);
}

static group *find_or_create(group_shard *shard, tm_str id) {
    group *g = group_find(shard, id);
    return g != NULL ? g : group_create(shard, id);
}

static void replay_offset(group_shard *shard, const wire_offset_record_key *key,
                          const wire_offset_record *value) {
    group *g = find_or_create(shard, key->group_id);
    group_pending_drop(group_pending_find(g, key->topic, key->partition));
    if (value != NULL) {
        group_offset_put(g, key->topic, key->partition, value);
        return;
    }
    group_offset_remove(g, key->topic, key->partition);
    if (g->offsets == NULL && g->pending == NULL) group_free(g);
}

static void forget(group_shard *shard, struct group_stored *stored) {
    HASH_DEL(shard->stored, stored);
    coord_bytes_set(&stored->key, (tm_bytes){0});
    coord_bytes_set(&stored->value, (tm_bytes){0});
    free(stored);
}

static void set_aside(group_shard *shard, tm_bytes key, tm_bytes value) {
    struct group_stored *stored;
    HASH_FIND(hh, shard->stored, key.data, key.size, stored);
    if (value.data == NULL) {
        if (stored != NULL) forget(shard, stored);
        return;
    }
    if (stored == NULL) {
        stored = TM_NEW(struct group_stored);
        coord_bytes_set(&stored->key, key);
        HASH_ADD_KEYPTR(hh, shard->stored, stored->key.data, stored->key.size, stored);
    }
    coord_bytes_set(&stored->value, value);
}

tm_rc group_shard_replay(group_shard *shard, tm_bytes key, tm_bytes value, tm_error *err) {
    TM_ASSERT(!shard->started);
    tm_arena arena = {0};
    parsed_record record;
    tm_rc rc = parse(key, value, &arena, &record, err);
    if (rc == TM_OK && record.is_known) {
        if (record.kind <= GROUP_RECORD_OFFSET) {
            replay_offset(shard, &record.key.offset,
                          value.data != NULL ? &record.value.offset : NULL);
        } else {
            set_aside(shard, key, value);
        }
    }
    tm_arena_free(&arena);
    return rc;
}

tm_rc group_shard_replay_pending(group_shard *shard, int64_t producer_id, tm_bytes key,
                                 tm_bytes value, tm_error *err) {
    TM_ASSERT(!shard->started);
    tm_arena arena = {0};
    parsed_record record;
    tm_rc rc = parse(key, value, &arena, &record, err);
    if (rc == TM_OK && record.is_known) {
        const wire_offset_record_key *name = &record.key.offset;
        if (record.kind > GROUP_RECORD_OFFSET || value.data == NULL) {
            rc = tm_fail(err, TM_CORRUPT, "it is in a transaction, but is no offset");
        } else {
            group_pending_add(find_or_create(shard, name->group_id), producer_id, name->topic,
                              name->partition, &record.value.offset);
        }
    }
    tm_arena_free(&arena);
    return rc;
}

static bool is_vacant(const group *g, tm_str id, tm_str instance_id) {
    return group_member_find(g, id) == NULL && group_member_find_static(g, instance_id) == NULL;
}

static void build_classic(group *g, const wire_classic_group_record *record) {
    g->epoch = record->generation;
    g->classic.phase_since_wall_ms = record->current_state_timestamp;
    coord_text_set(&g->classic.protocol_type, record->protocol_type);
    coord_text_set(&g->classic.protocol, record->protocol);
    TM_EACH (stored, record->members, record->members_count) {
        if (!is_vacant(g, stored->member_id, stored->group_instance_id)) continue;
        group_member *m = group_member_add(g, stored->member_id, stored->group_instance_id);
        m->session_timeout_ms = stored->session_timeout;
        m->rebalance_timeout_ms =
            stored->rebalance_timeout >= 0 ? stored->rebalance_timeout : stored->session_timeout;
        group_member_set_client(m, stored->client_id, stored->client_host);
        group_member_set_protocols(
            m, &(wire_group_protocol){record->protocol, stored->subscription}, 1);
        group_member_set_assignment(m, stored->assignment);
        group_member_recount(m);
    }
    g->classic.leader = group_member_find(g, record->leader);
    g->classic.phase = g->members != NULL ? GROUP_STABLE : GROUP_EMPTY;
}

static void build_member(group *g, tm_str id, const wire_group_member_record *record) {
    if (!is_vacant(g, id, record->instance_id)) return;
    group_member *m = group_member_add(g, id, record->instance_id);
    m->rebalance_timeout_ms = record->rebalance_timeout_ms;
    coord_text_set(&m->rack_id, record->rack_id);
    coord_text_set(&m->assignor, record->server_assignor);
    group_member_set_client(m, record->client_id, record->client_host);
    group_subscribe(m, record->subscribed_topic_names, record->subscribed_topic_names_count,
                    record->subscribed_topic_regex,
                    group_viewer_of(record->principal, record->client_host));
    if (record->classic != NULL) {
        m->session_timeout_ms = record->classic->session_timeout_ms;
        group_member_set_protocols(m, record->classic->supported_protocols,
                                   record->classic->supported_protocols_count);
    }
    group_member_recount(m);
}

static group_partitions held_set(const wire_held_partitions *topics, int32_t count, int32_t epoch) {
    group_partitions set = {0};
    TM_EACH (topic, topics, count) {
        for (int32_t i = 0; i < topic->partitions_count; i++) {
            int32_t since =
                i < topic->assignment_epochs_count ? topic->assignment_epochs[i] : epoch;
            TM_VEC_PUSH(&set, (group_partition){topic->topic_id, topic->partitions[i], since});
        }
    }
    group_partitions_sort(&set);
    return set;
}

static void build_current(group_member *m, const wire_current_assignment_record *record) {
    m->epoch = record->member_epoch;
    m->previous_epoch = record->previous_member_epoch;
    /* A state that we do not know is worked out again at the next heartbeat. */
    bool is_known = record->state == MEMBER_STABLE || record->state == MEMBER_UNREVOKED;
    m->state = is_known ? (group_member_state)record->state : MEMBER_UNRELEASED;
    group_member_set_partitions(
        m, held_set(record->assigned_partitions, record->assigned_partitions_count, m->epoch),
        held_set(record->partitions_pending_revocation, record->partitions_pending_revocation_count,
                 m->epoch));
}

static void build_target(group_member *m, const wire_target_assignment_record *record) {
    TM_EACH (topic, record->topic_partitions, record->topic_partitions_count) {
        group_partitions_add(&m->target, topic->topic_id, topic->partitions,
                             topic->partitions_count);
    }
    group_partitions_sort(&m->target);
    group_count_partitions(m->group, m->group->consumer.partition_count + m->target.count);
}

static void build_consumer_part(group *g, const parsed_record *record) {
    if (record->kind == GROUP_RECORD_ASSIGNMENT_EPOCH) {
        g->consumer.assignment_epoch = record->value.assignment_epoch.assignment_epoch;
        g->consumer.assigned_at_wall_ms =
            tm_max(record->value.assignment_epoch.assignment_timestamp, 0);
        return;
    }
    group_member *m = group_member_find(g, record->key.member.member_id);
    if (record->kind == GROUP_RECORD_MEMBER) {
        build_member(g, record->key.member.member_id, &record->value.member);
    } else if (m != NULL && record->kind == GROUP_RECORD_TARGET) {
        build_target(m, &record->value.target);
    } else if (m != NULL) {
        build_current(m, &record->value.current);
    }
}

static void build(group_shard *shard, const parsed_record *record) {
    tm_str id = record->key.group.group_id; /* Every key starts with it. */
    if (record->kind == GROUP_RECORD_EPOCH) {
        group *g = find_or_create(shard, id);
        group_become(g, GROUP_CONSUMER);
        g->epoch = record->value.epoch.epoch;
        g->consumer.topics_hash = record->value.epoch.metadata_hash;
        g->consumer.assignment_epoch = (int32_t)tm_min(g->epoch, GROUP_EPOCH_FIRST);
    } else if (record->kind == GROUP_RECORD_CLASSIC) {
        group *g = find_or_create(shard, id);
        if (g->type == GROUP_CLASSIC) build_classic(g, &record->value.classic);
    } else {
        group *g = group_find(shard, id);
        if (g != NULL && g->type == GROUP_CONSUMER) build_consumer_part(g, record);
    }
}

void group_load_finish(group_shard *shard) {
    static const group_record_kind order[] = {
        GROUP_RECORD_EPOCH,  GROUP_RECORD_CLASSIC, GROUP_RECORD_ASSIGNMENT_EPOCH,
        GROUP_RECORD_MEMBER, GROUP_RECORD_TARGET,  GROUP_RECORD_CURRENT,
    };
    TM_EACH (kind, order, TM_COUNT(order)) {
        struct group_stored *stored, *next;
        HASH_ITER (hh, shard->stored, stored, next) {
            if (prefix_of(stored->key) != (int16_t)*kind) continue;
            tm_arena arena = {0};
            tm_error err;
            parsed_record record;
            TM_ASSERT(parse(stored->key, stored->value, &arena, &record, &err) == TM_OK);
            build(shard, &record);
            tm_arena_free(&arena);
        }
    }
    group_load_abandon(shard);
}

void group_load_abandon(group_shard *shard) {
    TM_UNTIL_EMPTY(shard->stored, forget(shard, shard->stored));
}
