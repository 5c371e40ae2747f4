/* Under a lasting load, hands what the logs have appended to the disk a few seconds later. So no
 * sync, ours or another program's, finds so much to write that producers wait behind it. A short
 * burst is left to the page cache. Used on the keeper's loop; a worker does the waiting. */
#pragma once

#include "node/partition_state.h"

typedef struct node_write_behind node_write_behind;

node_write_behind *write_behind_new(node *n);
void write_behind_free(node_write_behind *behind);
void write_behind_tick(node_write_behind *behind); /* Once a second. */
