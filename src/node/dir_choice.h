/* Which of log.dirs takes a new replica: the emptiest. That is the one whose replicas fill the
 * least share of its volume, where one that is still empty counts as the average of the others. So
 * the partitions of a new topic are spread, and do not all go to the same place. On the keeper. */
#pragma once

#include "node/partition_state.h"

typedef struct {
    int64_t bytes, volume_bytes;
    int32_t replicas, empty_replicas;
} dir_load;

/* Zeroed is ready. */
typedef struct {
    dir_load loads[CONFIG_LOG_DIRS_MAX];
    int64_t stale_ms;
} dir_choice;

/* An index into `dirs`, of one that is `full` only if all are. */
size_t dir_choice_next(dir_choice *choice, node *n, log_dir *const *dirs, const bool *full,
                       size_t count);
