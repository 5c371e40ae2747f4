/* C-Raft, and how its server ids stand for our nodes. */
#pragma once

#include <raft.h>
#include <raft/uv.h>

#include "quorum/roster.h"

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

/* Each voter, and beside each a former self. */
enum { QUORUM_MEMBERS_MAX = 2 * QUORUM_VOTERS_MAX };

/* What the library takes for an address: "MEMBER", or "MEMBER PORT HOST" for a node that was added.
 * `address` may be NULL or unknown. The caller frees it. */
char *quorum_member_label(raft_id member, const quorum_address *address);
quorum_address quorum_server_address(const struct raft_server *server);
/* Returns the library's status. */
int quorum_configuration_add(struct raft_configuration *configuration, raft_id member,
                             const quorum_address *address, int role);
/* Before any other call, so that a result which the library forgets to fill in can be told. */
void quorum_library_zero_allocations(void);
void *quorum_library_alloc(size_t size); /* For the library to free. Zeroed. Never NULL. */
