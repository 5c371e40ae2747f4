/* The leader's end of a replication stream. It lives on the lane that accepted the link: see
 * node_lane_accept_follower. */
#pragma once

typedef struct node_feed node_feed;

void feed_close(node_feed *feed);
