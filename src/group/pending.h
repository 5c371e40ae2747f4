/* Offsets of open transactions. Of two offsets for a partition, the later in the log wins, whenever
 * its transaction commits: compaction keeps the same one. Nothing here writes a record. */
#pragma once

#include "group/offset_store.h"

/* Those of one partition in one group. */
struct group_pending_set {
    group *group;
    struct group_pending *offsets; /* In the log's order. Never empty. */
    tm_str topic;
    int32_t partition;
    UT_hash_handle hh;
    char key[];
};

typedef struct group_pending {
    wire_offset_record value; /* Owns its metadata. */
    group_pending_set *set;
    struct group_transaction *transaction;
    struct group_pending *prev, *next;
    struct group_pending *transaction_prev, *transaction_next;
} group_pending;

group_pending_set *group_pending_find(const group *g, tm_str topic, int32_t partition);
void group_pending_add(group *g, int64_t producer_id, tm_str topic, int32_t partition,
                       const wire_offset_record *value);
void group_pending_drop(group_pending_set *set); /* NULL is allowed. */
