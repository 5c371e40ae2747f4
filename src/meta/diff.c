#include "meta/diff.h"

#include "meta/layout.h"
#include "meta/tree.h"

/* Images made from different snapshots share nothing, so differing blocks are compared by value. */

typedef struct {
    const meta_visitor *visitor;
    void *context;
    const meta_topic *topic;
} walk;

/* What a registration fixes, such as the listeners, cannot differ under one epoch. */
static bool brokers_equal(const meta_broker *a, const meta_broker *b) {
    return a->epoch == b->epoch && a->fenced == b->fenced && a->stopping == b->stopping &&
           a->storage_full == b->storage_full && a->fenced_index == b->fenced_index;
}

static bool partitions_equal(const meta_partition *a, const meta_partition *b) {
    if (a->leader != b->leader || a->leader_epoch != b->leader_epoch ||
        a->partition_epoch != b->partition_epoch || a->isr != b->isr || a->elr != b->elr ||
        a->quorum != b->quorum || a->awaited != b->awaited ||
        a->replica_count != b->replica_count || a->shrunk != b->shrunk ||
        memcmp(&a->move, &b->move, sizeof a->move) != 0) {
        return false;
    }
    for (int slot = 0; slot < a->replica_count; slot++) {
        if (a->replicas[slot].broker != b->replicas[slot].broker) return false;
        if (a->replicas[slot].stamp != b->replicas[slot].stamp) return false;
    }
    return true;
}

static bool topics_equal(const meta_topic *a, const meta_topic *b) {
    return a->partition_count == b->partition_count &&
           config_pairs_equal((config_pairs){a->configs, a->config_count},
                              (config_pairs){b->configs, b->config_count});
}

static void diff_brokers(const meta_image *before, const meta_image *after, const walk *w) {
    if (before->brokers == after->brokers || w->visitor->broker == NULL) return;
    for (int32_t at = 0; at < before->broker_count; at++) {
        const meta_broker *was = before->brokers[at];
        if (meta_image_broker(after, was->id) == NULL) w->visitor->broker(w->context, was, NULL);
    }
    for (int32_t at = 0; at < after->broker_count; at++) {
        const meta_broker *is = after->brokers[at], *was = meta_image_broker(before, is->id);
        if (was == NULL || !brokers_equal(was, is)) w->visitor->broker(w->context, was, is);
    }
}

static void visit_partition(void *context, const void *before, const void *after) {
    const walk *w = context;
    const meta_partition_item *was = before, *is = after;
    if (was != NULL && is != NULL && partitions_equal(&was->state, &is->state)) return;
    TM_ASSERT(before != NULL || after != NULL);
    int32_t index = *(const int32_t *)(after != NULL ? after : before);
    w->visitor->partition(w->context, w->topic, index, was != NULL ? &was->state : NULL,
                          is != NULL ? &is->state : NULL);
}

static void visit_topic(void *context, const void *before, const void *after) {
    walk *w = context;
    const meta_topic *was = before, *is = after;
    bool in_both = was != NULL && is != NULL;
    if (in_both && !tm_uuid_equal(was->id, is->id)) {
        visit_topic(w, was, NULL);
        visit_topic(w, NULL, is);
        return;
    }
    if (w->visitor->topic != NULL && !(in_both && topics_equal(was, is))) {
        w->visitor->topic(w->context, was, is);
    }
    if (w->visitor->partition == NULL) return;
    w->topic = is != NULL ? is : was;
    meta_tree_diff(was != NULL ? was->partitions : NULL, is != NULL ? is->partitions : NULL,
                   meta_order_by_index, visit_partition, w);
}

void meta_diff(const meta_image *before, const meta_image *after, const meta_visitor *visitor,
               void *context) {
    static const meta_image empty = {0};
    if (before == NULL) before = &empty;
    if (after == NULL) after = &empty;
    walk w = {.visitor = visitor, .context = context};
    diff_brokers(before, after, &w);
    meta_tree_diff(before->by_name, after->by_name, meta_order_by_name, visit_topic, &w);
}
