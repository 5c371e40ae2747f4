/* The server-side assignors. They work on numbers: topics, members and partitions are indexes, and
 * the partitions of all topics are numbered in one run. */
#pragma once

#include "base/arena.h"

#define GROUP_NO_OWNER (-1)

/* Members with the same subscription. */
typedef struct {
    int32_t *topics; /* No duplicates. */
    int32_t *members;
    int32_t topic_count, member_count; /* At least one member. */
} group_cohort;

typedef struct {
    int32_t topic_count, member_count, cohort_count;
    /* Topic t has partitions first_partition[t] up to first_partition[t + 1]. Some cohort
     * subscribes to each topic. */
    const int32_t *first_partition;
    const group_cohort *cohorts;
    /* For each partition. In: its last owner, who may have unsubscribed, or GROUP_NO_OWNER.
     * Out: a member that subscribes to its topic. */
    int32_t *owners;
} group_assignment;

/* Evens out the members' totals, until no partition could pass from its owner to a subscriber with
 * two fewer. With one cohort, it moves the fewest partitions possible. */
void group_assign_uniform(const group_assignment *assignment, tm_arena *scratch);
/* Gives each subscriber, in the order of their indexes, a contiguous share of each topic. */
void group_assign_range(const group_assignment *assignment, tm_arena *scratch);
