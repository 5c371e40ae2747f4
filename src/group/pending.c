#include "group/pending.h"

#include <utlist.h>

typedef struct group_transaction {
    int64_t producer_id;
    group_pending *offsets; /* Never empty. */
    UT_hash_handle hh;
} group_transaction;

static size_t bytes_of(const group_pending *pending) {
    const group_pending_set *set = pending->set;
    return sizeof *set + group_offset_bytes(set->group->id, set->topic, pending->value.metadata);
}

/* In no table yet. */
static group_pending_set *new_set(tm_str topic, int32_t partition) {
    group_pending_set *set = tm_alloc(1, sizeof *set + sizeof partition + topic.size);
    memcpy(set->key, &partition, sizeof partition);
    memcpy(set->key + sizeof partition, topic.data, topic.size);
    set->topic = (tm_str){set->key + sizeof partition, topic.size};
    set->partition = partition;
    return set;
}

group_pending_set *group_pending_find(const group *g, tm_str topic, int32_t partition) {
    if (g->pending == NULL) return NULL;
    group_pending_set *wanted = new_set(topic, partition), *found = NULL;
    HASH_FIND(hh, g->pending, wanted->key, sizeof partition + topic.size, found);
    free(wanted);
    return found;
}

static group_transaction *find_transaction(const group_shard *shard, int64_t producer_id) {
    group_transaction *transaction = NULL;
    HASH_FIND(hh, shard->transactions, &producer_id, sizeof producer_id, transaction);
    return transaction;
}

/* Frees its set and its transaction too, if it was their last. */
static void discard(group_pending *pending) {
    group_pending_set *set = pending->set;
    group_transaction *transaction = pending->transaction;
    group *g = set->group;
    g->shard->state_bytes -= bytes_of(pending);
    DL_DELETE(set->offsets, pending);
    DL_DELETE2(transaction->offsets, pending, transaction_prev, transaction_next);
    coord_text_free(&pending->value.metadata);
    free(pending);
    if (set->offsets == NULL) {
        HASH_DEL(g->pending, set);
        free(set);
    }
    if (transaction->offsets == NULL) {
        HASH_DEL(g->shard->transactions, transaction);
        free(transaction);
    }
}

void group_pending_add(group *g, int64_t producer_id, tm_str topic, int32_t partition,
                       const wire_offset_record *value) {
    group_pending_set *set = group_pending_find(g, topic, partition);
    if (set == NULL) {
        set = new_set(topic, partition);
        set->group = g;
        HASH_ADD_KEYPTR(hh, g->pending, set->key, sizeof partition + topic.size, set);
    }
    group_transaction *transaction = find_transaction(g->shard, producer_id);
    if (transaction == NULL) {
        transaction = TM_NEW(group_transaction);
        transaction->producer_id = producer_id;
        HASH_ADD(hh, g->shard->transactions, producer_id, sizeof producer_id, transaction);
    }
    group_pending *replaced = NULL, *pending = TM_NEW(group_pending);
    DL_SEARCH_SCALAR(set->offsets, replaced, transaction, transaction);
    *pending = (group_pending){*value, set, transaction};
    pending->value.metadata = (tm_str){0};
    coord_text_set(&pending->value.metadata, value->metadata);
    DL_APPEND(set->offsets, pending);
    DL_APPEND2(transaction->offsets, pending, transaction_prev, transaction_next);
    g->shard->state_bytes += bytes_of(pending);
    if (replaced != NULL) discard(replaced);
}

static void discard_up_to(group_pending *last) {
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): deleting the head moves it on. */
    while (last->set->offsets != last) discard(last->set->offsets);
    discard(last);
}

void group_pending_drop(group_pending_set *set) {
    if (set != NULL) discard_up_to(set->offsets->prev);
}

void group_end_transaction(group_shard *shard, int64_t producer_id, bool commit) {
    for (group_transaction *t = NULL; (t = find_transaction(shard, producer_id)) != NULL;) {
        group_pending *pending = t->offsets;
        const group_pending_set *set = pending->set;
        if (commit) {
            group_offset_put(set->group, set->topic, set->partition, &pending->value);
            discard_up_to(pending);
        } else {
            discard(pending);
        }
    }
}
