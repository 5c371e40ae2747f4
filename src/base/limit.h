/* Tells the operator that a limit has refused something: a count for the metrics, and for each
 * limit at most one log line a second. Safe on any thread. docs/limits.md describes each. */
#pragma once

#include "base/bytes.h"

typedef enum {
    LIMIT_REQUEST_BYTES,
    LIMIT_LOGIN_BYTES,
    LIMIT_REQUEST_ELEMENTS,
    LIMIT_DECOMPRESSED_BYTES,
    LIMIT_CONNECTIONS,
    LIMIT_ADDRESS_CONNECTIONS,
    LIMIT_DESCRIPTORS,
    LIMIT_IDLE_MS,
    LIMIT_HANDSHAKE_MS,
    LIMIT_RECEIVE_MS,
    LIMIT_CONNECTION_BYTES,
    LIMIT_QUEUED_BYTES,
    LIMIT_FETCH_SESSIONS,
    LIMIT_PARTITIONS,
    LIMIT_PRODUCERS,
    LIMIT_GROUPS,
    LIMIT_GROUP_BYTES,
    LIMIT_CLASSIC_MEMBERS,
    LIMIT_CONSUMER_MEMBERS,
    LIMIT_TRANSACTIONAL_IDS,
    LIMIT_TRANSACTION_BYTES,
    LIMIT_QUOTA_CLIENTS,
    LIMIT_COUNT
} tm_limit;

/* `value` is what the limit is set to. `subject` is who or what met it, and may be null. */
void tm_limit_hit(tm_limit limit, int64_t value, tm_str subject);
const char *tm_limit_setting(tm_limit limit);
int64_t tm_limit_hits(tm_limit limit);

/* Whether `wanted` is within the limit. If not, that is a hit. */
static inline bool tm_limit_allows(tm_limit limit, int64_t value, size_t wanted, tm_str subject) {
    if (wanted <= (size_t)value) return true;
    tm_limit_hit(limit, value, subject);
    return false;
}
