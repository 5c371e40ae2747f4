/* Appends another log's batches at their own offsets. Followers copy them like any others. */
#pragma once

#include "node/partition.h"

typedef struct {
    int64_t offset;   /* Where the batches before these end. */
    uint8_t *batches; /* Checked, and rising from `offset`. Their leader epoch is set in place. */
    size_t size;
    int64_t log_start_offset; /* With no batches, the log start is raised to it. */
} node_import;

/* Waits for acks=all, as node_partition_write does. Batches that the log holds already are passed
 * over, so it may be repeated. OFFSET_OUT_OF_RANGE means that the log holds something else. */
void node_partition_import(node_partition *p, node_write *write, const node_import *import);
