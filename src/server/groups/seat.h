/* The place of one partition's shard. It loads the shard while the partition is led here, runs
 * visits on it, and lets no response out before the records behind it are below the HW. Whatever
 * goes wrong, it drops the shard, fails the visits, and loads again if it still leads. */
#pragma once

#include "server/groups/host.h"

typedef struct group_seat group_seat;

typedef struct {
    bool changed, deleted;
} group_topic_news;

group_seat *group_seat_new(group_host *host, int32_t partition);
void group_seat_free(group_seat *seat); /* Once the loops have halted. Leaves its visits alone. */
/* The node has moved on. `offsets_topic` is from the host's image, and may be NULL. */
void group_seat_follow(group_seat *seat, const meta_topic *offsets_topic, group_topic_news news);
void group_seat_receive(group_seat *seat, group_visit *visit);
