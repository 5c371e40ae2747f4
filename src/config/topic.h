/* A topic's settings: a plain value that may be copied, made from the broker's defaults
 * (config_server.topic_defaults) and the topic's own overrides. */
#pragma once

#include "config/setting.h"

enum { CONFIG_CREATE_TIME, CONFIG_LOG_APPEND_TIME };
enum { CONFIG_COMPACT = 1 << 0, CONFIG_DELETE = 1 << 1 };
enum { CONFIG_PRODUCER_CODEC = 5 }; /* After the numbers that the codecs have in a batch. */
enum { CONFIG_TOPIC_OVERRIDES_MAX = 64, CONFIG_REPLICAS_MAX = 16 };

typedef struct {
    int32_t segment_bytes;
    int64_t segment_ms;
    int32_t index_interval_bytes;
    int32_t min_insync_replicas;
    int32_t quorum_required_acks; /* Zero for off, else at least 2. */
    bool unclean_leader_election_enable;
    int64_t flush_messages; /* INT64_MAX for never. */
    int64_t flush_ms;       /* INT64_MAX for never. */
    int32_t max_message_bytes;
    int32_t message_timestamp_type; /* CONFIG_CREATE_TIME or CONFIG_LOG_APPEND_TIME. */
    int64_t message_timestamp_before_max_ms, message_timestamp_after_max_ms;
    int32_t compression_type; /* A wire_codec, or CONFIG_PRODUCER_CODEC. */
    int32_t segment_index_bytes;
    int32_t cleanup_policy;                /* CONFIG_COMPACT, CONFIG_DELETE, both or neither. */
    int64_t retention_ms, retention_bytes; /* Negative for no limit. */
    int64_t file_delete_delay_ms;
    int64_t delete_retention_ms;
    int64_t min_compaction_lag_ms, max_compaction_lag_ms;
    double min_cleanable_dirty_ratio;
    tm_str leader_throttled_replicas,
        follower_throttled_replicas; /* Borrowed from the overrides. */
} config_topic;

/* What a broker with no settings gives a topic. */
config_topic config_topic_initial(void);

/* Checks overrides before they are stored. Any failure is Kafka's INVALID_CONFIG, and the message
 * is for the client. */
TM_MUST_USE tm_rc config_topic_check(const config_pair *overrides, size_t count,
                                     int32_t replication_factor, tm_error *err);

/* For stored overrides. The last of a name wins; one that this build does not accept is skipped. */
config_topic config_topic_resolve(const config_topic *defaults, const config_pair *overrides,
                                  size_t count);
