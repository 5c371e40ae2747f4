#include "txn/partitions.h"

#include "coord/text.h"

/* Each sets `at` to where the item is, or belongs. */
static bool find_topic(const txn_partitions *set, tm_str name, size_t *at) {
    size_t low = 0;
    for (size_t high = set->topics.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (tm_str_compare(set->topics.items[middle].name, name) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    *at = low;
    return low < set->topics.count && tm_str_equal(set->topics.items[low].name, name);
}

static bool find_partition(const wire_txn_topic *topic, int32_t partition, size_t *at) {
    size_t low = 0, count = (size_t)topic->partitions_count;
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (topic->partitions[middle] < partition) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    *at = low;
    return low < count && topic->partitions[low] == partition;
}

bool txn_partitions_has(const txn_partitions *set, tm_str topic, int32_t partition) {
    size_t at = 0;
    return find_topic(set, topic, &at) && find_partition(&set->topics.items[at], partition, &at);
}

static wire_txn_topic *find_or_add_topic(txn_partitions *set, tm_str name) {
    size_t at = 0;
    if (find_topic(set, name, &at)) return &set->topics.items[at];
    TM_VEC_PUSH(&set->topics, (wire_txn_topic){0});
    wire_txn_topic *topic = &set->topics.items[at];
    memmove(topic + 1, topic, (set->topics.count - 1 - at) * sizeof *topic);
    *topic = (wire_txn_topic){0};
    coord_text_set(&topic->name, name);
    set->bytes += sizeof *topic + name.size;
    return topic;
}

void txn_partitions_add(txn_partitions *set, tm_str name, int32_t partition) {
    wire_txn_topic *topic = find_or_add_topic(set, name);
    size_t at = 0, count = (size_t)topic->partitions_count;
    if (find_partition(topic, partition, &at)) return;
    topic->partitions = tm_realloc(topic->partitions, count + 1, sizeof partition);
    memmove(topic->partitions + at + 1, topic->partitions + at, (count - at) * sizeof partition);
    topic->partitions[at] = partition;
    topic->partitions_count++;
    set->count++;
    set->bytes += sizeof partition;
}

static void free_topic(wire_txn_topic *topic) {
    coord_text_free(&topic->name);
    free(topic->partitions);
}

void txn_partitions_remove(txn_partitions *set, tm_str name, int32_t partition) {
    size_t topic_at = 0, at = 0;
    TM_ASSERT(find_topic(set, name, &topic_at));
    wire_txn_topic *topic = &set->topics.items[topic_at];
    TM_ASSERT(find_partition(topic, partition, &at));
    size_t count = (size_t)topic->partitions_count--;
    tm_vec_remove(topic->partitions, &count, sizeof partition, at, 1);
    set->count--;
    set->bytes -= sizeof partition;
    if (count > 0) return;
    set->bytes -= sizeof *topic + topic->name.size;
    free_topic(topic);
    TM_VEC_REMOVE(&set->topics, topic_at, 1);
}

void txn_partitions_free(txn_partitions *set) {
    TM_EACH (topic, set->topics.items, set->topics.count) free_topic(topic);
    TM_VEC_FREE(&set->topics);
    *set = (txn_partitions){0};
}
