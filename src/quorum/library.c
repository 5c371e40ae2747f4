#include "quorum/library.h"

#include "base/memory.h"

char *quorum_member_address(raft_id member) {
    return tm_format("%llx", member);
}

int quorum_configuration_add(struct raft_configuration *configuration, raft_id member, int role) {
    char *address = quorum_member_address(member);
    int status = raft_configuration_add(configuration, member, address, role);
    free(address);
    return status;
}

void *quorum_library_alloc(size_t size) {
    void *memory = raft_calloc(1, tm_max_size(size, 1));
    TM_ASSERT(memory != NULL);
    return memory;
}
