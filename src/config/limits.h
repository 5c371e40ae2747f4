/* A node's limits on what clients may take, and how it measures their quotas. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { CONFIG_VOTERS_MAX = 9 };

typedef struct {
    const char *address; /* Numeric, as a link's peer spells it. */
    int32_t connections;
} config_address_limit;

typedef struct {
    int32_t request_elements;
    int32_t decompressed_batch_bytes;
    int32_t address_connections;
    const char *address_overrides_text; /* What the next two are read from. */
    const config_address_limit *address_overrides;
    size_t address_override_count;
    int32_t handshake_ms, receive_ms;
    int64_t connection_bytes;
    int64_t queued_bytes; /* Not positive for no limit. */
    int32_t partitions;
    int32_t partition_producers;

    int32_t quota_windows, quota_window_seconds, quota_clients;
} config_limits;
