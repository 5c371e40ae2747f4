/* Packs a shard's records into batches, and appends them to its partition in order. */
#pragma once

#include "coord/shard.h"
#include "node/partition.h"

/* Zeroed is empty. */
typedef struct {
    tm_buf queued; /* Whole batches that the partition has yet to take. */
    int64_t end;   /* Of those that it has taken. */
    int64_t queued_records;
    wire_error error; /* After one, the log lacks some of the shard's state. */
} coord_writer;

void coord_writer_add(coord_writer *writer, const coord_record *records, size_t count,
                      int64_t wall_ms);
/* Leaves batches queued while the partition holds writes (node_hold). */
TM_MUST_USE wire_error coord_writer_flush(coord_writer *writer, node_partition *partition,
                                          int32_t leader_epoch, tm_loop *loop);
void coord_writer_reset(coord_writer *writer);
