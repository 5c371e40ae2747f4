/* A node's settings for transactions. */
#pragma once

#include <stdint.h>

enum { CONFIG_TRANSACTION_VERSION_MIN = 1, CONFIG_TRANSACTION_VERSION_MAX = 2 };

typedef struct {
    int32_t version; /* The level of the feature that clients are told. */
    int32_t timeout_ms_max;
    int32_t id_expiration_ms;
    int32_t topic_partitions, topic_replication_factor, topic_segment_bytes, topic_min_insync;
    /* They refuse growth only: whatever is in the log is loaded. */
    int32_t shard_ids_max;
    int64_t shard_bytes_max; /* Ids, and the partitions of their transactions. */
} config_transactions;
