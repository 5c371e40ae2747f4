#include "config/groups.h"

#include "config/loader.h"

static const struct {
    const char *name, *java_class;
} assignors[CONFIG_ASSIGNOR_COUNT] = {
    {"uniform", "org.apache.kafka.coordinator.group.assignor.UniformAssignor"},
    {"range", "org.apache.kafka.coordinator.group.assignor.RangeAssignor"},
};

const char *config_assignor_name(config_assignor assignor) {
    return assignors[assignor].name;
}

bool config_assignor_parse(tm_str name, config_assignor *out) {
    for (int i = 0; i < CONFIG_ASSIGNOR_COUNT; i++) {
        if (!tm_str_is(name, assignors[i].name)) continue;
        *out = (config_assignor)i;
        return true;
    }
    return false;
}

static tm_rc load_assignors(config_loader *loader) {
    config_groups *groups = &loader->config->groups;
    tm_str list = tm_str_of(groups->assignors_text), item;
    size_t count = 0;
    while (config_next_item(&list, &item)) {
        TM_EACH (known, assignors, CONFIG_ASSIGNOR_COUNT) {
            if (tm_str_is(item, known->java_class)) item = tm_str_of(known->name);
        }
        config_assignor assignor;
        if (!config_assignor_parse(item, &assignor)) {
            return config_reject(loader, "group.consumer.assignors",
                                 "has %s, but each must be uniform or range",
                                 config_quote(loader->arena, item));
        }
        if (count++ == 0) groups->default_assignor = assignor;
        groups->assignor_enabled[assignor] = true;
    }
    if (count > 0) return TM_OK;
    return config_reject(loader, "group.consumer.assignors", "must have uniform, range or both");
}

tm_rc config_load_groups(config_loader *loader) {
    const config_groups *groups = &loader->config->groups;
    if (groups->min_session_timeout_ms > groups->max_session_timeout_ms) {
        return config_reject(
            loader, "group.min.session.timeout.ms",
            "is %d, but must not be above group.max.session.timeout.ms, which is %d",
            groups->min_session_timeout_ms, groups->max_session_timeout_ms);
    }
    if (groups->consumer_heartbeat_interval_ms >= groups->consumer_session_timeout_ms) {
        return config_reject(
            loader, "group.consumer.heartbeat.interval.ms",
            "is %d, but must be below group.consumer.session.timeout.ms, which is %d",
            groups->consumer_heartbeat_interval_ms, groups->consumer_session_timeout_ms);
    }
    return load_assignors(loader);
}
