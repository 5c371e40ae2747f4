/* The part of the `peers` target that runs one real voter, C-Raft and its files included. The input
 * speaks for the other two. */
#pragma once

#include "fuzz/cluster/cluster.h"

enum {
    /* A frame from the voter that the argument's lowest bit names. */
    VOTER_FRAME = CLUSTER_KIND_COUNT,
    VOTER_PROPOSE, /* The payload, if it leads. An odd argument asks to remove a voter instead. */
    VOTER_KIND_END,
    /* CLUSTER_WAIT and CLUSTER_RESTART apply too. */
};

enum { VOTER_SHAPE = 0x80 }; /* A bit of the first step's argument, which chooses this part. */
enum { VOTER_ANSWERS = 2 }; /* A bit of a frame's: it comes on the link that the real voter made. */

void voter_run(const fuzz_step *steps, size_t count);
void voter_seed(fuzz_seeds *out);
