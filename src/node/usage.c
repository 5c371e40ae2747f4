#include "node/usage.h"

#include "node/partition_state.h"

typedef TM_VEC(node_partition *) partition_list;

static int compare_topics(const void *left, const void *right) {
    return strcmp((*(node_partition *const *)left)->topic,
                  (*(node_partition *const *)right)->topic);
}

static partition_list take_partitions(node *n) {
    partition_list list = {0};
    pthread_mutex_lock(&n->mutex);
    NODE_EACH_PARTITION (p, n) TM_VEC_PUSH(&list, node_partition_ref(p));
    pthread_mutex_unlock(&n->mutex);
    if (list.count > 0) qsort(list.items, list.count, sizeof(node_partition *), compare_topics);
    return list;
}

typedef TM_VEC(node_follower_lag) lag_list;

static void add_lag(lag_list *lags, int32_t broker, int64_t records) {
    TM_EACH (lag, lags->items, lags->count) {
        if (lag->broker != broker) continue;
        lag->records += records;
        return;
    }
    TM_VEC_PUSH(lags, (node_follower_lag){broker, records});
}

static void add_leader(const node_partition *p, node_topic_usage *usage, lag_list *lags) {
    const replica_leader *leader = p->leader;
    usage->leaders++;
    usage->stable_lag += p->high_watermark - log_stable_offset(p->log, p->high_watermark);
    usage->under_replicated +=
        meta_slots_count(leader->healthy) < meta_partition_factor(&leader->state);
    usage->under_min_isr += meta_slots_count(leader->healthy) < leader->options.min_insync;
    for (int slot = 0; slot < leader->state.replica_count; slot++) {
        const replica_progress *progress = &leader->members[slot].progress;
        if (slot != leader->self && progress->reported)
            add_lag(lags, leader->state.replicas[slot].broker, leader->log_end - progress->end);
    }
}

static void add_partition(node_partition *p, node_topic_usage *usage, lag_list *lags) {
    partition_lock(p);
    usage->replicas++;
    usage->traffic.bytes_in += p->traffic.bytes_in;
    usage->traffic.records_in += p->traffic.records_in;
    usage->traffic.bytes_out += p->traffic.bytes_out;
    usage->traffic.records_out += p->traffic.records_out;
    usage->traffic.replication_bytes_in += p->traffic.replication_bytes_in;
    usage->traffic.replication_bytes_out += p->traffic.replication_bytes_out;
    if (p->log != NULL) usage->size_bytes += log_get_sizes(p->log).bytes;
    if (p->role == PARTITION_LEADER) add_leader(p, usage, lags);
    partition_unlock(p);
}

static void measure_topics(node *n, tm_arena *arena, node_usage *usage) {
    partition_list list = take_partitions(n);
    TM_VEC(node_topic_usage) topics = {0};
    lag_list lags = {0};
    for (size_t at = 0; at < list.count;) {
        node_topic_usage topic = {.name = tm_arena_str(arena, tm_str_of(list.items[at]->topic))};
        lags.count = 0;
        for (; at < list.count && tm_str_is(topic.name, list.items[at]->topic); at++) {
            add_partition(list.items[at], &topic, &lags);
            node_partition_unref(list.items[at]);
        }
        topic.lags = tm_arena_copy(arena, lags.items, lags.count * sizeof *lags.items);
        topic.lag_count = lags.count;
        TM_VEC_PUSH(&topics, topic);
    }
    usage->topics = tm_arena_copy(arena, topics.items, topics.count * sizeof *topics.items);
    usage->topic_count = topics.count;
    TM_VEC_FREE(&topics);
    TM_VEC_FREE(&lags);
    TM_VEC_FREE(&list);
}

node_disk_usage *node_measure_disks(node *n, tm_arena *arena) {
    node_disk_usage *disks = TM_ARENA_NEW(arena, node_disk_usage, n->config->log_dir_count);
    TM_EACH (path, n->config->log_dirs, n->config->log_dir_count) {
        node_disk_usage *disk = &disks[path - n->config->log_dirs];
        tm_error ignored;
        disk->path = *path;
        if (tm_fs_get_space(n->fs, *path, &disk->space, &ignored) != TM_OK)
            disk->space = (tm_fs_space){-1, -1};
    }
    return disks;
}

node_usage node_measure_usage(node *n, tm_arena *arena) {
    node_usage usage = {.disks = node_measure_disks(n, arena),
                        .disk_count = n->config->log_dir_count};
    usage.records_given_up = n->records_given_up;
    measure_topics(n, arena, &usage);
    return usage;
}

int node_compare_replicas(const void *left, const void *right) {
    const node_replica_size *a = left, *b = right;
    int order = tm_str_compare(a->topic, b->topic);
    return order != 0 ? order : (a->partition > b->partition) - (a->partition < b->partition);
}

node_replica_sizes node_measure_replicas(node *n, tm_arena *arena) {
    partition_list list = take_partitions(n);
    node_replica_sizes sizes = {TM_ARENA_NEW(arena, node_replica_size, list.count)};
    TM_EACH (each, list.items, list.count) {
        node_partition *p = *each;
        partition_lock(p);
        if (p->log != NULL) {
            sizes.items[sizes.count++] =
                (node_replica_size){tm_arena_str(arena, tm_str_of(p->topic)), p->key.index,
                                    log_dir_path(p->dir), log_get_sizes(p->log).bytes};
        }
        partition_unlock(p);
        node_partition_unref(p);
    }
    TM_VEC_FREE(&list);
    if (sizes.count > 1)
        qsort(sizes.items, sizes.count, sizeof *sizes.items, node_compare_replicas);
    return sizes;
}

const meta_image *node_current_image(node *n, int32_t *controller_id) {
    pthread_mutex_lock(&n->mutex);
    const meta_image *image = meta_image_ref(n->news.image);
    *controller_id = n->news.controller_id;
    pthread_mutex_unlock(&n->mutex);
    return image;
}
