/* Replays a partition into a new shard, a stretch at a time, on the workers. */
#pragma once

#include "group/shard.h"
#include "node/partition.h"

/* Zeroed is idle. While it is busy, a worker has the rest. */
typedef struct {
    bool busy;
    tm_loop *loop;
    tm_task *wake; /* Posted when it is no longer busy. */
    group_shard *shard;
    int64_t offset, end;
    bool complete;
    tm_error error;
    int64_t damaged_offset; /* Of a batch that failed its checks, or -1. */
    tm_region region;
    tm_job job;
} group_loader;

typedef enum { GROUP_LOAD_WAITING, GROUP_LOAD_DONE, GROUP_LOAD_FAILED } group_load_status;

/* Takes the shard. Nothing else writes the partition, so its end stays where `status` has it. */
void group_loader_begin(group_loader *loader, tm_loop *loop, tm_task *wake, group_shard *shard,
                        const node_partition_status *status);
/* Not while busy. Call it again when woken, and when the HW moves. Once done, the caller takes
 * `shard`; after a failure, `error` has the cause. */
group_load_status group_loader_step(group_loader *loader, node_partition *partition,
                                    int32_t leader_epoch);
void group_loader_reset(group_loader *loader); /* Not while busy, unless the workers have halted. */
