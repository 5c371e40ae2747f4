/* Packs a shard's records into batches, and appends them to its partition in order. */
#pragma once

#include "group/shard.h"
#include "node/partition.h"

/* Zeroed is empty. */
typedef struct {
    tm_buf queued; /* Whole batches that the partition has yet to take. */
    int64_t end;   /* Of those that it has taken. */
} group_writer;

void group_writer_add(group_writer *writer, const group_record *records, size_t count,
                      int64_t wall_ms);
/* A record that changes nothing. Once it is committed, this node is known to have led until now. */
void group_writer_add_probe(group_writer *writer, int64_t wall_ms);
/* Leaves batches queued while the partition holds writes (node_hold). After an error, the log lacks
 * some of the shard's state. */
TM_MUST_USE wire_error group_writer_flush(group_writer *writer, node_partition *partition,
                                          int32_t leader_epoch, tm_loop *loop);
void group_writer_reset(group_writer *writer);
