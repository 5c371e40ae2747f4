#include "group/partitions.h"

static int compare(const void *left, const void *right) {
    const group_partition *a = left, *b = right;
    int order = memcmp(&a->topic, &b->topic, sizeof a->topic);
    return order != 0 ? order : (a->index > b->index) - (a->index < b->index);
}

void group_partitions_add(group_partitions *set, tm_uuid topic, const int32_t *indexes,
                          int32_t count) {
    TM_EACH (index, indexes, count) TM_VEC_PUSH(set, (group_partition){topic, *index});
}

void group_partitions_sort(group_partitions *set) {
    if (set->count < 2) return;
    qsort(set->items, set->count, sizeof *set->items, compare);
    size_t kept = 1;
    for (size_t i = 1; i < set->count; i++) {
        if (compare(&set->items[i], &set->items[kept - 1]) != 0) set->items[kept++] = set->items[i];
    }
    set->count = kept;
}

const group_partition *group_partitions_find(const group_partitions *set, group_partition wanted) {
    if (set->count == 0) return NULL;
    return bsearch(&wanted, set->items, set->count, sizeof wanted, compare);
}

size_t group_partitions_common(const group_partitions *a, const group_partitions *b) {
    size_t common = 0;
    for (size_t i = 0, j = 0; i < a->count && j < b->count;) {
        int order = compare(&a->items[i], &b->items[j]);
        common += order == 0;
        i += order <= 0;
        j += order >= 0;
    }
    return common;
}

bool group_partitions_equal(const group_partitions *a, const group_partitions *b) {
    return a->count == b->count && group_partitions_common(a, b) == a->count;
}

size_t group_partitions_run(const group_partitions *set, size_t from) {
    size_t end = from + 1;
    while (end < set->count && tm_uuid_equal(set->items[end].topic, set->items[from].topic)) end++;
    return end - from;
}

size_t group_partitions_topic_count(const group_partitions *set) {
    size_t count = 0;
    for (size_t from = 0; from < set->count; from += group_partitions_run(set, from)) count++;
    return count;
}
