/* Makes the node's partitions match the metadata: creates them, gives them their roles and deletes
 * them. It has a loop of its own, since it may wait for the disk. */
#pragma once

#include "node/state.h"

typedef struct node_keeper node_keeper;

node_keeper *keeper_new(node *n);
void keeper_free(node_keeper *keeper);

/* Safe on any thread. */
void keeper_wake(node_keeper *keeper);
void keeper_check_space(node_keeper *keeper); /* A write has found the disk full. */
/* A follower's stream has opened (+1), or has closed (-1) and was last heard then. */
void keeper_count_feed(node *n, int32_t broker, int change, int64_t heard_ms);

/* What the keeper has applied, for other work on its loop. */
typedef struct {
    const meta_image *image;
    int64_t broker_epoch; /* META_NO_EPOCH while it is not registered. */
    bool has_controller, fenced_for_stop;
} keeper_view;

const keeper_view *keeper_get_view(const node_keeper *keeper);
void keeper_give_up_leadership(node_keeper *keeper);
void keeper_retire(node_keeper *keeper); /* Ends every role, for good. */
