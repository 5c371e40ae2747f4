/* Holds a request to its client's quota. A client that is over it is told how long to wait, and its
 * connection is not read for that long. Followers fetch by another protocol, and never come here.
 */
#pragma once

#include "server/meters.h"
#include "server/request.h"

/* For image->quotas != NULL only, so that a cluster without quotas pays nothing. */
server_meter_verdict server_quota_charge(server_request *request, meta_rate rate, size_t bytes);
/* The most that one answer to this consumer should hold. */
int64_t server_quota_fetch_bytes_max(const server_request *request);
