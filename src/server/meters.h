/* How many bytes each client has lately moved under its quota, and how long it must therefore wait.
 * The table is the node's, and safe on any thread. It is split into stripes with a lock each, so
 * loops meet only over clients that share a stripe. */
#pragma once

#include "config/limits.h"
#include "meta/quota.h"

typedef struct server_meters server_meters;

typedef struct {
    const meta_quota *quota; /* It governs the client, for this rate. */
    meta_rate rate;
    tm_str user, client_id;
} server_meter_id;

typedef enum {
    METER_MOVED,  /* The bytes count whatever comes of it. */
    METER_WISHED, /* They count only if they are allowed. */
} server_meter_use;

typedef struct {
    int32_t throttle_ms;
    bool counted;
} server_meter_verdict;

server_meters *server_meters_new(const config_limits *limits);
void server_meters_free(server_meters *meters);

server_meter_verdict server_meters_note(server_meters *meters, const server_meter_id *id,
                                        server_meter_use use, int64_t bytes, int64_t now_ms);
/* What a client that has been silent may move at once with no wait. */
int64_t server_meters_burst_bytes(const server_meters *meters, int64_t bytes_per_second);
