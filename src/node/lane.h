/* A data loop's view of the node: the metadata, and the partitions by id, with no lock that other
 * loops share. Used on that loop only. */
#pragma once

#include "base/pace.h"
#include "node/membership.h"
#include "node/node.h"
#include "node/watch.h"
#include "wire/batch.h"

/* Something that waits for the node to move on: new metadata, or the end of a hand-over. Its task
 * runs once, and perhaps early, so the owner looks again and may hold again. */
typedef struct node_hold {
    tm_task task;
    struct node_hold *prev, *next;
} node_hold;

typedef struct {
    node *node;
    tm_loop *loop;
    const config_server *config; /* With the changes that the image holds. */
    membership *membership;      /* For membership_call_start only. */
    wire_scratch *scratch;
    /* These change between tasks. The partitions may not have caught up with the image yet. */
    const meta_image *image;
    int32_t controller_id;
    pace_meter produced;

    /* The rest is the node's. */
    config_server live_config;
    tm_task refresh;
    struct lane_entry *partitions;
    int64_t closed_seen;
    node_hold *holds;
    struct node_feed *feeds;
    pace_estimate pace;
} node_lane;

node_lane *node_get_lane(node *n, size_t data_loop);

/* This node's replica, or NULL. Borrowed until the present task or callback ends. */
node_partition *node_lane_partition(node_lane *lane, tm_uuid topic, int32_t index);
/* True while the partitions have yet to take the roles that the lane's image gives them. */
bool node_lane_is_ahead(const node_lane *lane);
/* Whether both the lane and the partitions reflect the metadata up to that index. */
bool node_lane_has_applied(const node_lane *lane, int64_t index);
/* False after a pause, or out of touch with the controller: the node may have been deposed. */
bool node_lane_is_current(const node_lane *lane);

/* The bytes a second that one reader of old records may take now, or PACE_UNLIMITED. */
int64_t node_lane_pace(node_lane *lane);

void node_lane_hold(node_lane *lane, node_hold *hold);
void node_lane_release(node_lane *lane, node_hold *hold); /* Whether it is held or not. */

/* Takes over a link whose first frame is a follower's fetch, from the link's on_frame. */
void node_lane_accept_follower(node_lane *lane, tm_link *link, tm_bytes first_frame);
