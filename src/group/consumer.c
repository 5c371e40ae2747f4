#include "group/consumer.h"

#include "group/assignor.h"
#include "group/journal.h"
#include "group/member.h"
#include "group/migration.h"
#include "group/records.h"
#include "group/subscription.h"

/* FNV-1a. Stored, so that a new coordinator can tell whether the topics changed meanwhile. */
static int64_t hash_topics(const group_subscribed_topics *topics) {
    if (topics->count == 0) return 0;
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    TM_EACH (topic, topics->items, topics->count) {
        uint8_t bytes[sizeof(tm_uuid) + sizeof(uint32_t)];
        memcpy(bytes, &topic->id, sizeof(tm_uuid));
        tm_store_be32(bytes + sizeof(tm_uuid), (uint32_t)topic->partitions);
        TM_EACH (byte, bytes, sizeof bytes) hash = (hash ^ *byte) * UINT64_C(0x100000001b3);
    }
    return (int64_t)hash;
}

/* ACLs can take a topic from one subscription while another keeps it. */
static int64_t hash_views(const group *g) {
    uint64_t sum = 0;
    for (const group_subscription *s = g->consumer.subscriptions; s != NULL; s = s->hh.next) {
        if (s->viewer.principal.size > 0)
            sum += (uint64_t)hash_topics(&s->topics) * (2 * (uint64_t)s->hh.hashv + 3);
    }
    return (int64_t)sum;
}

void group_consumer_refresh(group *g, bool changed) {
    if (!changed && g->consumer.topics_version == g->shard->topics_version) return;
    g->consumer.topics_version = g->shard->topics_version;
    group_subscribed_topics topics = group_resolve_subscriptions(g);
    int64_t hash = hash_topics(&topics) ^ hash_views(g);
    TM_VEC_FREE(&topics);
    if (!changed && hash == g->consumer.topics_hash) return;
    g->consumer.topics_hash = hash;
    group_begin_epoch(g);
    group_write_epoch(g);
}

config_assignor group_consumer_assignor(const group *g) {
    size_t votes[CONFIG_ASSIGNOR_COUNT] = {0};
    GROUP_EACH_MEMBER(m, g->members) {
        config_assignor wish;
        if (config_assignor_parse(m->assignor, &wish)) votes[wish]++;
    }
    config_assignor winner = g->shard->options.default_assignor;
    for (int i = 0; i < CONFIG_ASSIGNOR_COUNT; i++) {
        if (g->shard->options.assignor_enabled[i] && votes[i] > votes[winner]) {
            winner = (config_assignor)i;
        }
    }
    return winner;
}

/* Static members first, by instance id, so that their ranges outlast a restart. */
static int compare_members(const void *left, const void *right) {
    const group_member *a = *(group_member *const *)left, *b = *(group_member *const *)right;
    bool a_is_static = a->instance_id.data != NULL, b_is_static = b->instance_id.data != NULL;
    if (a_is_static != b_is_static) return a_is_static ? -1 : 1;
    return a_is_static ? tm_str_compare(a->instance_id, b->instance_id)
                       : tm_str_compare(a->id, b->id);
}

static int compare_ids(const void *a, const void *b) {
    return memcmp(a, b, sizeof(tm_uuid));
}

static int32_t index_of_topic(const group_subscribed_topics *topics, tm_uuid id) {
    if (topics->count == 0) return -1;
    const group_subscribed_topic *topic =
        bsearch(&id, topics->items, topics->count, sizeof *topic, compare_ids);
    return topic != NULL ? (int32_t)(topic - topics->items) : -1;
}

