/* OffsetCommit, TxnOffsetCommit, OffsetFetch and OffsetDelete. */
#include "group/classic.h"
#include "group/embedded.h"
#include "group/member.h"
#include "group/pending.h"
#include "group/records.h"

enum { MEMBER_EPOCH_VERSION = 9 };

static bool find_topic(const group_shard *shard, tm_str name, group_topic *out) {
    *out = (group_topic){0};
    return shard->topics.by_name(shard->topics.context, name, out);
}

static bool has_partition(const group_topic *topic, int32_t index) {
    return index >= 0 && index < topic->partitions;
}

static wire_error stale_epoch_error(const group_member *m) {
    return group_member_is_classic(m) ? WIRE_ILLEGAL_GENERATION : WIRE_STALE_MEMBER_EPOCH;
}

static wire_error check_classic_committer(group *g, const wire_offset_commit_request *request,
                                          bool in_transaction) {
    group_member *m;
    wire_error error = group_member_identify(g, request->member_id, request->group_instance_id, &m);
    if (error != WIRE_NONE) return error;
    if (request->generation_id_or_member_epoch != g->epoch) return WIRE_ILLEGAL_GENERATION;
    if (in_transaction) return WIRE_NONE;
    if (g->classic.phase == GROUP_COMPLETING) return WIRE_REBALANCE_IN_PROGRESS;
    group_classic_keep_alive(m);
    return WIRE_NONE;
}

/* A commit that crosses a new epoch on its way counts, for partitions held ever since. */
static bool has_held_since(const group_member *m, const wire_offset_commit_request *request) {
    TM_EACH (named, request->topics, request->topics_count) {
        group_topic topic;
        find_topic(m->group->shard, named->name, &topic);
        TM_EACH (p, named->partitions, named->partitions_count) {
            if (!has_partition(&topic, p->partition_index)) continue;
            group_partition wanted = {topic.id, p->partition_index};
            const group_partition *held = group_partitions_find(&m->assigned, wanted);
            if (held == NULL) held = group_partitions_find(&m->revoking, wanted);
            if (held == NULL || held->epoch > request->generation_id_or_member_epoch) return false;
        }
    }
    return true;
}

static wire_error check_committer(group *g, int16_t version,
                                  const wire_offset_commit_request *request) {
    int32_t epoch = request->generation_id_or_member_epoch;
    if (epoch < 0 && (g == NULL || g->members == NULL)) return WIRE_NONE;
    if (g == NULL) {
        return version >= MEMBER_EPOCH_VERSION ? WIRE_GROUP_ID_NOT_FOUND : WIRE_ILLEGAL_GENERATION;
    }
    if (g->type == GROUP_CLASSIC) return check_classic_committer(g, request, false);
    const group_member *m = group_member_find(g, request->member_id);
    if (m == NULL) return WIRE_UNKNOWN_MEMBER_ID;
    if (!group_member_is_classic(m) && version < MEMBER_EPOCH_VERSION) {
        return WIRE_UNSUPPORTED_VERSION;
    }
    if (epoch == m->epoch || (epoch < m->epoch && has_held_since(m, request))) return WIRE_NONE;
    return stale_epoch_error(m);
}

/* A producer need not say for which member it commits. */
static wire_error check_producer(group *g, const wire_offset_commit_request *request) {
    int32_t epoch = request->generation_id_or_member_epoch;
    bool is_anonymous = request->member_id.size == 0 && request->group_instance_id.data == NULL;
    if (epoch < 0 && (is_anonymous || g == NULL || g->members == NULL)) return WIRE_NONE;
    if (g == NULL) return WIRE_ILLEGAL_GENERATION;
    if (g->type == GROUP_CLASSIC) return check_classic_committer(g, request, true);
    wire_error error = check_committer(g, MEMBER_EPOCH_VERSION, request);
    return error == WIRE_STALE_MEMBER_EPOCH ? WIRE_ILLEGAL_GENERATION : error;
}

