/* Replays a partition into a new shard, a stretch at a time, on the workers. */
#pragma once

#include "node/partition.h"
#include "server/coord/machine.h"

/* Zeroed is idle. While it is busy, a worker has the rest. */
typedef struct {
    bool busy;
    tm_loop *loop;
    tm_task *wake; /* Posted when it is no longer busy. */
    const coord_machine *machine;
    void *shard;
    int64_t offset, end;
    bool complete;
    tm_error error;
    int64_t damaged_offset; /* Of a batch that failed its checks, or -1. */
    tm_region region;
    tm_job job;
} coord_loader;

typedef enum { COORD_LOAD_WAITING, COORD_LOAD_DONE, COORD_LOAD_FAILED } coord_load_status;

/* Takes the shard. Nothing else writes the partition, so its end stays where `status` has it. */
void coord_loader_begin(coord_loader *loader, tm_loop *loop, tm_task *wake,
                        const coord_machine *machine, void *shard,
                        const node_partition_status *status);
/* Not while busy. Call it again when woken, and when the HW moves. Once done, the caller takes
 * `shard`; after a failure, `error` has the cause. */
coord_load_status coord_loader_step(coord_loader *loader, node_partition *partition,
                                    int32_t leader_epoch);
void coord_loader_reset(coord_loader *loader); /* Not while busy, unless the workers have halted. */
