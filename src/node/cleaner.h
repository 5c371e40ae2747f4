/* Schedules retention and compaction, on the keeper. Each has a worker job of its own, so a long
 * compaction does not keep a disk from being freed.
 *
 * Only a leader decides what retention deletes; followers go by the log start that it sends. Every
 * replica compacts its own log. */
#pragma once

#include "node/state.h"

typedef struct node_cleaner node_cleaner;

node_cleaner *cleaner_new(node *n);
void cleaner_free(node_cleaner *cleaner); /* Before the partitions. */
/* Starts nothing more, and tells the jobs to end. True once they have. */
bool cleaner_stop(node_cleaner *cleaner);