/* A commit that replaces offsets passes even when the shard is full. */
static wire_error check_commit_size(const group_shard *shard, const group *g,
                                    const wire_offset_commit_request *request,
                                    bool in_transaction) {
    size_t bytes = 0, growth = 0;
    TM_EACH (topic, request->topics, request->topics_count) {
        TM_EACH (p, topic->partitions, topic->partitions_count) {
            tm_str metadata = p->committed_metadata;
            if (metadata.size > (size_t)shard->options.offset_metadata_bytes_max) continue;
            size_t size = group_offset_bytes(request->group_id, topic->name, metadata);
            const group_offset *old =
                g != NULL ? group_offset_find(g, topic->name, p->partition_index) : NULL;
            bytes += size;
            growth += old == NULL || in_transaction
                          ? size
                          : metadata.size - tm_min_size(metadata.size, old->value.metadata.size);
        }
    }
    bool fits = bytes <= GROUP_COMMIT_BYTES_MAX &&
                (growth == 0 || group_shard_has_room(shard, growth)) &&
                (g != NULL || group_may_create(shard, request->group_id));
    return fits ? WIRE_NONE : WIRE_INVALID_COMMIT_OFFSET_SIZE;
}

static wire_error commit_offset(group_shard *shard, group **g,
                                const wire_offset_commit_request *request, const group_topic *topic,
                                const wire_offset_commit_partition *p,
                                const coord_producer *producer) {
    if (p->committed_metadata.size > (size_t)shard->options.offset_metadata_bytes_max) {
        return WIRE_OFFSET_METADATA_TOO_LARGE;
    }
    int64_t now_ms = shard->time.wall_ms, retention_ms = request->retention_time_ms;
    wire_offset_record value = {
        .offset = p->committed_offset,
        .leader_epoch = p->committed_leader_epoch,
        .metadata = p->committed_metadata,
        .commit_timestamp = now_ms,
        .expire_timestamp =
            retention_ms < 0 ? -1 : now_ms + tm_min(retention_ms, INT64_MAX - now_ms),
        .topic_id = topic->id,
    };
    if (*g == NULL) *g = group_create(shard, request->group_id);
    if (producer != NULL) {
        group_pending_add(*g, producer->id, topic->name, p->partition_index, &value);
        group_write_pending_offset(*g, *producer, topic->name, p->partition_index, &value);
        return WIRE_NONE;
    }
    group_pending_drop(group_pending_find(*g, topic->name, p->partition_index));
    group_write_offset(*g, topic->name,
                       group_offset_put(*g, topic->name, p->partition_index, &value));
    return WIRE_NONE;
}

/* `producer` is NULL outside a transaction. */
static wire_offset_commit_response commit_all(group_shard *shard, group *g,
                                              const wire_offset_commit_request *request,
                                              const coord_producer *producer, wire_error refusal,
                                              tm_arena *arena) {
    if (refusal == WIRE_NONE) refusal = check_commit_size(shard, g, request, producer != NULL);
    wire_offset_commit_response response = {0};
    __auto_type result = COORD_NEW_ARRAY(arena, response.topics, request->topics_count);
    TM_EACH (named, request->topics, request->topics_count) {
        group_topic topic;
        find_topic(shard, named->name, &topic);
        result->name = named->name;
        __auto_type outcome = COORD_NEW_ARRAY(arena, result->partitions, named->partitions_count);
        TM_EACH (p, named->partitions, named->partitions_count) {
            wire_error error = has_partition(&topic, p->partition_index)
                                   ? refusal
                                   : WIRE_UNKNOWN_TOPIC_OR_PARTITION;
            if (error == WIRE_NONE) error = commit_offset(shard, &g, request, &topic, p, producer);
            *outcome++ = (wire_offset_commit_partition_result){p->partition_index, (int16_t)error};
        }
        result++;
    }
    return response;
}

