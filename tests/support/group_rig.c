#include "support/group_rig.h"

#include "wire/gen/consumer_protocol.h"

enum { JOIN_VERSION = 3, STATIC_JOIN_VERSION = 9, SYNC_VERSION = 3 };

static bool by_name(void *context, tm_str name, group_topic *out) {
    group_rig *r = context;
    TM_EACH (topic, r->topics.items, r->topics.count) {
        if (!tm_str_equal(topic->name, name)) continue;
        *out = *topic;
        return true;
    }
    return false;
}

static bool by_id(void *context, tm_uuid id, group_topic *out) {
    group_rig *r = context;
    TM_EACH (topic, r->topics.items, r->topics.count) {
        if (tm_uuid_equal(topic->id, id)) return by_name(r, topic->name, out);
    }
    return false;
}

static void each(void *context, group_topic_visitor *visit, void *argument) {
    group_rig *r = context;
    TM_EACH (topic, r->topics.items, r->topics.count) visit(argument, topic);
}

group_rig *group_rig_new(const char *const *settings) {
    group_rig *r = TM_NEW(group_rig);
    size_t count = 0;
    while (settings[count] != NULL) count++;
    tm_error err;
    assert_int_equal(config_server_load(NULL, settings, count, &r->config, &err), TM_OK);
    assert_int_equal(r->config->warning_count, 0);
    r->time = (coord_time){1000, INT64_C(1700000000000)};
    rig_reload(r, false);
    rig_add_topic(r, "t", 4);
    return r;
}

void group_rig_free(group_rig *r) {
    group_shard_free(r->shard);
    config_server_free(r->config);
    TM_VEC_FREE(&r->topics);
    TM_VEC_FREE(&r->log);
    TM_VEC_FREE(&r->replies);
    tm_arena_free(&r->arena);
    free(r);
}

tm_uuid rig_add_topic(group_rig *r, const char *name, int32_t partitions) {
    tm_uuid id = tm_uuid_from_random(1, ++r->counter);
    TM_VEC_PUSH(&r->topics, (group_topic){tm_str_of(name), id, partitions});
    group_shard_topics_changed(r->shard);
    return id;
}

void rig_remove_topic(group_rig *r, const char *name) {
    size_t at = 0;
    while (!tm_str_is(r->topics.items[at].name, name)) at++;
    TM_VEC_REMOVE(&r->topics, at, 1);
    group_shard_topics_changed(r->shard);
}

void rig_pass(group_rig *r, int64_t ms) {
    for (int64_t end_ms = r->time.now_ms + ms; r->time.now_ms < end_ms;) {
        int64_t step = tm_min(end_ms, group_shard_next_due_ms(r->shard)) - r->time.now_ms;
        r->time = (coord_time){r->time.now_ms + step, r->time.wall_ms + step};
        group_shard_tick(r->shard, r->time);
    }
}

coord_caller rig_caller(group_rig *r, int16_t version) {
    return (coord_caller){++r->counter, version, tm_str_of("client"), tm_str_of("/host"), r->time};
}

static tm_bytes keep(group_rig *r, tm_bytes bytes) {
    if (bytes.data != NULL) bytes.data = tm_arena_copy(&r->arena, bytes.data, bytes.size);
    return bytes;
}

void rig_drain(group_rig *r) {
    coord_output output = group_shard_take_output(r->shard);
    TM_EACH (record, output.records.items, output.records.count) {
        TM_VEC_PUSH(&r->log, (coord_record){keep(r, record->key), keep(r, record->value),
                                            .is_transactional = record->is_transactional,
                                            .producer = record->producer});
    }
    TM_EACH (reply, output.replies.items, output.replies.count) {
        TM_VEC_PUSH(&r->replies, (coord_reply){reply->token, keep(r, reply->body)});
    }
    coord_output_free(&output);
}

static void compact(group_rig *r) {
    size_t kept = 0;
    coord_record *end = r->log.items + r->log.count;
    TM_EACH (record, r->log.items, r->log.count) {
        bool is_live = record->value.data != NULL;
        for (const coord_record *later = record + 1; is_live && later < end; later++) {
            is_live = later->key.size != record->key.size ||
                      memcmp(later->key.data, record->key.data, record->key.size) != 0;
        }
        if (is_live) r->log.items[kept++] = *record;
    }
    r->log.count = kept;
}

void rig_end_transaction(group_rig *r, int64_t producer_id, bool commit) {
    tm_bytes key = {.size = commit};
    rig_drain(r);
    TM_VEC_PUSH(&r->log, (coord_record){key, .is_transactional = true, .producer = {producer_id}});
    group_end_transaction(r->shard, producer_id, commit);
}

