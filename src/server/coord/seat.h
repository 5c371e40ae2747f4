/* The place of one partition's shard. It loads the shard while the partition is led here, runs
 * visits on it, and lets no response out before the records behind it are below the HW. Whatever
 * goes wrong, it drops the shard, fails the visits, and loads again if it still leads. */
#pragma once

#include "node/partition.h"
#include "server/coord/host.h"

coord_seat *coord_seat_new(coord_host *host, int32_t partition);
void coord_seat_free(coord_seat *seat); /* Once the loops have halted. Leaves its visits alone. */
/* The node has moved on. `topic` is from the host's image, and may be NULL. */
void coord_seat_follow(coord_seat *seat, const meta_topic *topic, coord_topic_news news);
void coord_seat_receive(coord_seat *seat, coord_visit *visit);

/* For actions. */
node_partition *coord_seat_partition(const coord_seat *seat);
/* Appends a marker after all that the shard has put out. One that repeats the last is no error, but
 * is not appended. */
TM_MUST_USE wire_error coord_seat_append_marker(coord_seat *seat, int32_t leader_epoch,
                                                const node_marker *marker, bool *appended);