wire_offset_commit_response group_commit_offsets(group_shard *shard, const coord_caller *caller,
                                                 const wire_offset_commit_request *request,
                                                 tm_arena *arena) {
    group_shard_enter(shard, caller->time);
    group *g = group_find(shard, request->group_id);
    return commit_all(shard, g, request, NULL, check_committer(g, caller->version, request), arena);
}

static wire_offset_commit_request as_plain(const wire_txn_offset_commit_request *request,
                                           tm_arena *arena) {
    wire_offset_commit_request plain = wire_offset_commit_request_defaults;
    plain.group_id = request->group_id;
    plain.generation_id_or_member_epoch = request->generation_id_or_member_epoch;
    plain.member_id = request->member_id;
    plain.group_instance_id = request->group_instance_id;
    __auto_type topic = COORD_NEW_ARRAY(arena, plain.topics, request->topics_count);
    TM_EACH (named, request->topics, request->topics_count) {
        topic->name = named->name;
        __auto_type entry = COORD_NEW_ARRAY(arena, topic->partitions, named->partitions_count);
        TM_EACH (p, named->partitions, named->partitions_count) {
            *entry++ =
                (wire_offset_commit_partition){p->partition_index, p->committed_offset,
                                               p->committed_leader_epoch, p->committed_metadata};
        }
        topic++;
    }
    return plain;
}

wire_txn_offset_commit_response
group_commit_in_transaction(group_shard *shard, const coord_caller *caller,
                            const wire_txn_offset_commit_request *request, wire_error refusal,
                            tm_arena *arena) {
    group_shard_enter(shard, caller->time);
    group *g = group_find(shard, request->group_id);
    wire_offset_commit_request plain = as_plain(request, arena);
    coord_producer producer = {request->producer_id, request->producer_epoch};
    if (refusal == WIRE_NONE) refusal = check_producer(g, &plain);
    wire_offset_commit_response response = commit_all(shard, g, &plain, &producer, refusal, arena);
    return (wire_txn_offset_commit_response){.topics = response.topics,
                                             .topics_count = response.topics_count};
}

static wire_offset_fetch_partition_result fetched(int32_t partition, const group_offset *offset) {
    if (offset == NULL) {
        return (wire_offset_fetch_partition_result){partition, -1, -1, tm_str_of("")};
    }
    return (wire_offset_fetch_partition_result){partition, offset->value.offset,
                                                offset->value.leader_epoch,
                                                coord_text_or_empty(offset->value.metadata)};
}

static void fetch_all(const group *g, wire_offset_fetch_group_result *out, tm_arena *arena) {
    __auto_type result = COORD_NEW_ARRAY(arena, out->topics, HASH_COUNT(g->offsets));
    for (const group_topic_offsets *t = g->offsets; t != NULL; t = t->hh.next, result++) {
        result->name = t->name;
        __auto_type entry = COORD_NEW_ARRAY(arena, result->partitions, HASH_COUNT(t->partitions));
        for (const group_offset *o = t->partitions; o != NULL; o = o->hh.next) {
            *entry++ = fetched(o->partition, o);
        }
    }
}

/* Returns the bytes of metadata, which a request can multiply by repeating a partition. */
static size_t fetch_named(const group *g, const wire_offset_fetch_group *request,
                          wire_offset_fetch_group_result *out, tm_arena *arena) {
    size_t bytes = 0;
    __auto_type result = COORD_NEW_ARRAY(arena, out->topics, request->topics_count);
    TM_EACH (topic, request->topics, request->topics_count) {
        result->name = topic->name;
        __auto_type entry =
            COORD_NEW_ARRAY(arena, result->partitions, topic->partition_indexes_count);
        TM_EACH (index, topic->partition_indexes, topic->partition_indexes_count) {
            *entry = fetched(*index, g != NULL ? group_offset_find(g, topic->name, *index) : NULL);
            bytes += entry++->metadata.size;
        }
        result++;
    }
    return bytes;
}

