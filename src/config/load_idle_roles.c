/* Finds the settings that only a role which this node lacks would read. */
#include "config/loader.h"

static void warn_of_controller_settings(config_loader *loader) {
    static const char *const names[] = {"auto.leader.rebalance.enable",
                                        "controller.quorum.election.timeout.ms",
                                        "delete.topic.enable",
                                        "leader.imbalance.check.interval.seconds",
                                        "max.partitions",
                                        "metadata.log.dir",
                                        "metadata.log.max.entries.between.snapshots",
                                        "protocol.version.max"};
    TM_EACH (name, names, TM_COUNT(names)) {
        if (config_given(loader, *name) != NULL)
            config_warn(loader, *name, "has no effect on this node: set it on the controllers");
    }
}

/* The defaults of topics are not among them: a controller reports those in answer to CreateTopics.
 */
static bool is_for_brokers_alone(const config_setting *setting) {
    /* clang-format off */
    static const char *const beginnings[] = {
        "auto.create.topics.enable", "broker.rack", "catch.up.", "connections.max.handshake.ms",
        "connections.max.idle.ms", "connections.max.receive.ms", "controlled.shutdown.", "fetch.",
        "follower.", "group.", "leader.replication.", "log.cleaner.", "log.flush.before.ack",
        "log.retention.check.", "max.connections", "max.decompressed.", "max.incremental.",
        "max.producers.", "num.network.threads", "offset.", "offsets.", "producer.", "queued.",
        "quota.", "replica.", "socket.request.", "transaction.", "transactional."};
    /* clang-format on */
    TM_EACH (beginning, beginnings, TM_COUNT(beginnings)) {
        if (config_starts_with(tm_str_of(setting->name), *beginning)) return true;
    }
    return false;
}

/* In one line, since Kafka's sample file for a controller has several. */
static void warn_of_broker_settings(config_loader *loader) {
    config_table table = config_server_settings();
    tm_buf names = {0};
    TM_EACH (setting, table.rows, table.count) {
        if (is_for_brokers_alone(setting) && config_given(loader, setting->name) != NULL)
            tm_buf_format(&names, "%s%s", names.size > 0 ? ", " : "", setting->name);
    }
    if (names.size > 0) {
        tm_str warning = tm_arena_format(
            loader->arena,
            "this node is only a controller, and ignores what brokers alone read: %s",
            (const char *)names.data);
        TM_VEC_PUSH(&loader->warnings, warning.data);
    }
    tm_buf_free(&names);
}

void config_warn_of_other_roles(config_loader *loader) {
    if (!loader->config->is_controller) warn_of_controller_settings(loader);
    if (!loader->config->is_broker) warn_of_broker_settings(loader);
}
