/* Sets of partitions, kept sorted by topic id and index. Zeroed is empty. */
#pragma once

#include "base/memory.h"
#include "base/uuid.h"

typedef struct {
    tm_uuid topic;
    int32_t index;
    int32_t
        epoch; /* The member's epoch when it was given the partition. Not part of its identity. */
} group_partition;

#define GROUP_PARTITION_KEY_SIZE offsetof(group_partition, epoch)

typedef TM_VEC(group_partition) group_partitions;

void group_partitions_add(group_partitions *set, tm_uuid topic, const int32_t *indexes,
                          int32_t count);
void group_partitions_sort(group_partitions *set); /* After adding. Drops duplicates. */
const group_partition *group_partitions_find(const group_partitions *set, group_partition wanted);
size_t group_partitions_common(const group_partitions *a, const group_partitions *b);
bool group_partitions_equal(const group_partitions *a, const group_partitions *b);
/* How many neighbours, starting with the one at `from`, are of one topic. */
size_t group_partitions_run(const group_partitions *set, size_t from);
size_t group_partitions_topic_count(const group_partitions *set);

/* Fills a message's array of {topic_id, partitions} from a set. */
#define GROUP_PARTITIONS_TO_WIRE(set, arena, array, array_count)                                   \
    do {                                                                                           \
        (array) = tm_arena_alloc(arena, group_partitions_topic_count(set),                         \
                                 sizeof(__typeof__(*(array))));                                    \
        (array_count) = 0;                                                                         \
        for (size_t from = 0, run; from < (set)->count; from += run, (array_count)++) {            \
            run = group_partitions_run(set, from);                                                 \
            int32_t *indexes = TM_ARENA_NEW(arena, int32_t, run);                                  \
            for (size_t nth = 0; nth < run; nth++) indexes[nth] = (set)->items[from + nth].index;  \
            (array)[(array_count)].topic_id = (set)->items[from].topic;                            \
            (array)[(array_count)].partitions = indexes;                                           \
            (array)[(array_count)].partitions_count = (int32_t)run;                                \
        }                                                                                          \
    } while (0)