static group_assignment number_group(const group *g, const group_subscribed_topics *topics,
                                     group_member *const *members, tm_arena *arena) {
    group_assignment a = {.topic_count = (int32_t)topics->count,
                          .member_count = (int32_t)group_size(g)};
    int32_t *first = TM_ARENA_NEW(arena, int32_t, topics->count + 1);
    for (size_t t = 0; t < topics->count; t++)
        first[t + 1] = first[t] + topics->items[t].partitions;
    a.first_partition = first;
    a.owners = TM_ARENA_NEW(arena, int32_t, first[topics->count]);
    TM_EACH (owner, a.owners, first[topics->count]) *owner = GROUP_NO_OWNER;

    group_cohort *cohorts =
        TM_ARENA_NEW(arena, group_cohort, HASH_COUNT(g->consumer.subscriptions));
    a.cohorts = cohorts;
    for (group_subscription *s = g->consumer.subscriptions; s != NULL; s = s->hh.next) {
        s->cohort = a.cohort_count++;
        group_cohort *cohort = &cohorts[s->cohort];
        cohort->members = TM_ARENA_NEW(arena, int32_t, s->member_count);
        cohort->topics = TM_ARENA_NEW(arena, int32_t, s->topics.count);
        TM_EACH (topic, s->topics.items, s->topics.count) {
            cohort->topics[cohort->topic_count++] = index_of_topic(topics, topic->id);
        }
    }
    for (int32_t i = 0; i < a.member_count; i++) {
        group_cohort *cohort = &cohorts[members[i]->subscription->cohort];
        cohort->members[cohort->member_count++] = i;
        TM_EACH (p, members[i]->target.items, members[i]->target.count) {
            int32_t t = index_of_topic(topics, p->topic);
            if (t < 0 || p->index < 0 || p->index >= topics->items[t].partitions) continue;
            a.owners[first[t] + p->index] = i;
        }
    }
    return a;
}

static bool make_room(group *g, const group_subscribed_topics *topics) {
    size_t count = 0;
    TM_EACH (topic, topics->items, topics->count) count += (size_t)topic->partitions;
    /* One assignment may pass the limit, so that a member which was let in gets its partitions. */
    if (count > g->consumer.partition_count && !group_shard_has_room(g->shard, 0)) return false;
    group_count_partitions(g, count);
    return true;
}

void group_consumer_assign(group *g) {
    if (g->consumer.assignment_epoch >= g->epoch) return;
    group_subscribed_topics topics = group_resolve_subscriptions(g);
    if (!make_room(g, &topics)) {
        TM_VEC_FREE(&topics);
        return;
    }
    tm_arena arena = {0};
    size_t count = 0;
    group_member **members = TM_ARENA_NEW(&arena, group_member *, group_size(g));
    GROUP_EACH_MEMBER(m, g->members) members[count++] = m;
    qsort(members, count, sizeof(group_member *), compare_members);
    group_assignment a = number_group(g, &topics, members, &arena);
    if (group_consumer_assignor(g) == CONFIG_ASSIGNOR_RANGE) {
        group_assign_range(&a, &arena);
    } else {
        group_assign_uniform(&a, &arena);
    }

    group_partitions *targets = TM_ARENA_NEW(&arena, group_partitions, count);
    const int32_t *owner = a.owners;
    TM_EACH (topic, topics.items, topics.count) {
        for (int32_t p = 0; p < topic->partitions; p++, owner++) {
            TM_VEC_PUSH(&targets[*owner], (group_partition){topic->id, p});
        }
    }
    /* These may span batches: if the epoch's record is lost, the targets are computed again. */
    for (size_t i = 0; i < count; i++) {
        bool changed = !group_partitions_equal(&members[i]->target, &targets[i]);
        TM_VEC_FREE(&members[i]->target);
        members[i]->target = targets[i];
        if (!changed) continue;
        group_write_target(members[i]);
        g->shard->may_start_batch = true;
    }
    g->consumer.assignment_epoch = g->epoch;
    g->consumer.assigned_at_wall_ms = g->shard->time.wall_ms;
    group_write_assignment_epoch(g);
    TM_VEC_FREE(&topics);
    tm_arena_free(&arena);
}

static bool is_reconciled(const group_member *m) {
    return m->state == MEMBER_STABLE && m->epoch == m->group->consumer.assignment_epoch;
}

bool group_consumer_is_stable(const group *g) {
    GROUP_EACH_MEMBER(m, g->members) {
        if (!is_reconciled(m)) return false;
    }
    return g->consumer.assignment_epoch >= g->epoch;
}

static bool may_own_any(const group_partitions *owned, const group_partitions *set) {
    return set->count > 0 && (owned == NULL || group_partitions_common(owned, set) > 0);
}