static tm_rc replay(group_shard *shard, const coord_record *record) {
    tm_error err;
    int64_t producer_id = record->producer.id;
    if (!record->is_transactional)
        return group_shard_replay(shard, record->key, record->value, &err);
    if (record->value.data != NULL)
        return group_shard_replay_pending(shard, producer_id, record->key, record->value, &err);
    group_end_transaction(shard, producer_id, record->key.size > 0);
    return TM_OK;
}

void rig_reload(group_rig *r, bool compacted) {
    if (r->shard != NULL) rig_drain(r);
    if (compacted) compact(r);
    group_shard_free(r->shard);
    r->shard =
        group_shard_new(&r->config->groups, (group_topics){r, by_name, by_id, each}, ++r->counter);
    TM_EACH (record, r->log.items, r->log.count) {
        assert_int_equal(replay(r->shard, record), TM_OK);
    }
    group_shard_end_replay(r->shard);
    group_shard_start(r->shard, r->time);
}

size_t rig_live_keys(group_rig *r) {
    rig_drain(r);
    compact(r);
    return r->log.count;
}

const char *rig_state(group_rig *r) {
    wire_list_groups_response all = group_list(r->shard, &(wire_list_groups_request){0}, &r->arena);
    if (all.groups_count == 0) return "";
    return tm_arena_format(&r->arena, "%s %s", all.groups->group_type.data,
                           all.groups->group_state.data)
        .data;
}

static const void *reply_to(group_rig *r, uint64_t token, const wire_type *type, int16_t version) {
    rig_drain(r);
    void *response = NULL;
    TM_EACH (reply, r->replies.items, r->replies.count) {
        if (reply->token != token) continue;
        assert_null(response);
        tm_error err;
        response = wire_new(&r->arena, type, 1);
        assert_int_equal(wire_decode(type, version, reply->body, &r->arena, response, &err), TM_OK);
    }
    return response;
}

static int16_t join_version(const rig_classic *m) {
    return m->instance_id != NULL ? STATIC_JOIN_VERSION : JOIN_VERSION;
}

const wire_join_group_response *rig_join(group_rig *r, rig_classic *m) {
    wire_group_protocol protocols[] = {
        {tm_str_of(m->protocol != NULL ? m->protocol : "range"), m->metadata},
        {tm_str_of(m->other_protocol), m->metadata}};
    coord_caller caller = rig_caller(r, join_version(m));
    m->token = caller.token;
    group_join(r->shard, &caller,
               &(wire_join_group_request){tm_str_of("g"), RIG_SESSION_MS, RIG_REBALANCE_MS, m->id,
                                          tm_str_of(m->instance_id), tm_str_of("consumer"),
                                          protocols, m->other_protocol != NULL ? 2 : 1});
    return rig_joined(r, m);
}

const wire_join_group_response *rig_joined(group_rig *r, rig_classic *m) {
    const wire_join_group_response *response =
        reply_to(r, m->token, &wire_join_group_response_type, join_version(m));
    if (response != NULL && response->error_code == WIRE_NONE) {
        m->id = response->member_id;
        m->generation = response->generation_id;
    }
    return response;
}

const wire_sync_group_response *rig_sync(group_rig *r, rig_classic *m, tm_bytes assignment) {
    coord_caller caller = rig_caller(r, SYNC_VERSION);
    m->token = caller.token;
    group_sync(
        r->shard, &caller,
        &(wire_sync_group_request){tm_str_of("g"), m->generation, m->id, tm_str_of(m->instance_id),
                                   .assignments = &(wire_member_assignment){m->id, assignment},
                                   .assignments_count = 1});
    return rig_synced(r, m);
}

const wire_sync_group_response *rig_synced(group_rig *r, const rig_classic *m) {
    return reply_to(r, m->token, &wire_sync_group_response_type, SYNC_VERSION);
}

int16_t rig_heartbeat(group_rig *r, const rig_classic *m) {
    coord_caller caller = rig_caller(r, 4);
    wire_heartbeat_request request = {tm_str_of("g"), m->generation, m->id,
                                      tm_str_of(m->instance_id)};
    return group_heartbeat(r->shard, &caller, &request).error_code;
}

void rig_leave(group_rig *r, const rig_classic *m) {
    coord_caller caller = rig_caller(r, 0);
    wire_leave_group_request request = {tm_str_of("g"), m->id};
    assert_int_equal(group_leave(r->shard, &caller, &request, &r->arena).error_code, WIRE_NONE);
}

