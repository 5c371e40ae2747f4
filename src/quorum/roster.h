/* Who is in the metadata quorum, as its log has it. */
#pragma once

#include "base/bytes.h"
#include "base/memory.h"
#include "config/limits.h"

#define QUORUM_VOTERS_MAX CONFIG_VOTERS_MAX
enum { QUORUM_HOST_BYTES = 256 };

typedef struct {
    char host[QUORUM_HOST_BYTES];
    uint16_t port; /* Zero if the address is unknown. */
} quorum_address;

typedef struct {
    int32_t node;
    bool votes;     /* Otherwise it is copying the log, and votes once it has. */
    bool was_added; /* After the founding, so controller.quorum.voters may be wrong about it. */
    quorum_address address;
} quorum_seat;

typedef struct {
    int64_t index; /* Of the committed entry that made it. Zero while none is known. */
    int32_t count;
    quorum_seat seats[QUORUM_VOTERS_MAX]; /* By node id. */
} quorum_roster;

/* Unknown if the text cannot be a host. */
static inline quorum_address quorum_address_of(tm_str host, uint16_t port) {
    quorum_address address = {0};
    if (port == 0 || host.size == 0 || host.size >= QUORUM_HOST_BYTES) return address;
    TM_EACH (letter, host.data, host.size) {
        if (*letter <= ' ' || *letter > '~') return address;
    }
    memcpy(address.host, host.data, host.size);
    address.port = port;
    return address;
}

static inline bool quorum_address_equal(const quorum_address *a, const quorum_address *b) {
    return a->port == b->port && strcmp(a->host, b->host) == 0;
}

/* The index fixes all but the addresses. */
static inline bool quorum_roster_equal(const quorum_roster *a, const quorum_roster *b) {
    if (a->index != b->index || a->count != b->count) return false;
    for (int32_t i = 0; i < a->count; i++) {
        if (!quorum_address_equal(&a->seats[i].address, &b->seats[i].address)) return false;
    }
    return true;
}

static inline const quorum_seat *quorum_roster_find(const quorum_roster *roster, int32_t node_id) {
    TM_EACH (seat, roster->seats, roster->count) {
        if (seat->node == node_id) return seat;
    }
    return NULL;
}