static void hide_unstable(const group *g, wire_offset_fetch_group_result *result) {
    TM_EACH (topic, result->topics, result->topics_count) {
        TM_EACH (entry, topic->partitions, topic->partitions_count) {
            if (group_pending_find(g, topic->name, entry->partition_index) == NULL) continue;
            *entry = fetched(entry->partition_index, NULL);
            entry->error_code = WIRE_UNSTABLE_OFFSET_COMMIT;
        }
    }
}

static wire_error check_fetcher(const group *g, const wire_offset_fetch_group *request) {
    if (g == NULL || g->type == GROUP_CLASSIC) return WIRE_NONE;
    if (request->member_id.size == 0 && request->member_epoch < 0) return WIRE_NONE;
    const group_member *m = group_member_find(g, request->member_id);
    if (m == NULL) return WIRE_UNKNOWN_MEMBER_ID;
    return request->member_epoch == m->epoch ? WIRE_NONE : stale_epoch_error(m);
}

wire_offset_fetch_group_result group_fetch_offsets(const group_shard *shard,
                                                   const wire_offset_fetch_group *request,
                                                   bool require_stable, tm_arena *arena) {
    const group *g = group_find(shard, request->group_id);
    wire_offset_fetch_group_result result = {.group_id = request->group_id,
                                             .error_code = (int16_t)check_fetcher(g, request)};
    if (result.error_code != WIRE_NONE) return result;
    if (request->topics_count < 0) {
        if (g != NULL) fetch_all(g, &result, arena);
    } else if (fetch_named(g, request, &result, arena) > GROUP_ANSWER_BYTES_MAX) {
        result.topics_count = 0;
        result.error_code = WIRE_INVALID_REQUEST;
    }
    if (require_stable && g != NULL) hide_unstable(g, &result);
    return result;
}

static wire_error check_deletion(const group *g, tm_str id) {
    if (id.size == 0) return WIRE_INVALID_GROUP_ID;
    if (g == NULL) return WIRE_GROUP_ID_NOT_FOUND;
    bool is_opaque = g->type == GROUP_CLASSIC &&
                     !tm_str_is(g->classic.protocol_type, GROUP_CONSUMER_PROTOCOL_TYPE);
    return is_opaque && g->members != NULL ? WIRE_NON_EMPTY_GROUP : WIRE_NONE;
}

wire_offset_delete_response group_delete_offsets(group_shard *shard,
                                                 const wire_offset_delete_request *request,
                                                 tm_arena *arena) {
    group *g = group_find(shard, request->group_id);
    wire_offset_delete_response response = {(int16_t)check_deletion(g, request->group_id)};
    if (response.error_code != WIRE_NONE) return response;
    group_interest interest = {g};
    __auto_type result = COORD_NEW_ARRAY(arena, response.topics, request->topics_count);
    TM_EACH (named, request->topics, request->topics_count) {
        group_topic topic;
        bool in_use = find_topic(shard, named->name, &topic) &&
                      group_interest_includes(&interest, named->name);
        result->name = named->name;
        __auto_type outcome = COORD_NEW_ARRAY(arena, result->partitions, named->partitions_count);
        TM_EACH (p, named->partitions, named->partitions_count) {
            int32_t index = outcome->partition_index = p->partition_index;
            if (!has_partition(&topic, index)) {
                outcome->error_code = WIRE_UNKNOWN_TOPIC_OR_PARTITION;
            } else if (in_use) {
                outcome->error_code = WIRE_GROUP_SUBSCRIBED_TO_TOPIC;
            } else if (group_offset_find(g, named->name, index) != NULL ||
                       group_pending_find(g, named->name, index) != NULL) {
                shard->may_start_batch = true;
                group_erase_offset(g, named->name, index);
                group_offset_remove(g, named->name, index);
                group_pending_drop(group_pending_find(g, named->name, index));
            }
            outcome++;
        }
        result++;
    }
    group_interest_free(&interest);
    return response;
}
