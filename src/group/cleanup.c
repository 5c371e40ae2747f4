#include "group/cleanup.h"

#include "group/embedded.h"
#include "group/pending.h"
#include "group/records.h"

#define EXPIRY_GROUPS_PER_STEP 200 /* Then the loop gets a turn. */

typedef struct {
    group_interest interest;
    group_topic topic; /* The present one of the offset's name; zeroed if there is none. */
    tm_str name;
} offset_scope;

typedef bool offset_test(offset_scope *scope, const wire_offset_record *offset);

static void enter_topic(offset_scope *scope, tm_str name) {
    const group_topics *topics = &scope->interest.group->shard->topics;
    scope->name = name;
    if (!topics->by_name(topics->context, name, &scope->topic)) scope->topic = (group_topic){0};
}

/* The tombstone takes the partition's committed offset too, which is older. */
static void drop_pending(group *g, offset_test *is_unwanted) {
    offset_scope scope = {{g}};
    group_pending_set *set, *next;
    HASH_ITER (hh, g->pending, set, next) {
        enter_topic(&scope, set->topic);
        if (!is_unwanted(&scope, &set->offsets->prev->value)) continue;
        g->shard->may_start_batch = true;
        group_erase_offset(g, set->topic, set->partition);
        group_offset_remove(g, set->topic, set->partition);
        group_pending_drop(set);
    }
    group_interest_free(&scope.interest);
}

/* Spares partitions that have a pending offset, which their tombstones would take along. */
static void drop_offsets(group *g, offset_test *is_unwanted) {
    group_shard *shard = g->shard;
    offset_scope scope = {{g}};
    group_topic_offsets *topic, *next_topic;
    HASH_ITER (hh, g->offsets, topic, next_topic) {
        enter_topic(&scope, topic->name);
        /* Removing the last offset frees the topic, but by then there is no next one. */
        for (group_offset *offset = topic->partitions, *next; offset != NULL; offset = next) {
            next = offset->hh.next;
            if (!is_unwanted(&scope, &offset->value) ||
                group_pending_find(g, scope.name, offset->partition) != NULL) {
                continue;
            }
            shard->may_start_batch = true;
            group_erase_offset(g, scope.name, offset->partition);
            group_offset_remove(g, scope.name, offset->partition);
        }
    }
    group_interest_free(&scope.interest);
}

static bool is_orphan(offset_scope *scope, const wire_offset_record *offset) {
    return scope->topic.partitions == 0 || (!tm_uuid_is_zero(offset->topic_id) &&
                                            !tm_uuid_equal(offset->topic_id, scope->topic.id));
}

void group_shard_topics_deleted(group_shard *shard) {
    for (group *g = shard->groups; g != NULL; g = g->hh.next) {
        drop_pending(g, is_orphan);
        drop_offsets(g, is_orphan);
    }
}

/* An offset is kept for the whole retention after its group's last member has gone, however long
 * before that it was committed. */
static bool has_expired(offset_scope *scope, const wire_offset_record *offset) {
    const group *g = scope->interest.group;
    bool is_classic = g->type == GROUP_CLASSIC;
    if (is_classic && g->classic.phase != GROUP_EMPTY && g->classic.phase != GROUP_STABLE) {
        return false;
    }
    int64_t now_ms = g->shard->time.wall_ms, since_ms = offset->commit_timestamp;
    if (g->members == NULL) {
        since_ms = tm_max(since_ms, is_classic ? g->classic.phase_since_wall_ms
                                               : g->consumer.assigned_at_wall_ms);
    }
    bool is_due = offset->expire_timestamp >= 0
                      ? now_ms >= offset->expire_timestamp
                      : now_ms - g->shard->options.retention_minutes * INT64_C(60000) >= since_ms;
    return is_due && !group_interest_includes(&scope->interest, scope->name);
}

static bool is_anything(offset_scope *scope TM_UNUSED, const wire_offset_record *offset TM_UNUSED) {
    return true;
}

static void delete_group(group *g) {
    drop_pending(g, is_anything);
    drop_offsets(g, is_anything);
    g->shard->may_start_batch = true;
    group_erase(g);
    group_free(g);
}

int16_t group_delete(group_shard *shard, tm_str group_id) {
    group *g = group_find(shard, group_id);
    if (g == NULL) return WIRE_GROUP_ID_NOT_FOUND;
    if (g->members != NULL) return WIRE_NON_EMPTY_GROUP;
    delete_group(g);
    return WIRE_NONE;
}

static void expire_some(void *owner) {
    group_shard *shard = owner;
    if (shard->next_to_expire == NULL) shard->next_to_expire = shard->groups;
    for (int i = 0; i < EXPIRY_GROUPS_PER_STEP && shard->next_to_expire != NULL; i++) {
        group *g = shard->next_to_expire;
        shard->next_to_expire = g->hh.next;
        drop_offsets(g, has_expired);
        if (g->offsets == NULL && g->pending == NULL && g->members == NULL &&
            g->classic.invited == NULL) {
            delete_group(g);
        }
    }
    group_schedule_expiry(shard);
}

void group_schedule_expiry(group_shard *shard) {
    int64_t after_ms =
        shard->next_to_expire != NULL ? 1 : shard->options.retention_check_interval_ms;
    tm_timers_start(&shard->timers, &shard->expiry_timer, shard->time.now_ms + after_ms,
                    expire_some, shard);
}
