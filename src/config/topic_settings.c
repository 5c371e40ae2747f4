/* The settings that a topic may override, each with the broker's name for its default. */
#include "config/topic.h"

#define FIELD(kind, field) .type = CONFIG_##kind, .offset = offsetof(config_topic, field)
#define NEVER "9223372036854775807"

enum { HOUR_MS = 60 * 60 * 1000 };

static const char *const timestamp_types[] = {
    [CONFIG_CREATE_TIME] = "CreateTime", [CONFIG_LOG_APPEND_TIME] = "LogAppendTime", NULL};

/* clang-format off */
static const config_setting settings[] = {
    {.name = "min.insync.replicas", FIELD(INT, min_insync_replicas),
     .initial = "1", .min = 1, .max = INT32_MAX,
     .help = "The fewest in-sync replicas with which a write that needs more than the leader is "
             "accepted."},
    {.name = "quorum.required.acks", FIELD(INT, quorum_required_acks),
     .initial = "0", .min = 2, .max = CONFIG_REPLICAS_MAX, .zero_is_off = true,
     .help = "Answers acks=all once this many replicas, and at least min.insync.replicas, hold the "
             "record. At most the replication factor. 0 waits for the whole ISR."},
    {.name = "unclean.leader.election.enable", FIELD(BOOLEAN, unclean_leader_election_enable),
     .initial = "false",
     .help = "Lets a partition with no safe replica elect an unsafe one, and so lose acknowledged "
             "records, instead of waiting."},
    {.name = "max.message.bytes", .broker_name = "message.max.bytes", FIELD(INT, max_message_bytes),
     .initial = "1048588", .min = 0, .max = INT32_MAX,
     .help = "The largest batch that a producer may write, after compression."},
    {.name = "message.timestamp.type", .broker_name = "log.message.timestamp.type",
     FIELD(STRING, message_timestamp_type), .initial = "CreateTime", .choices = timestamp_types,
     .help = "Whether a record keeps its producer's time or takes the leader's."},
    {.name = "segment.bytes", .broker_name = "log.segment.bytes", FIELD(INT, segment_bytes),
     .initial = "1073741824", .min = 1024, .max = INT32_MAX,
     .help = "The size at which a log starts a new segment."},
    {.name = "segment.ms", .broker_name = "log.roll.ms", .alias = {"log.roll.hours", HOUR_MS},
     FIELD(LONG, segment_ms), .initial = "604800000", .min = 1, .max = INT64_MAX,
     .help = "The age at which a log starts a new segment."},
    {.name = "index.interval.bytes", .broker_name = "log.index.interval.bytes",
     FIELD(INT, index_interval_bytes), .initial = "4096", .min = 0, .max = INT32_MAX,
     .help = "How much of the log lies between two index entries."},
    {.name = "flush.messages", .broker_name = "log.flush.interval.messages",
     FIELD(LONG, flush_messages), .initial = NEVER, .min = 1, .max = INT64_MAX,
     .help = "Syncs a log to disk after this many records. The default means never."},
    {.name = "flush.ms", .broker_name = "log.flush.interval.ms", FIELD(LONG, flush_ms),
     .initial = NEVER, .min = 0, .max = INT64_MAX,
     .help = "Syncs a log to disk once a record has waited this long. The default means never."},
};
/* clang-format on */

config_table config_topic_settings(void) {
    return (config_table){settings, TM_COUNT(settings)};
}
