/* The node's data directories and the partitions in them: recovery, creation, deletion and the
 * record of a clean stop. Used on the keeper's loop. A failure that leaves the node unable to go on
 * is reported through node_fail. */
#pragma once

#include "node/partition_state.h"

typedef struct node_store node_store;

TM_MUST_USE tm_rc store_open(node *n, tm_fs *fs, node_store **out, tm_error *err);
void store_close(node_store *store); /* Frees the partitions, and writes nothing. */
tm_uuid store_cluster_id(const node_store *store);

/* Opens every log, then lets the node register, as clean or not (R19). */
void store_recover(node_store *store);
/* Prepares for a new registration, before anything is reported under it. */
TM_MUST_USE bool store_begin_epoch(node_store *store, tm_uuid cluster_id, int64_t broker_epoch);
/* After a failed sync, on any thread: makes the next start unclean, even under R21. */
void store_disown_logs(node_store *store);
void store_tick(node_store *store);
bool store_has_space(node_store *store);

/* Each logs its failure, and may be tried again. */
node_partition *store_create_partition(node_store *store, log_name name,
                                       const config_topic *config);
TM_MUST_USE bool store_delete_partition(node_store *store, node_partition *p);

/* Once no partition has a role: syncs everything, and records the stop as clean. False while a
 * checkpoint is still under way. */
TM_MUST_USE bool store_finish(node_store *store);
