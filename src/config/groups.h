/* A node's settings for groups and their offsets. */
#pragma once

#include "base/bytes.h"

typedef enum {
    CONFIG_ASSIGNOR_UNIFORM,
    CONFIG_ASSIGNOR_RANGE,
    CONFIG_ASSIGNOR_COUNT
} config_assignor;
enum { CONFIG_MIGRATE_NEVER = 0, CONFIG_MIGRATE_UP = 1, CONFIG_MIGRATE_DOWN = 2 }; /* Bits. */

typedef struct {
    int32_t min_session_timeout_ms, max_session_timeout_ms;
    int32_t initial_rebalance_delay_ms;
    int32_t max_size;
    /* They refuse growth only: whatever is in the log is loaded. */
    int32_t shard_groups_max;
    int64_t shard_bytes_max; /* Groups, members, classic assignments and offsets. */

    int32_t consumer_session_timeout_ms;
    int32_t consumer_heartbeat_interval_ms;
    int32_t consumer_assignment_interval_ms;
    int32_t consumer_max_size;
    int32_t migration_policy;
    const char *assignors_text; /* What the next two are read from. */
    bool assignor_enabled[CONFIG_ASSIGNOR_COUNT];
    config_assignor default_assignor;

    int32_t retention_minutes;
    int64_t retention_check_interval_ms;
    int32_t offset_metadata_bytes_max;
    int32_t commit_timeout_ms;
    int32_t topic_partitions, topic_replication_factor, topic_segment_bytes;
} config_groups;

const char *config_assignor_name(config_assignor assignor);
bool config_assignor_parse(tm_str name, config_assignor *out);
