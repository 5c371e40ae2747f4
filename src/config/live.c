#include "config/live.h"

#include "config/loader.h"

enum { VALUE_BYTES_MAX = 64, UNDOING_ELEMENTS = 10, UNDOING_HANDSHAKE_MS = 100 };

static const config_setting *find_in(config_table table, tm_str name) {
    TM_EACH (setting, table.rows, table.count) {
        if (tm_str_is(name, config_setting_broker_name(setting))) return setting;
        TM_EACH (alias, setting->aliases, CONFIG_ALIASES_MAX) {
            if (alias->name != NULL && tm_str_is(name, alias->name)) return setting;
        }
    }
    return NULL;
}

const config_setting *config_broker_setting(tm_str name) {
    const config_setting *own = find_in(config_server_settings(), name);
    return own != NULL ? own : find_in(config_topic_default_settings(), name);
}

static bool is_topic_default(const config_setting *setting) {
    return config_topic_setting(tm_str_of(setting->name)) == setting;
}

bool config_setting_is_live(const config_setting *setting) {
    return setting->scope != CONFIG_USUAL || is_topic_default(setting);
}

typedef enum { FOR_EVERY_BROKER, FOR_ONE_BROKER, ALREADY_STORED } audience;

static tm_rc apply(config_server *config, config_pair change, audience whom, tm_arena *arena,
                   tm_error *err) {
    const config_setting *setting = config_broker_setting(change.name);
    const char *given = config_quote(arena, change.name);
    tm_str prefix;
    if (setting == NULL) setting = config_overridden_setting(change.name, &prefix);
    if (setting == NULL)
        return tm_fail(err, TM_INVALID, "%s %s", given, config_explain_unused(change.name, arena));
    const char *name = config_setting_broker_name(setting);
    if (strstr(name, "store.location") != NULL) {
        return tm_fail(err, TM_UNSUPPORTED,
                       "%s changes only with a restart, but needs no change to take a new "
                       "certificate: replace the file, and the node reloads it by itself",
                       given);
    }
    if (!config_setting_is_live(setting)) {
        return tm_fail(err, TM_UNSUPPORTED,
                       "%s changes only with a restart: set it in the node's file", given);
    }
    if (!tm_str_is(change.name, name))
        return tm_fail(err, TM_UNSUPPORTED, "%s is for a node's file; set %s instead", given, name);
    if (setting->scope == CONFIG_CLUSTER_WIDE && whom == FOR_ONE_BROKER)
        return tm_fail(err, TM_UNSUPPORTED, "%s can be set for all brokers, not for one", name);
    if (setting->scope == CONFIG_ONE_BROKER && whom == FOR_EVERY_BROKER)
        return tm_fail(err, TM_UNSUPPORTED, "%s can be set for one broker, not for all", name);
    if (change.value.size > VALUE_BYTES_MAX)
        return tm_fail(err, TM_INVALID, "the value of %s is above %d bytes", name, VALUE_BYTES_MAX);
    void *values = is_topic_default(setting) ? (void *)&config->topic_defaults : config;
    if (config_setting_store(setting, change.value, 0, values)) return TM_OK;
    return tm_fail(err, TM_INVALID, "%s is %s, but must be %s", name,
                   config_quote(arena, change.value), config_setting_allowed(setting, 0, arena));
}

tm_rc config_live_check(config_pairs changes, bool for_every_broker, tm_error *err) {
    config_server config = {.topic_defaults = config_topic_initial()};
    tm_arena arena = {0};
    tm_rc rc = TM_OK;
    audience whom = for_every_broker ? FOR_EVERY_BROKER : FOR_ONE_BROKER;
    for (size_t at = 0; at < changes.count && rc == TM_OK; at++)
        rc = apply(&config, changes.items[at], whom, &arena, err);
    tm_arena_free(&arena);
    const config_topic *topic = &config.topic_defaults;
    if (rc != TM_OK || topic->min_compaction_lag_ms <= topic->max_compaction_lag_ms) return rc;
    return tm_fail(
        err, TM_INVALID,
        "log.cleaner.min.compaction.lag.ms must not exceed log.cleaner.max.compaction.lag.ms");
}

tm_rc config_live_check_undoable(const config_server *own, config_pairs changes, tm_error *err) {
    config_server after = {.max_connections = INT32_MAX,
                           .limits = {.address_connections = INT32_MAX,
                                      .request_elements = INT32_MAX,
                                      .handshake_ms = INT32_MAX}};
    config_live_apply(&after, changes);
    const struct {
        const char *name;
        int32_t value, least;
    } floors[] = {
        {"max.connections", after.max_connections, 1},
        {"max.connections.per.ip", after.limits.address_connections,
         own->limits.address_override_count > 0 ? 0 : 1},
        {"socket.request.max.elements", after.limits.request_elements, UNDOING_ELEMENTS},
        {"connections.max.handshake.ms", after.limits.handshake_ms, UNDOING_HANDSHAKE_MS},
    };
    TM_EACH (each, floors, TM_COUNT(floors)) {
        if (each->value >= each->least) continue;
        return tm_fail(err, TM_INVALID, "%s must be at least %d, or no client could change it back",
                       each->name, each->least);
    }
    return TM_OK;
}

void config_live_apply(config_server *config, config_pairs changes) {
    tm_arena arena = {0};
    tm_error ignored;
    TM_EACH (change, changes.items, changes.count)
        (void)apply(config, *change, ALREADY_STORED, &arena, &ignored);
    tm_arena_free(&arena);
}
