/* The settings of a node, apart from the defaults that it gives to topics. */
#include "base/logger.h"
#include "config/server.h"

#define FIELD(kind, field) .type = CONFIG_##kind, .offset = offsetof(config_server, field)

enum { THREADS_MAX = 256, DAY_SECONDS = 24 * 60 * 60, HOUR_MS = 60 * 60 * 1000 };

static const char *const log_levels[] = {
    [TM_LEVEL_DEBUG] = "debug", [TM_LEVEL_INFO] = "info", [TM_LEVEL_WARN] = "warn",
    [TM_LEVEL_ERROR] = "error", [TM_LEVEL_OFF] = "off",   NULL};

/* clang-format off */
static const config_setting settings[] = {
    /* Who this node is, and how to reach it. */
    {.name = "node.id", .aliases = {{"broker.id"}}, FIELD(INT, node_id),
     .initial = "1", .min = 0, .max = INT32_MAX,
     .help = "This node's number, unique in the cluster. Needed when there are several voters."},
    {.name = "process.roles", FIELD(LIST, text.process_roles),
     .unset = "both for a voter, else broker",
     .help = "broker holds partitions and serves clients; controller votes on the metadata."},
    {.name = "listeners", FIELD(LIST, text.listeners), .initial = "PLAINTEXT://127.0.0.1:9092",
     .help = "Where to listen, each as NAME://HOST:PORT. No host means every interface, an IPv6 "
             "address goes in brackets, and port 0 takes any free port."},
    {.name = "advertised.listeners", FIELD(LIST, text.advertised_listeners),
     .unset = "as in listeners; the machine's name for every interface",
     .help = "The address that clients and other brokers are given for each listener."},
    {.name = "controller.listener.names", FIELD(LIST, text.controller_listener_names),
     .initial = "CONTROLLER",
     .help = "The listeners that serve the metadata quorum and not clients."},
    {.name = "controller.quorum.voters", FIELD(LIST, text.controller_quorum_voters),
     .unset = "this node alone",
     .help = "Every controller, each as ID@HOST:PORT. The same on all nodes."},
    {.name = "controller.quorum.bootstrap.servers",
     FIELD(LIST, text.controller_quorum_bootstrap_servers), .unset = "none",
     .help = "May stand in for controller.quorum.voters when its one HOST:PORT is this node."},
    {.name = "inter.broker.listener.name", FIELD(STRING, text.inter_broker_listener_name),
     .unset = "PLAINTEXT, or else the first listener for clients",
     .help = "The listener on which followers fetch from leaders."},
    {.name = "listener.security.protocol.map", FIELD(LIST, text.listener_security_protocol_map),
     .unset = "PLAINTEXT for PLAINTEXT and for controller listeners",
     .help = "Each listener's protocol, as NAME:PROTOCOL. Listeners in use must be PLAINTEXT."},
    {.name = "broker.rack", FIELD(STRING, broker_rack), .unset = "none",
     .help = "This broker's rack or zone. A partition's replicas are spread over racks."},

    /* Storage. */
    {.name = "log.dirs", .aliases = {{"log.dir"}}, FIELD(LIST, text.log_dirs),
     .initial = "./tidemark-data",
     .help = "The directories that hold partitions. They are created when missing."},
    {.name = "metadata.log.dir", FIELD(STRING, metadata_log_dir), .unset = "the first of log.dirs",
     .help = "The directory that holds the metadata log."},
    {.name = "log.flush.before.ack", FIELD(BOOLEAN, log_flush_before_ack), .initial = "false",
     .help = "Counts a replica towards an acknowledgement only once it has synced the record to "
             "disk."},
    {.name = "log.disk.reserve.bytes", FIELD(LONG, log_disk_reserve_bytes),
     .initial = "16777216", .min = 0, .max = INT64_MAX,
     .help = "Disk space kept back for metadata. Records are refused before it is touched."},
    {.name = "producer.id.expiration.ms", FIELD(INT, producer_id_expiration_ms),
     .initial = "86400000", .min = 1, .max = INT32_MAX,
     .help = "How long a partition remembers an idempotent producer that has stopped writing."},
    {.name = "log.retention.check.interval.ms", FIELD(LONG, log_retention_check_interval_ms),
     .initial = "5000", .min = 1, .max = INT64_MAX,
     .help = "How often logs are checked for segments to delete."},
    {.name = "log.cleaner.enable", FIELD(BOOLEAN, log_cleaner_enable), .initial = "true",
     .help = "Whether this node compacts its logs. Without it, compacted topics only grow."},
    {.name = "log.cleaner.backoff.ms", FIELD(LONG, log_cleaner_backoff_ms),
     .initial = "15000", .min = 0, .max = INT64_MAX,
     .help = "The pause between two searches for logs to compact."},
    {.name = "log.cleaner.dedupe.buffer.size", FIELD(LONG, log_cleaner_dedupe_buffer_size),
     .initial = "33554432", .min = 65536, .max = INT64_MAX,
     .help = "The most memory that compaction uses for keys. What does not fit is sorted on disk."},

    /* Threads and limits. */
    {.name = "num.network.threads", FIELD(INT, num_network_threads),
     .unset = "half the cores, from 1 to 8", .min = 1, .max = THREADS_MAX,
     .help = "Event loops that serve clients and replication."},
    {.name = "num.io.threads", FIELD(INT, num_io_threads),
     .initial = "4", .min = 1, .max = THREADS_MAX,
     .help = "Workers for what may block: syncing, recovery and deletion."},
    {.name = "socket.request.max.bytes", FIELD(INT, socket_request_max_bytes),
     .initial = "104857600", .min = 1, .max = INT32_MAX,
     .help = "The largest request. A longer one closes its connection."},
    {.name = "max.connections", FIELD(INT, max_connections),
     .initial = "10000", .min = 0, .max = INT32_MAX,
     .help = "The most connections that clients may hold at once."},
    {.name = "connections.max.idle.ms", FIELD(LONG, connections_max_idle_ms),
     .initial = "600000", .min = -1, .max = INT64_MAX,
     .help = "Closes a client's connection after this long without a request. -1 never does."},
    {.name = "fetch.max.bytes", FIELD(INT, fetch_max_bytes),
     .initial = "57671680", .min = 1024, .max = INT32_MAX,
     .help = "The most record bytes in one answer to a consumer, unless its first batch is larger."},
    {.name = "max.incremental.fetch.session.cache.slots",
     FIELD(INT, max_incremental_fetch_session_cache_slots),
     .initial = "1000", .min = 0, .max = INT32_MAX,
     .help = "The most fetch sessions. Consumers without one send full requests."},

    /* Topics. */
    {.name = "num.partitions", FIELD(INT, num_partitions),
     .initial = "1", .min = 1, .max = INT32_MAX,
     .help = "Partitions of a topic that is created without a number."},
    {.name = "default.replication.factor", FIELD(INT, default_replication_factor),
     .unset = "3, or the size of a smaller cluster", .min = 1, .max = CONFIG_REPLICAS_MAX,
     .help = "Replicas of a topic that is created without a number."},
    {.name = "auto.create.topics.enable", FIELD(BOOLEAN, auto_create_topics_enable),
     .initial = "true", .help = "Creates a topic when a client first uses it."},
    {.name = "delete.topic.enable", FIELD(BOOLEAN, delete_topic_enable),
     .initial = "true", .help = "Allows topics to be deleted."},

    /* Replication. */
    {.name = "replica.lag.time.max.ms", FIELD(LONG, replica_lag_time_max_ms),
     .initial = "10000", .min = 1, .max = INT32_MAX,
     .help = "A follower that has not caught up for this long leaves the ISR."},
    {.name = "replica.fetch.max.bytes", FIELD(INT, replica_fetch_max_bytes),
     .initial = "1048576", .min = 1, .max = INT32_MAX,
     .help = "The most that a follower takes of one partition in one fetch, unless a batch is "
             "larger."},
    {.name = "replica.fetch.response.max.bytes", FIELD(INT, replica_fetch_response_max_bytes),
     .initial = "10485760", .min = 1, .max = INT32_MAX,
     .help = "The most that a follower takes in one fetch, unless a batch is larger."},
    {.name = "replica.high.watermark.checkpoint.interval.ms",
     FIELD(LONG, replica_high_watermark_checkpoint_interval_ms),
     .initial = "5000", .min = 1, .max = INT32_MAX,
     .help = "How often high watermarks are saved to disk."},

    /* Failure detection and leadership. */
    {.name = "broker.session.timeout.ms", FIELD(INT, broker_session_timeout_ms),
     .initial = "700", .min = 10, .max = HOUR_MS,
     .help = "A broker that is silent for this long loses its partitions and leaves every ISR."},
    {.name = "broker.heartbeat.interval.ms", FIELD(INT, broker_heartbeat_interval_ms),
     .initial = "100", .min = 1, .max = HOUR_MS,
     .help = "How often a broker tells the controller that it is alive."},
    {.name = "controller.quorum.election.timeout.ms",
     FIELD(INT, controller_quorum_election_timeout_ms),
     .initial = "400", .min = 10, .max = HOUR_MS,
     .help = "A voter that hears no controller for this long calls an election."},
    {.name = "metadata.log.max.entries.between.snapshots",
     FIELD(INT, metadata_log_max_entries_between_snapshots),
     .initial = "1024", .min = 1, .max = INT32_MAX,
     .help = "How many entries the metadata log takes before it is folded into a snapshot."},
    {.name = "auto.leader.rebalance.enable", FIELD(BOOLEAN, auto_leader_rebalance_enable),
     .initial = "true", .help = "Hands leadership back to a partition's first replica when it can."},
    {.name = "leader.imbalance.check.interval.seconds",
     FIELD(LONG, leader_imbalance_check_interval_seconds),
     .initial = "5", .min = 1, .max = DAY_SECONDS,
     .help = "How often the controller looks for leadership to hand back."},
    {.name = "controlled.shutdown.enable", FIELD(BOOLEAN, controlled_shutdown_enable),
     .initial = "true", .help = "Hands leadership over before the node stops."},

    {.name = "logger.level", FIELD(STRING, logger_level), .initial = "info", .choices = log_levels,
     .help = "The least important events that the node writes to standard error."},
};
/* clang-format on */

config_table config_server_settings(void) {
    return (config_table){settings, TM_COUNT(settings)};
}
