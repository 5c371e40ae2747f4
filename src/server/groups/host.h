/* One data loop's part of the service: the seats that live there, and the calls made from there. */
#pragma once

#include "server/groups/call.h"

struct group_host {
    node_lane *lane;
    size_t index, count; /* It has the partitions that leave `index` when divided by `count`. */
    /* What its shards know. A shard is dropped before it could see an image in which another node
     * leads, so the next leader knows every topic that this one has committed offsets for. */
    const meta_image *image;
    node_hold hold;
    TM_VEC(struct group_seat *) seats;

    group_visit *visits;
    size_t visit_count, inherited_bytes;
};

struct group_service {
    group_host *hosts;
    size_t host_count;
};

void group_host_receive(group_host *host, group_visit *visit);
group_topics group_host_topics(group_host *host);
