/* One data loop's part of the service: the seats that live there, and the calls made from there. */
#pragma once

#include "server/coord/visit.h"

struct coord_host {
    const coord_machine *machine;
    void *context;
    node_lane *lane;
    size_t index, count; /* It has the partitions that leave `index` when divided by `count`. */
    /* What its shards know. A shard is dropped before it could see an image in which another node
     * leads, so the next leader knows every topic that this one has records about. */
    const meta_image *image;
    node_hold hold;
    TM_VEC(struct coord_seat *) seats;

    coord_visit *visits;
    size_t visit_count, inherited_bytes;
};

struct coord_service {
    coord_host *hosts;
    size_t host_count;
};

void coord_host_receive(coord_host *host, coord_visit *visit);
