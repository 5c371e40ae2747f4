/* The far end of another node's errands: one link, on one data loop. */
#pragma once

#include "server/txn/errand.h"

typedef struct txn_desk txn_desk;

/* A data loop's. Zeroed is empty, once the first two are set. */
typedef struct {
    txn_service *service;
    node_lane *lane;
    txn_desk *open; /* The longest silent comes first. */
    size_t count, chore_count;
} txn_desks;

/* Takes over a link whose first frame is an errand, from the link's on_frame. */
void txn_desks_accept(txn_desks *desks, tm_link *link, tm_bytes first_frame);
void txn_desks_close(txn_desks *desks);
