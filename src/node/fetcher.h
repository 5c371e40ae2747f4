/* The follower's end of a replication stream: one for each leader, for all of its partitions. It
 * lives on one lane, and is connected while any partition follows through it. */
#pragma once

#include "node/state.h"

typedef struct node_fetcher node_fetcher;

node_fetcher *fetcher_new(node_lane *lane, int32_t leader);
void fetcher_free(node_fetcher *fetcher); /* Once the loops have stopped. */

/* The rest are safe on any thread. */
int32_t fetcher_leader(const node_fetcher *fetcher);
node_watcher *fetcher_watcher(node_fetcher *fetcher);
void fetcher_count(node_watcher *watcher, int change); /* A partition joins or leaves. */
/* True once for each new connection after the first: every partition must report again. */
bool fetcher_take_reconnected(node_fetcher *fetcher);
