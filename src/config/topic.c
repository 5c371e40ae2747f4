#include "config/topic.h"

#include "base/memory.h"
#include "config/unused.h"

const config_setting *config_topic_setting(tm_str name) {
    config_table table = config_topic_settings();
    TM_EACH (setting, table.rows, table.count) {
        if (tm_str_is(name, setting->name)) return setting;
    }
    return NULL;
}

config_topic config_topic_initial(void) {
    config_topic topic = {0};
    config_table_store_initial(config_topic_settings(), &topic);
    return topic;
}

static tm_rc refuse_name(tm_str name, tm_arena *arena, tm_error *err) {
    const char *quoted = config_quote(arena, name);
    const char *reason = config_unused_by_topic(name);
    if (reason != NULL)
        return tm_fail(err, TM_INVALID, "topic setting %s is not supported: %s", quoted, reason);

    config_table table = config_topic_settings();
    config_nearest nearest = {.typed = name};
    TM_EACH (setting, table.rows, table.count) {
        if (tm_str_is(name, config_setting_broker_name(setting))) {
            return tm_fail(err, TM_INVALID, "%s is a broker's setting; a topic's is %s", quoted,
                           setting->name);
        }
        config_nearest_offer(&nearest, setting->name);
    }
    if (nearest.best == NULL) return tm_fail(err, TM_INVALID, "unknown topic setting %s", quoted);
    return tm_fail(err, TM_INVALID, "unknown topic setting %s; did you mean %s?", quoted,
                   nearest.best);
}

static tm_rc apply(config_topic *topic, config_pair override, tm_arena *arena, tm_error *err) {
    const config_setting *setting = config_topic_setting(override.name);
    if (setting == NULL) return refuse_name(override.name, arena, err);
    if (config_setting_store(setting, override.value, 0, topic)) return TM_OK;
    return tm_fail(err, TM_INVALID, "%s is %s, but must be %s", setting->name,
                   override.value.data == NULL ? "null" : config_quote(arena, override.value),
                   config_setting_allowed(setting, 0, arena));
}

tm_rc config_topic_check(const config_pair *overrides, size_t count, int32_t replication_factor,
                         tm_error *err) {
    if (count > CONFIG_TOPIC_OVERRIDES_MAX) {
        return tm_fail(err, TM_INVALID, "a topic takes at most %d settings, not %zu",
                       CONFIG_TOPIC_OVERRIDES_MAX, count);
    }
    config_topic topic = {.max_compaction_lag_ms = INT64_MAX};
    tm_arena arena = {0};
    tm_rc rc = TM_OK;
    for (size_t i = 0; i < count && rc == TM_OK; i++) rc = apply(&topic, overrides[i], &arena, err);
    tm_arena_free(&arena);
    if (rc == TM_OK && topic.min_compaction_lag_ms > topic.max_compaction_lag_ms)
        return tm_fail(err, TM_INVALID,
                       "min.compaction.lag.ms must not exceed max.compaction.lag.ms");
    if (rc == TM_OK && topic.quorum_required_acks > tm_max(replication_factor, 0)) {
        return tm_fail(err, TM_INVALID,
                       "quorum.required.acks is %d, but must not exceed the replication factor, %d",
                       topic.quorum_required_acks, replication_factor);
    }
    return rc;
}

config_topic config_topic_resolve(const config_topic *defaults, const config_pair *overrides,
                                  size_t count) {
    config_topic topic = *defaults;
    for (size_t i = 0; i < count; i++) {
        const config_setting *setting = config_topic_setting(overrides[i].name);
        if (setting != NULL) (void)config_setting_store(setting, overrides[i].value, 0, &topic);
    }
    return topic;
}
