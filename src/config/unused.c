#include "config/unused.h"

#include "base/memory.h"

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

static const char one_level[] = "each codec runs at one level";
static const char no_tiers[] = "tidemark has no tiered storage";
static const char no_quotas[] =
    "tidemark limits only the byte rates of clients and of new replicas";
static const char obsolete[] = "Kafka 4 no longer has it";
static const char tunes_kafka[] = "it tunes a part of Kafka that tidemark does not have";

/* clang-format off */
static const config_unused_family server_families[] = {
    {tunes_kafka, NAMES("log.cleaner.", "delete.records.")},
    {"tidemark has no share or Streams groups", NAMES("group.share.", "group.streams.", "share.",
        "errors.deadletterqueue.")},
    {"a group has no settings of its own to bound", NAMES("group.consumer.min.",
        "group.consumer.max.session.timeout.ms", "group.consumer.max.heartbeat.interval.ms",
        "group.consumer.max.assignment.interval.ms")},
    {"the group coordinator runs both protocols, and writes uncompressed to the whole ISR at once",
     NAMES("group.coordinator.", "group.consumer.assignor.offload.enable",
        "group.consumer.regex.refresh.interval.ms", "offsets.commit.required.acks",
        "offsets.load.buffer.size", "offsets.topic.compression.codec")},
    {"transactions time out and ids expire when due, and a write waits for the last one's markers",
     NAMES("transaction.abort.timed.out.transaction.cleanup.interval.ms",
        "transaction.remove.expired.transaction.cleanup.interval.ms", "add.partitions.to.txn.",
        "transaction.state.log.load.buffer.size")},
    {"every transactional write is verified, and none takes part in an outside two-phase commit",
     NAMES("transaction.partition.verification.enable", "transaction.two.phase.commit.enable")},
    {"tidemark needs no ZooKeeper, and nodes find each other through controller.quorum.voters",
     NAMES("zookeeper.", "broker.id.generation.enable", "reserved.broker.max.id",
        "control.plane.listener.name")},
    {"logins are by PLAIN, SCRAM or a certificate, with no Java class, Kerberos or token",
     NAMES("sasl.", "security.providers", "principal.builder.class", "delegation.token.",
        "password.encoder.", "early.start.listeners")},
    {"no listener has such a setting", NAMES("listener.name.")},
    {"ssl.enabled.protocols chooses the versions of TLS", NAMES("ssl.protocol")},
    {"TLS is done by OpenSSL, not by Java", NAMES("ssl.provider", "ssl.engine.factory.class",
        "ssl.keymanager.algorithm", "ssl.trustmanager.algorithm",
        "ssl.secure.random.implementation")},
    {"addresses are set in listeners and advertised.listeners", NAMES("port", "host.name",
        "advertised.port", "advertised.host.name")},
    {"tidemark loads no Java classes", NAMES("alter.config.policy.class.name",
        "create.topic.policy.class.name", "client.quota.callback.class", "config.providers",
        "config.providers.", "replica.selector.class", "metric.reporters", "metrics.",
        "kafka.metrics.", "auto.include.jmx.reporter", "telemetry.")},
    {one_level, NAMES("compression.")},
    {no_tiers, NAMES("remote.", "log.local.", "log.remote.", "follower.fetch.")},
    {no_quotas, NAMES("quota.producer.default", "quota.consumer.default",
        "replication.quota.", "replica.alter.log.dirs.io.max.bytes.per.second",
        "controller.quota.", "alter.log.dirs.",
        "max.connection.creation.rate")},
    {obsolete, NAMES("log.message.timestamp.difference.max.ms",
        "log.message.format.version", "log.message.downconversion.enable")},
    {"the kernel sizes socket buffers", NAMES("socket.send.buffer.bytes",
        "socket.receive.buffer.bytes", "replica.socket.receive.buffer.bytes")},
    {tunes_kafka, NAMES("background.threads", "controlled.shutdown.max.retries",
        "controlled.shutdown.retry.backoff.ms", "controller.quorum.append.linger.ms",
        "controller.quorum.auto.join.enable", "controller.quorum.election.backoff.max.ms",
        "controller.quorum.fetch.", "controller.quorum.request.timeout.ms",
        "controller.quorum.retry.backoff.ms", "controller.socket.timeout.ms", "cordoned.log.dirs",
        "fetch.purgatory.", "initial.broker.registration.timeout.ms",
        "inter.broker.protocol.version", "leader.imbalance.per.broker.percentage",
        "log.dir.failure.timeout.ms", "log.flush.offset.checkpoint.interval.ms",
        "log.flush.scheduler.interval.ms", "log.flush.start.offset.checkpoint.interval.ms",
        "log.preallocate", "log.roll.jitter.",
        "max.decompressed.message.bytes", "max.request.partition.size.limit",
        "metadata.log.max.record.bytes.between.snapshots", "metadata.log.max.snapshot.interval.ms",
        "metadata.log.segment.", "metadata.max.", "num.recovery.threads.per.data.dir",
        "num.replica.alter.log.dirs.threads", "num.replica.fetchers", "producer.purgatory.",
        "producer.id.expiration.check.interval.ms", "queued.max.requests", "replica.fetch.backoff.ms",
        "replica.fetch.min.bytes", "replica.fetch.wait.max.ms", "replica.socket.timeout.ms",
        "request.timeout.ms", "socket.connection.setup.", "socket.listen.backlog.size",
        "unstable.")},
};

static const config_unused_family topic_families[] = {
    {one_level, NAMES("compression.")},
    {no_tiers, NAMES("remote.", "local.retention.")},
    {obsolete, NAMES("message.timestamp.difference.max.ms", "message.format.version",
        "message.downconversion.enable")},
    {tunes_kafka, NAMES("preallocate", "segment.jitter.ms",
        "max.decompressed.message.bytes", "errors.deadletterqueue.")},
};
/* clang-format on */

config_unused_table config_unused_server_names(void) {
    return (config_unused_table){server_families, TM_COUNT(server_families)};
}

config_unused_table config_unused_topic_names(void) {
    return (config_unused_table){topic_families, TM_COUNT(topic_families)};
}

bool config_unused_is_prefix(const char *pattern) {
    return pattern[strlen(pattern) - 1] == '.';
}

static const char *find_reason(config_unused_table table, tm_str name) {
    TM_EACH (row, table.rows, table.count) {
        for (const char *const *pattern = row->names; *pattern != NULL; pattern++) {
            if (config_unused_is_prefix(*pattern) ? config_starts_with(name, *pattern)
                                                  : tm_str_is(name, *pattern))
                return row->reason;
        }
    }
    return NULL;
}

const char *config_unused_by_server(tm_str name) {
    return find_reason(config_unused_server_names(), name);
}

const char *config_unused_by_topic(tm_str name) {
    return find_reason(config_unused_topic_names(), name);
}

void config_unused_offer_server_names(config_nearest *nearest) {
    TM_EACH (row, server_families, TM_COUNT(server_families)) {
        for (const char *const *pattern = row->names; *pattern != NULL; pattern++) {
            if (!config_unused_is_prefix(*pattern)) config_nearest_offer(nearest, *pattern);
        }
    }
}