static int32_t *indexes_of(group_rig *r, uint64_t mask, int32_t *count) {
    int32_t *indexes = TM_ARENA_NEW(&r->arena, int32_t, 64);
    for (*count = 0; mask != 0; mask &= mask - 1) indexes[(*count)++] = __builtin_ctzll(mask);
    return indexes;
}

static uint64_t mask_of(const int32_t *indexes, int32_t count) {
    uint64_t mask = 0;
    TM_EACH (index, indexes, count) mask |= UINT64_C(1) << *index;
    return mask;
}

static tm_bytes embed(group_rig *r, const wire_type *type, const void *message) {
    tm_frame frame = {0};
    tm_store_be16(tm_buf_extend(&frame.bytes, 2), 1);
    wire_encode(type, 1, message, &frame);
    tm_bytes bytes = keep(r, tm_buf_bytes(&frame.bytes));
    tm_frame_free(&frame);
    return bytes;
}

tm_bytes rig_subscription(group_rig *r, uint64_t owned) {
    wire_consumer_protocol_partitions held = {tm_str_of("t")};
    held.partitions = indexes_of(r, owned, &held.partitions_count);
    return embed(r, &wire_consumer_protocol_subscription_type,
                 &(wire_consumer_protocol_subscription){&held.topic, 1, .owned_partitions = &held,
                                                        .owned_partitions_count = 1});
}

tm_bytes rig_assignment(group_rig *r, uint64_t mask) {
    wire_consumer_protocol_partitions given = {tm_str_of("t")};
    given.partitions = indexes_of(r, mask, &given.partitions_count);
    return embed(r, &wire_consumer_protocol_assignment_type,
                 &(wire_consumer_protocol_assignment){&given, 1});
}

uint64_t rig_assigned(group_rig *r, tm_bytes assignment) {
    wire_consumer_protocol_assignment read;
    tm_error err;
    assert_int_equal(wire_decode(&wire_consumer_protocol_assignment_type, 1,
                                 (tm_bytes){assignment.data + 2, assignment.size - 2}, &r->arena,
                                 &read, &err),
                     TM_OK);
    if (read.assigned_partitions_count == 0) return 0;
    return mask_of(read.assigned_partitions->partitions,
                   read.assigned_partitions->partitions_count);
}

wire_consumer_group_heartbeat_response rig_beat(group_rig *r, rig_consumer *m) {
    tm_str topic = tm_str_of("t");
    wire_group_topic_partitions owned = {r->topics.items[0].id};
    owned.partitions = indexes_of(r, m->owned, &owned.partitions_count);
    wire_consumer_group_heartbeat_request request = {
        .group_id = tm_str_of("g"),
        .member_id = tm_str_of(m->id),
        .member_epoch = m->epoch,
        .instance_id = tm_str_of(m->instance_id),
        .rebalance_timeout_ms = RIG_REBALANCE_MS,
        .subscribed_topic_names = &topic,
        .subscribed_topic_names_count = m->regex == NULL,
        .subscribed_topic_regex = tm_str_of(m->regex),
        .topic_partitions = &owned,
        .topic_partitions_count = m->owned != 0,
    };
    coord_caller caller = rig_caller(r, 1);
    wire_consumer_group_heartbeat_response response =
        group_consumer_heartbeat(r->shard, &caller, &request, &r->arena);
    if (response.assignment == NULL) return response;
    m->epoch = response.member_epoch;
    m->given = m->given_count = 0;
    TM_EACH (t, response.assignment->topic_partitions,
             response.assignment->topic_partitions_count) {
        m->given_count += t->partitions_count;
        if (tm_uuid_equal(t->topic_id, owned.topic_id)) {
            m->given = mask_of(t->partitions, t->partitions_count);
        }
    }
    return response;
}

int16_t rig_commit(group_rig *r, tm_str member_id, int32_t epoch, const char *topic,
                   int64_t offset) {
    wire_offset_commit_topic entry = {tm_str_of(topic),
                                      &(wire_offset_commit_partition){0, offset, -1}, 1};
    wire_offset_commit_request request = {tm_str_of("g"),          epoch,  member_id,
                                          .retention_time_ms = -1, &entry, 1};
    coord_caller caller = rig_caller(r, 9);
    return group_commit_offsets(r->shard, &caller, &request, &r->arena)
        .topics->partitions->error_code;
}

int64_t rig_offset(group_rig *r, const char *topic) {
    wire_offset_fetch_topic entry = {tm_str_of(topic), &(int32_t){0}, 1};
    wire_offset_fetch_group request = {tm_str_of("g"), .member_epoch = -1, &entry, 1};
    return group_fetch_offsets(r->shard, &request, false, &r->arena)
        .topics->partitions->committed_offset;
}
