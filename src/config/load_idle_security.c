/* Finds the settings of TLS and SASL that nothing uses, since their writer thinks that they guard
 * something. */
#include "config/live.h"
#include "config/loader.h"

/* The security that a prefix such as "listener.name.outer." stands for, or NULL. */
static const config_security *find_by_prefix(config_loader *loader, tm_str prefix) {
    const config_server *config = loader->config;
    if (tm_str_is(prefix, "http.")) return &config->http.security;
    const config_security *all[CONFIG_LISTENERS_MAX + 2] = {config->to_brokers,
                                                            config->to_controllers};
    size_t count = 2;
    TM_EACH (listener, config->listeners, config->listener_count)
        all[count++] = &listener->security;
    TM_EACH (security, all, count) {
        if (config_is_word(prefix, config_listener_prefix(loader->arena, (*security)->name)))
            return *security;
    }
    return NULL;
}

static bool any_listener(const config_server *config, bool (*uses)(const config_security *)) {
    TM_EACH (listener, config->listeners, config->listener_count) {
        if (uses(&listener->security)) return true;
    }
    return uses(config->to_brokers) || uses(config->to_controllers) || uses(&config->http.security);
}

static bool any_heeds_client_auth(const config_server *config) {
    TM_EACH (listener, config->listeners, config->listener_count) {
        if (listener->security.protocol == CONFIG_SSL) return true;
    }
    return false;
}

/* `owner` is NULL for a setting of the whole node. */
static tm_rc account_for_tls(config_loader *loader, const config_property *property,
                             const config_setting *setting, const config_security *owner) {
    const config_server *config = loader->config;
    const char *name = property->name.data;
    bool demands = strcmp(setting->name, "ssl.client.auth") == 0 && property->value.size > 0 &&
                   !config_is_word(property->value, "none");
    if (owner != NULL ? config_uses_tls(owner) : any_listener(config, config_uses_tls)) {
        if (demands && owner == NULL && !any_heeds_client_auth(config))
            config_warn(loader, name, "has no effect: only SSL listeners heed it without a prefix");
        return TM_OK;
    }
    const char *why = owner != NULL ? "that listener does not use TLS" : "no listener uses TLS";
    if (!demands) {
        config_warn(loader, name, "has no effect: %s", why);
        return TM_OK;
    }
    config_reject(loader, name, "asks for client certificates, but %s", why);
    return tm_hint(loader->err, "Give the listener the protocol SSL, or remove this setting.");
}

static bool serves_http_logins(const config_server *config, const config_setting *setting) {
    return config->http.host != NULL && config->http.needs_login &&
           (setting->offset == offsetof(config_server, security.sasl.jaas) ||
            setting->offset == offsetof(config_server, security.sasl.failure_delay_ms));
}

static void account_for_sasl(config_loader *loader, const char *name, const config_setting *setting,
                             const config_security *owner) {
    const config_server *config = loader->config;
    if (owner != NULL) {
        if (!config_uses_sasl(owner))
            config_warn(loader, name, "has no effect: that listener does not use SASL");
    } else if (!any_listener(config, config_uses_sasl) && !serves_http_logins(config, setting)) {
        config_warn(loader, name, "has no effect: no listener uses SASL");
    }
}

/* The "listener.name.NAME." with which `name` begins. */
static tm_str listener_prefix_of(tm_str name) {
    tm_str rest = name, word;
    for (int words = 0; words < 3; words++) (void)config_split(rest, '.', &word, &rest);
    return (tm_str){name.data, name.size - rest.size};
}

/* A row with a broker_name is a topic's, and its offset lies in another struct. */
static bool is_of_sasl(const config_setting *setting) {
    size_t first = offsetof(config_server, security.sasl);
    return setting->broker_name == NULL && setting->offset >= first &&
           setting->offset < first + sizeof(config_sasl);
}

static tm_rc account_for(config_loader *loader, const config_property *property) {
    const char *name = property->name.data;
    tm_str prefix = {0};
    const config_setting *setting = config_overridden_setting(property->name, &prefix);
    if (config_is_for_one_mechanism(property->name)) prefix = listener_prefix_of(property->name);
    const config_security *owner = prefix.data != NULL ? find_by_prefix(loader, prefix) : NULL;
    if (prefix.data != NULL && owner == NULL) {
        config_warn(loader, name, "has no effect: this node has no such listener");
        return TM_OK;
    }
    if (setting == NULL) setting = config_broker_setting(property->name);
    if (setting == NULL) return TM_OK;
    if (config_starts_with(tm_str_of(setting->name), "ssl."))
        return account_for_tls(loader, property, setting, owner);
    if (is_of_sasl(setting)) account_for_sasl(loader, name, setting, owner);
    return TM_OK;
}

tm_rc config_account_for_security(config_loader *loader) {
    TM_EACH (property, loader->properties.items, loader->properties.count) {
        if (config_given(loader, property->name.data) == property)
            TM_TRY(account_for(loader, property));
    }
    return TM_OK;
}
