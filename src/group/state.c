#include "group/state.h"

#include "base/limit.h"
#include "group/member.h"
#include "group/pending.h"

group *group_find(const group_shard *shard, tm_str id) {
    group *g;
    HASH_FIND(hh, shard->groups, id.data, id.size, g);
    return g;
}

bool group_may_create(const group_shard *shard, tm_str id) {
    return tm_limit_allows(LIMIT_GROUPS, shard->options.shard_groups_max,
                           HASH_COUNT(shard->groups) + 1, id) &&
           group_shard_has_room(shard, sizeof(group) + id.size);
}

bool group_consumer_has_place(const group *g) {
    return tm_limit_allows(LIMIT_CONSUMER_MEMBERS, g->shard->options.consumer_max_size,
                           group_size(g) + 1, g->id);
}

group *group_create(group_shard *shard, tm_str id) {
    group *g = TM_NEW(group);
    g->shard = shard;
    g->classic.phase_since_wall_ms = -1;
    coord_text_set(&g->id, id);
    HASH_ADD_KEYPTR(hh, shard->groups, g->id.data, g->id.size, g);
    shard->state_bytes += sizeof(group) + id.size;
    return g;
}

void group_count_partitions(group *g, size_t count) {
    /* Each is in a target, in a member's hands and in the table of owners. */
    size_t each = 2 * sizeof(group_partition) + sizeof(group_tally) + GROUP_PARTITION_KEY_SIZE;
    g->shard->state_bytes += (count - g->consumer.partition_count) * each;
    g->consumer.partition_count = count;
}

void group_become(group *g, group_type type) {
    GROUP_EACH_MEMBER(m, g->classic.invited) group_member_uninvite(m);
    GROUP_EACH_MEMBER(m, g->members) {
        if (g->type == GROUP_CLASSIC) {
            group_member_clear_classic(m);
        } else {
            group_member_clear_consumer(m);
        }
    }
    tm_timers_stop(&g->shard->timers, &g->classic.timer);
    coord_text_free(&g->classic.protocol_type);
    coord_text_free(&g->classic.protocol);
    TM_ASSERT(g->consumer.owners == NULL && g->consumer.subscriptions == NULL);
    group_count_partitions(g, 0);
    memset(&g->classic, 0, sizeof g->classic);
    memset(&g->consumer, 0, sizeof g->consumer);
    g->classic.phase_since_wall_ms = -1;
    g->type = type;
}

void group_begin_epoch(group *g) {
    if (g->epoch < INT32_MAX) {
        g->epoch++;
        return;
    }
    g->epoch = GROUP_EPOCH_FIRST;
    if (g->type == GROUP_CONSUMER) g->consumer.assignment_epoch = 0;
}

void group_free(group *g) {
    group_shard *shard = g->shard;
    GROUP_EACH_MEMBER(m, g->members) group_member_free(m);
    group_become(g, GROUP_CLASSIC);
    group_offsets_free(g);
    while (g->pending != NULL) group_pending_drop(g->pending);
    if (shard->next_to_expire == g) shard->next_to_expire = g->hh.next;
    shard->state_bytes -= sizeof(group) + g->id.size;
    HASH_DEL(shard->groups, g);
    coord_text_free(&g->id);
    free(g);
}

void group_schedule(group *g, tm_timer *timer, int64_t after_ms, tm_callback *fire, void *owner) {
    tm_timers_start(&g->shard->timers, timer, g->shard->time.now_ms + after_ms, fire, owner);
}

static group_tally *find_tally(const group_tally *table, const void *key, size_t size) {
    group_tally *tally;
    HASH_FIND(hh, table, key, size, tally);
    return tally;
}

size_t group_tally_get(const group_tally *table, const void *key, size_t size) {
    const group_tally *tally = find_tally(table, key, size);
    return tally != NULL ? tally->count : 0;
}

void group_tally_add(group_tally **table, const void *key, size_t size) {
    group_tally *tally = find_tally(*table, key, size);
    if (tally == NULL) {
        tally = tm_alloc(1, sizeof *tally + size);
        memcpy(tally->key, key, size);
        HASH_ADD_KEYPTR(hh, *table, tally->key, size, tally);
    }
    tally->count++;
}

void group_tally_remove(group_tally **table, const void *key, size_t size) {
    group_tally *tally = find_tally(*table, key, size);
    TM_ASSERT(tally != NULL);
    if (--tally->count > 0) return;
    HASH_DEL(*table, tally);
    free(tally);
}