/* Adds to `assigned` the targets that nobody else owns. False if some are still held. */
static bool acquire(const group_member *m, group_partitions *assigned) {
    bool complete = true;
    TM_EACH (p, m->target.items, m->target.count) {
        if (group_partitions_find(&m->assigned, *p) != NULL) continue;
        size_t own_claim = group_partitions_find(&m->revoking, *p) != NULL;
        if (group_tally_get(m->group->consumer.owners, p, GROUP_PARTITION_KEY_SIZE) > own_claim) {
            complete = false;
        } else {
            TM_VEC_PUSH(assigned,
                        (group_partition){p->topic, p->index, m->group->consumer.assignment_epoch});
        }
    }
    group_partitions_sort(assigned);
    return complete;
}

bool group_consumer_reconcile(group_member *m, const group_partitions *owned) {
    if (is_reconciled(m) || may_own_any(owned, &m->revoking)) return false;
    group_partitions assigned = {0}, revoking = {0};
    TM_EACH (p, m->assigned.items, m->assigned.count) {
        group_partitions *fate = group_partitions_find(&m->target, *p) ? &assigned : &revoking;
        TM_VEC_PUSH(fate, *p);
    }
    /* It keeps its epoch, and gets nothing new, until it has let go. */
    group_member_state state = MEMBER_UNREVOKED;
    int32_t epoch = m->epoch;
    if (!may_own_any(owned, &revoking)) {
        TM_VEC_FREE(&revoking);
        state = acquire(m, &assigned) ? MEMBER_STABLE : MEMBER_UNRELEASED;
        epoch = m->group->consumer.assignment_epoch;
    }
    bool changed = !group_partitions_equal(&assigned, &m->assigned);
    if (!changed && state == m->state && epoch == m->epoch) {
        TM_VEC_FREE(&assigned);
        TM_VEC_FREE(&revoking);
        return false;
    }
    /* A member that missed our last answer is still at its previous epoch. */
    if (epoch != m->epoch) m->previous_epoch = m->epoch;
    m->epoch = epoch;
    m->state = state;
    group_member_set_partitions(m, assigned, revoking);
    group_write_current(m);
    if (state == MEMBER_UNREVOKED) {
        group_consumer_set_deadline(m);
    } else {
        tm_timers_stop(&m->group->shard->timers, &m->deadline);
    }
    return changed;
}

tm_str group_consumer_new_member_id(group_shard *shard, tm_arena *arena) {
    tm_uuid_text id = tm_uuid_format(group_shard_random_id(shard));
    return tm_arena_str(arena, tm_str_of(id.text));
}

void group_consumer_replace(group_member *m, tm_str id) {
    group_erase_member(m);
    group_member_rename(m, id);
    m->epoch = m->previous_epoch = GROUP_EPOCH_JOIN;
    group_write_target(m);
    group_write_current(m);
}

void group_consumer_remove(group_member *m) {
    group_erase_member(m);
    group_member_free(m);
}

void group_consumer_after_removal(group *g) {
    if (group_can_downgrade(g)) {
        group_downgrade(g, true);
        return;
    }
    group_consumer_refresh(g, true);
    /* Its timestamp is when the retention of the group's offsets begins. */
    if (g->members == NULL) group_consumer_assign(g);
}

static void on_timeout(void *owner) {
    group_member *m = owner;
    group *g = m->group;
    group_log_removal(m,
                      tm_timer_is_set(&m->session)
                          ? "it did not follow its assignment within the rebalance timeout"
                          : "its session timed out",
                      (tm_str){0});
    group_consumer_remove(m);
    group_consumer_after_removal(g);
}

void group_consumer_keep_alive(group_member *m) {
    int32_t timeout_ms = group_member_is_classic(m)
                             ? m->session_timeout_ms
                             : m->group->shard->options.consumer_session_timeout_ms;
    group_schedule(m->group, &m->session, timeout_ms, on_timeout, m);
}

void group_consumer_set_deadline(group_member *m) {
    group_schedule(m->group, &m->deadline, m->rebalance_timeout_ms, on_timeout, m);
}
