/* Finding the partition that a request names, and telling the client where its leader is. */
#pragma once

#include "node/partition.h"
#include "server/request.h"
#include "wire/gen/leader_hint.h"

enum { API_READ_UNCOMMITTED, API_READ_COMMITTED };
static inline bool api_is_isolation_level(int8_t level) {
    return level == API_READ_UNCOMMITTED || level == API_READ_COMMITTED;
}

typedef struct {
    const meta_partition *state; /* NULL if there is no such partition. */
    node_partition *replica;     /* NULL if this node has none. */
    bool about_to_lead;          /* A replica that does not lead yet will in a moment. */
} api_target;

/* `topic` may be NULL. Succeeds if there is a replica here, whatever its role. */
wire_error api_find_target(server_request *request, const meta_topic *topic, int32_t index,
                           api_target *out);

/* The broker's address on the listener that the request came by, or NULL if clients should not use
 * that broker. */
const meta_listener *api_broker_address(const server_request *request, const meta_broker *broker);
/* The broker that clients should send admin requests to. Every broker forwards them. */
int32_t api_controller_id(const server_request *request);
tm_str api_cluster_id(server_request *request);

/* The addresses that go with the hints of one response (KIP-951). Zeroed is empty. */
typedef struct {
    wire_node_endpoint *items;
    int32_t count;
} api_endpoints;

/* Fills `hint` if the error calls for one and another broker is known to lead. */
void api_hint_leader(server_request *request, const meta_topic *topic, int32_t index,
                     wire_error error, wire_current_leader *hint, api_endpoints *endpoints);
