#include "quorum/library.h"

#include "base/memory.h"

static void *allocate_zeroed(TM_UNUSED void *data, size_t size) {
    return calloc(1, size);
}

void quorum_library_zero_allocations(void) {
    static struct raft_heap heap;
    heap = *raft_heap_get();
    heap.malloc = allocate_zeroed;
    raft_heap_set(&heap);
}

char *quorum_member_label(raft_id member, const quorum_address *address) {
    if (address == NULL || address->port == 0) return tm_format("%llx", member);
    return tm_format("%llx %u %s", member, address->port, address->host);
}

quorum_address quorum_server_address(const struct raft_server *server) {
    char *rest = strchr(server->address, ' ');
    uint16_t port = rest != NULL ? (uint16_t)strtoul(rest, &rest, 10) : 0;
    return quorum_address_of(tm_str_of(port != 0 && *rest == ' ' ? rest + 1 : ""), port);
}

int quorum_configuration_add(struct raft_configuration *configuration, raft_id member,
                             const quorum_address *address, int role) {
    char *label = quorum_member_label(member, address);
    int status = raft_configuration_add(configuration, member, label, role);
    free(label);
    return status;
}

void *quorum_library_alloc(size_t size) {
    void *memory = raft_calloc(1, tm_max_size(size, 1));
    TM_ASSERT(memory != NULL);
    return memory;
}
