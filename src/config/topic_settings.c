/* The settings that a topic may override, each with the broker's name for its default. */
#include "config/topic.h"

#define FIELD(kind, field) .type = CONFIG_##kind, .offset = offsetof(config_topic, field)
#define NEVER "9223372036854775807"

enum { MINUTE_MS = 60 * 1000, HOUR_MS = 60 * MINUTE_MS, TOPIC_ONLY_COUNT = 2 };

static const char *const timestamp_types[] = {
    [CONFIG_CREATE_TIME] = "CreateTime", [CONFIG_LOG_APPEND_TIME] = "LogAppendTime", NULL};
static const char *const cleanup_policies[] = {"compact", "delete", NULL};
static const char *const compression_types[] = {
    "uncompressed", "gzip", "snappy", "lz4", "zstd", [CONFIG_PRODUCER_CODEC] = "producer", NULL};

/* clang-format off */
static const config_setting settings[] = {
    {.name = "min.insync.replicas", FIELD(INT, min_insync_replicas), .scope = CONFIG_CLUSTER_WIDE,
     .initial = "1", .min = 1, .max = INT32_MAX,
     .help = "The fewest in-sync replicas with which a write that needs more than the leader is "
             "accepted."},
    {.name = "quorum.required.acks", FIELD(INT, quorum_required_acks),
     .initial = "0", .min = 2, .max = CONFIG_REPLICAS_MAX, .zero_is_off = true,
     .help = "Answers acks=all once this many replicas, and at least min.insync.replicas, hold the "
             "record. At most the replication factor. 0 waits for the whole ISR."},
    {.name = "unclean.leader.election.enable", FIELD(BOOLEAN, unclean_leader_election_enable),
     .initial = "false", .scope = CONFIG_CLUSTER_WIDE,
     .help = "Lets a partition with no safe replica elect an unsafe one, and so lose acknowledged "
             "records, instead of waiting."},
    {.name = "max.message.bytes", .broker_name = "message.max.bytes", FIELD(INT, max_message_bytes),
     .initial = "1048588", .min = 0, .max = INT32_MAX,
     .help = "The largest batch that a producer may write, after compression."},
    {.name = "message.timestamp.type", .broker_name = "log.message.timestamp.type",
     FIELD(STRING, message_timestamp_type), .initial = "CreateTime", .choices = timestamp_types,
     .help = "Whether a record keeps its producer's time or takes the leader's."},
    {.name = "message.timestamp.before.max.ms",
     .broker_name = "log.message.timestamp.before.max.ms",
     FIELD(LONG, message_timestamp_before_max_ms), .initial = NEVER, .min = 0, .max = INT64_MAX,
     .help = "How far a producer's timestamp may lie behind the leader's clock."},
    {.name = "message.timestamp.after.max.ms", .broker_name = "log.message.timestamp.after.max.ms",
     FIELD(LONG, message_timestamp_after_max_ms), .initial = "3600000", .min = 0, .max = INT64_MAX,
     .help = "How far a producer's timestamp may lie ahead of the leader's clock."},
    {.name = "compression.type", FIELD(STRING, compression_type), .initial = "producer",
     .choices = compression_types,
     .help = "The codec in which batches are stored. The default keeps the producer's."},
    {.name = "cleanup.policy", .broker_name = "log.cleanup.policy", FIELD(LIST, cleanup_policy),
     .initial = "delete", .choices = cleanup_policies,
     .help = "With delete, old segments go by retention.ms and retention.bytes. With compact, "
             "only the last record of each key stays. An empty list keeps everything."},
    {.name = "retention.ms", .broker_name = "log.retention.ms",
     .aliases = {{"log.retention.minutes", MINUTE_MS}, {"log.retention.hours", HOUR_MS}},
     FIELD(LONG, retention_ms), .initial = "604800000", .min = -1, .max = INT64_MAX,
     .help = "A segment is deleted once its newest record is this old. -1 for never."},
    {.name = "retention.bytes", .broker_name = "log.retention.bytes", FIELD(LONG, retention_bytes),
     .initial = "-1", .min = -1, .max = INT64_MAX,
     .help = "A partition's oldest segment is deleted once the rest hold this much. -1 for never."},
    {.name = "file.delete.delay.ms", .broker_name = "log.segment.delete.delay.ms",
     FIELD(LONG, file_delete_delay_ms), .initial = "0", .min = 0, .max = INT64_MAX,
     .help = "How long the file of a segment that retention deleted stays on disk, unless the node "
             "restarts. Fetches in flight need no delay."},
    {.name = "delete.retention.ms", .broker_name = "log.cleaner.delete.retention.ms",
     FIELD(LONG, delete_retention_ms), .initial = "86400000", .min = 0, .max = INT64_MAX,
     .help = "How long a tombstone stays after compaction first meets it."},
    {.name = "min.compaction.lag.ms", .broker_name = "log.cleaner.min.compaction.lag.ms",
     FIELD(LONG, min_compaction_lag_ms), .initial = "0", .min = 0, .max = INT64_MAX,
     .help = "Records younger than this are not compacted."},
    {.name = "max.compaction.lag.ms", .broker_name = "log.cleaner.max.compaction.lag.ms",
     FIELD(LONG, max_compaction_lag_ms), .initial = NEVER, .min = 1, .max = INT64_MAX,
     .help = "Records older than this are compacted, whatever min.cleanable.dirty.ratio says."},
    {.name = "min.cleanable.dirty.ratio", .broker_name = "log.cleaner.min.cleanable.ratio",
     FIELD(DOUBLE, min_cleanable_dirty_ratio), .initial = "0.5", .min = 0, .max = 1,
     .help = "A log is compacted once more than this share of it has not been yet."},
    {.name = "segment.bytes", .broker_name = "log.segment.bytes", FIELD(INT, segment_bytes),
     .initial = "1073741824", .min = 1024, .max = INT32_MAX,
     .help = "The size at which a log starts a new segment."},
    {.name = "segment.ms", .broker_name = "log.roll.ms", .aliases = {{"log.roll.hours", HOUR_MS}},
     FIELD(LONG, segment_ms), .initial = "604800000", .min = 1, .max = INT64_MAX,
     .help = "The age at which a log starts a new segment."},
    {.name = "segment.index.bytes", .broker_name = "log.index.size.max.bytes",
     FIELD(INT, segment_index_bytes), .initial = "10485760", .min = 4, .max = INT32_MAX,
     .help = "The size of an index at which a log starts a new segment."},
    {.name = "index.interval.bytes", .broker_name = "log.index.interval.bytes",
     FIELD(INT, index_interval_bytes), .initial = "4096", .min = 0, .max = INT32_MAX,
     .help = "How much of the log lies between two index entries."},
    {.name = "flush.messages", .broker_name = "log.flush.interval.messages",
     FIELD(LONG, flush_messages), .initial = NEVER, .min = 1, .max = INT64_MAX,
     .help = "Syncs a log to disk after this many records. The default means never."},
    {.name = "flush.ms", .broker_name = "log.flush.interval.ms", FIELD(LONG, flush_ms),
     .initial = NEVER, .min = 0, .max = INT64_MAX,
     .help = "Syncs a log to disk once a record has waited this long. The default means never."},

    /* The last TOPIC_ONLY_COUNT have no default on the broker. */
    {.name = "leader.replication.throttled.replicas", FIELD(LIST, leader_throttled_replicas),
     .initial = "", .lists_replicas = true,
     .help = "The replicas that, as leaders, send to followers outside the ISR within their "
             "broker's leader.replication.throttled.rate."},
    {.name = "follower.replication.throttled.replicas", FIELD(LIST, follower_throttled_replicas),
     .initial = "", .lists_replicas = true,
     .help = "The replicas that, while outside the ISR, fetch within their broker's "
             "follower.replication.throttled.rate."},
};
/* clang-format on */

config_table config_topic_settings(void) {
    return (config_table){settings, TM_COUNT(settings)};
}

config_table config_topic_default_settings(void) {
    return (config_table){settings, TM_COUNT(settings) - TOPIC_ONLY_COUNT};
}
