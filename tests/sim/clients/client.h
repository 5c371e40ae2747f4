/* A Kafka client's connections: one to each broker, with requests answered in order. All clients
 * run on one loop, on the clients' host. */
#pragma once

#include "sim/world/loop.h"
#include "wire/wire.h"

typedef struct sim_client sim_client;

/* `response` is the API's decoded response, borrowed for the call; or NULL if the connection ended
 * or the time ran out first. */
typedef void sim_reply(void *context, const void *response);

typedef struct {
    int broker;
    const wire_api *api;
    int16_t version;
    const void *request;
    int64_t timeout_us; /* Ignored once faults stop: then every request must be answered (I10). */
    sim_reply *reply;   /* NULL for a request that gets no response. */
    void *context;
} sim_call;

void sim_clients_begin(void);
void sim_clients_end(void); /* Frees every client, and calls no reply. */
size_t sim_clients_unanswered(void);

sim_client *sim_client_new(void);
void sim_client_call(sim_client *client, sim_call call); /* The reply comes in a later step. */
sim_reply sim_ignore_reply;                              /* For an answer that only has to come. */
int sim_any_broker(void);
int16_t sim_any_version(const wire_api *api);

/* Where a client believes a partition's leader to be. */
typedef struct {
    sim_client *client;
    const char *topic;
    int32_t partition;
    tm_uuid topic_id;
    int leader; /* SIM_NO_HOST if unknown. */
    int32_t leader_epoch;
    bool asking;
} sim_route;

sim_route sim_route_new(const char *topic, int32_t partition); /* With a client of its own. */
/* True if the leader is known. Otherwise asks some broker for Metadata: try again later. */
bool sim_route_find(sim_route *route);
