#include "config/server.h"

#include <uv.h>

#include "config/loader.h"
#include "config/text.h"

enum { NETWORK_THREADS_DEFAULT_MAX = 8 };

static tm_rc check_ids_agree(config_loader *loader) {
    const config_property *old =
        config_properties_find(loader->properties.items, loader->properties.count, "broker.id");
    int64_t id = 0;
    if (old == NULL || !config_parse_integer(old->value, 0, INT32_MAX, &id) ||
        id == loader->config->node_id)
        return TM_OK;
    return config_reject(loader, "broker.id", "is %s, but must equal node.id, which is %d",
                         old->value.data, loader->config->node_id);
}

static tm_rc check_heartbeats(config_loader *loader) {
    const config_server *config = loader->config;
    if (!config->is_broker ||
        config->broker_heartbeat_interval_ms < config->broker_session_timeout_ms)
        return TM_OK;
    if (config_given(loader, "broker.heartbeat.interval.ms") == NULL) {
        return config_reject(loader, "broker.session.timeout.ms",
                             "is %d, but must be above broker.heartbeat.interval.ms, which is %d",
                             config->broker_session_timeout_ms,
                             config->broker_heartbeat_interval_ms);
    }
    return config_reject(loader, "broker.heartbeat.interval.ms",
                         "is %d, but must be below broker.session.timeout.ms, which is %d",
                         config->broker_heartbeat_interval_ms, config->broker_session_timeout_ms);
}

static tm_rc check_compaction_lags(config_loader *loader) {
    const config_topic *topic = &loader->config->topic_defaults;
    if (topic->min_compaction_lag_ms <= topic->max_compaction_lag_ms) return TM_OK;
    return config_reject(loader, "log.cleaner.min.compaction.lag.ms",
                         "must not exceed log.cleaner.max.compaction.lag.ms");
}

static void warn_of_too_few_replicas(config_loader *loader, const char *name, int32_t needed) {
    int32_t replicas = loader->config->default_replication_factor;
    if (replicas == 0 || needed <= replicas) return;
    config_warn(
        loader, name,
        "is above default.replication.factor, so topics with both defaults refuse acks=all");
}

static tm_rc load(config_loader *loader, const char *path, char *const *environment,
                  const char *const *overrides, size_t override_count) {
    config_server *config = loader->config;
    if (path != NULL)
        TM_TRY(config_properties_read(path, loader->arena, &loader->properties, loader->err));
    if (path != NULL && loader->properties.count == 0) {
        const char *file = config_quote(loader->arena, tm_str_of(path));
        TM_VEC_PUSH(&loader->warnings,
                    tm_arena_format(loader->arena, "%s has no settings", file).data);
    }
    TM_TRY(config_load_environment(loader, environment));
    for (size_t i = 0; i < override_count; i++) {
        TM_TRY(config_properties_add_override(overrides[i], loader->arena, &loader->properties,
                                              loader->err));
    }
    config_table_store_initial(config_server_settings(), config);
    config->topic_defaults = config_topic_initial();
    config->num_network_threads =
        (int32_t)tm_min(tm_max(uv_available_parallelism() / 2, 1), NETWORK_THREADS_DEFAULT_MAX);

    TM_TRY(config_load_values(loader));
    TM_TRY(check_ids_agree(loader));
    TM_TRY(config_load_voters_and_roles(loader));
    TM_TRY(config_load_listeners(loader));
    TM_TRY(config_load_sasl(loader));
    TM_TRY(config_place_own_voter(loader));
    TM_TRY(config_load_directories(loader));
    TM_TRY(config_load_acls(loader));
    TM_TRY(config_load_limits(loader));
    TM_TRY(config_load_groups(loader));
    TM_TRY(config_load_http(loader, path != NULL));
    TM_TRY(config_account_for_security(loader));
    TM_TRY(check_compaction_lags(loader));
    const config_topic *topic = &config->topic_defaults;
    warn_of_too_few_replicas(loader, "min.insync.replicas", topic->min_insync_replicas);
    warn_of_too_few_replicas(loader, "quorum.required.acks", topic->quorum_required_acks);
    return check_heartbeats(loader);
}

tm_rc config_server_load(const char *path, const char *const *overrides, size_t override_count,
                         config_server **out, tm_error *err) {
    return config_server_load_with_environment(path, NULL, overrides, override_count, out, err);
}

tm_rc config_server_load_with_environment(const char *path, char *const *environment,
                                          const char *const *overrides, size_t override_count,
                                          config_server **out, tm_error *err) {
    config_server *config = TM_NEW(config_server);
    config_loader loader = {.config = config, .arena = &config->arena, .err = err};
    tm_rc rc = load(&loader, path, environment, overrides, override_count);
    config->property_count = loader.properties.count;
    config->properties = tm_arena_copy(loader.arena, loader.properties.items,
                                       config->property_count * sizeof(config_property));
    config->warning_count = loader.warnings.count;
    config->warnings = tm_arena_copy(loader.arena, loader.warnings.items,
                                     config->warning_count * sizeof(const char *));
    TM_VEC_FREE(&loader.properties);
    TM_VEC_FREE(&loader.warnings);
    if (rc == TM_OK) {
        *out = config;
    } else {
        config_server_free(config);
    }
    return rc;
}

void config_server_free(config_server *config) {
    if (config == NULL) return;
    tm_arena_free(&config->arena);
    free(config);
}
