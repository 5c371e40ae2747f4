/* A graceful stop, step by step, on the keeper's loop (R31). Every step has a deadline, so that a
 * node stops promptly even when the rest of the cluster is stopping too, or gone. */
#pragma once

#include "node/state.h"

typedef struct node_shutdown node_shutdown;

node_shutdown *shutdown_new(node *n);
void shutdown_free(node_shutdown *shutdown);
void shutdown_advance(node_shutdown *shutdown); /* The first call begins it. */
