/* The partitions of one transaction, sorted, in the shape that its record has. Zeroed is empty. */
#pragma once

#include "base/memory.h"
#include "wire/gen/transactions.h"

typedef struct {
    TM_VEC(wire_txn_topic) topics; /* Each owns its name and its array, which is never empty. */
    size_t count, bytes;
} txn_partitions;

bool txn_partitions_has(const txn_partitions *set, tm_str topic, int32_t partition);
void txn_partitions_add(txn_partitions *set, tm_str name, int32_t partition);    /* If missing. */
void txn_partitions_remove(txn_partitions *set, tm_str name, int32_t partition); /* It is there. */
void txn_partitions_free(txn_partitions *set);
