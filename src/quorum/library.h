/* C-Raft, and how its server ids stand for our nodes. */
#pragma once

#include <raft.h>
#include <raft/uv.h>

#include "base/core.h"

#if !defined(RAFT_VERSION_NUMBER) || RAFT_VERSION_NUMBER < 2200
#error "tidemark needs C-Raft 0.22 or newer: older releases can lose committed entries"
#endif

/* A member is one life of one voter's disk. A wiped voter is a new member, so nothing that its
 * former self promised or acknowledged is ever expected of it. */
static inline raft_id quorum_member_new(int32_t node, uint64_t random) {
    return (random | 1) << 32 | (uint32_t)node;
}
static inline int32_t quorum_member_node(raft_id member) {
    return (int32_t)(member & INT32_MAX);
}

/* Our links find nodes by id, so an address only has to be unique. Returns the library's status. */
int quorum_configuration_add(struct raft_configuration *configuration, raft_id member, int role);
char *quorum_member_address(raft_id member); /* The caller frees it. */
void *quorum_library_alloc(size_t size);     /* For the library to free. Zeroed. Never NULL. */
