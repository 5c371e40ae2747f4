/* Keeps restarts short: every few seconds it syncs the logs that have grown enough, and records
 * each partition's HW and recovery point (R5). Used on the keeper's loop; workers do the waiting.
 */
#pragma once

#include "node/partition_state.h"

typedef struct node_checkpoint node_checkpoint;

node_checkpoint *checkpoint_new(node *n);
void checkpoint_free(node_checkpoint *checkpoint); /* Before the partitions are freed. */

/* Borrows `dirs` until the checkpoint is freed. */
void checkpoint_start_if_due(node_checkpoint *checkpoint, log_dir *const *dirs, size_t dir_count);
bool checkpoint_is_running(const node_checkpoint *checkpoint);

/* These block. */
TM_MUST_USE tm_rc checkpoint_flush_all(node *n, tm_error *err);
TM_MUST_USE tm_rc checkpoint_write(node_checkpoint *checkpoint, log_dir *dir, tm_error *err);
