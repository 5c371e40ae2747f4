/* Each listener's protocol, and the security settings that apply to it. */
#include <ctype.h>

#include "config/loader.h"

static const char map_name[] = "listener.security.protocol.map";

/* Leaves *protocol alone unless the map names the listener. */
static tm_rc look_up(config_loader *loader, const char *listener, config_protocol *protocol,
                     bool *found) {
    *found = false;
    tm_str list = tm_str_of(loader->config->text.listener_security_protocol_map);
    for (tm_str item; config_next_item(&list, &item);) {
        tm_str name;
        tm_str value;
        config_protocol mapped;
        if (!config_split(item, ':', &name, &value) ||
            !config_protocol_parse(config_trim(value), &mapped)) {
            return config_reject(loader, map_name,
                                 "has %s, but each must be NAME:PROTOCOL, with PLAINTEXT, SSL, "
                                 "SASL_PLAINTEXT or SASL_SSL",
                                 config_quote(loader->arena, item));
        }
        if (!config_is_word(config_trim(name), listener)) continue;
        if (*found) return config_reject(loader, map_name, "has the name %s twice", listener);
        *found = true;
        *protocol = mapped;
    }
    return TM_OK;
}

const char *config_listener_prefix(tm_arena *arena, const char *listener) {
    char *prefix = (char *)tm_arena_format(arena, "listener.name.%s.", listener).data;
    for (char *letter = prefix; *letter != '\0'; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    return prefix;
}

const config_property *config_given_with(const config_loader *loader, const char *prefix,
                                         const char *name) {
    const char *whole = tm_arena_format(loader->arena, "%s%s", prefix, name).data;
    /* Kafka wants a listener's name in lower case here, and silently ignores any other. */
    for (size_t i = loader->properties.count; i > 0; i--) {
        const config_property *property = &loader->properties.items[i - 1];
        if (config_is_word(property->name, whole)) return property;
    }
    return NULL;
}

tm_rc config_override_security(config_loader *loader, const char *prefix, config_security *out) {
    config_table table = config_server_settings();
    TM_EACH (setting, table.rows, table.count) {
        if (!config_setting_is_for_listeners(setting)) continue;
        const config_property *given = config_given_with(loader, prefix, setting->name);
        if (given == NULL) continue;
        config_setting own = *setting;
        own.offset -= offsetof(config_server, security);
        TM_TRY(config_store_given(loader, &own, given, 0, out));
    }
    return TM_OK;
}

/* `setting` is the one that names the listener. */
static tm_rc resolve(config_loader *loader, const char *setting, const char *listener,
                     bool plain_by_default, config_security *out) {
    *out = loader->config->security;
    out->name = listener;
    bool known = false;
    TM_TRY(look_up(loader, listener, &out->protocol, &known));
    if (!known && !config_protocol_parse(tm_str_of(listener), &out->protocol) &&
        !plain_by_default) {
        config_reject(loader, setting, "has %s, whose protocol is not known", listener);
        return tm_hint(loader->err, "Add %s:PLAINTEXT, or another protocol, to %s.", listener,
                       map_name);
    }
    /* As in Kafka, only a listener's own setting asks those who log in for a certificate too. */
    if (out->protocol == CONFIG_SASL_SSL) out->tls.client_auth = CONFIG_CLIENT_AUTH_NONE;
    return config_override_security(loader, config_listener_prefix(loader->arena, listener), out);
}

tm_rc config_load_protocols(config_loader *loader) {
    TM_EACH (listener, loader->listeners, loader->config->listener_count) {
        TM_TRY(resolve(loader, "listeners", listener->name, listener->is_controller,
                       &listener->security));
        TM_TRY(config_check_tls(loader, config_listener_prefix(loader->arena, listener->name), true,
                                &listener->security));
    }
    return TM_OK;
}

/* A node dials a kind of listener that it need not have itself. */
static tm_rc choose_target(config_loader *loader, const char *setting, tm_str name,
                           const config_security **out) {
    TM_EACH (listener, loader->listeners, loader->config->listener_count) {
        if (!config_is_word(name, listener->name)) continue;
        *out = &listener->security;
        return TM_OK;
    }
    config_security *security = TM_ARENA_NEW(loader->arena, config_security, 1);
    *out = security;
    TM_TRY(resolve(loader, setting, config_upper_case(loader->arena, name), true, security));
    return config_check_tls(loader, config_listener_prefix(loader->arena, security->name), false,
                            security);
}

tm_rc config_load_targets(config_loader *loader) {
    config_server *config = loader->config;
    tm_str list = tm_str_of(config->text.controller_listener_names);
    tm_str first;
    if (!config_next_item(&list, &first)) first = tm_str_of("CONTROLLER");
    if (config->controller_listener != NULL) first = tm_str_of(config->controller_listener->name);
    TM_TRY(choose_target(loader, "controller.listener.names", first, &config->to_controllers));
    const char *inter_broker = config->text.inter_broker_listener_name;
    const char *protocol = config->text.inter_broker_protocol;
    if (inter_broker == NULL) inter_broker = protocol != NULL ? protocol : "PLAINTEXT";
    TM_TRY(choose_target(loader, "inter.broker.listener.name", tm_str_of(inter_broker),
                         &config->to_brokers));
    const char *actual = config_protocol_names[config->to_brokers->protocol];
    if (protocol == NULL || config_is_word(tm_str_of(protocol), actual)) return TM_OK;
    config_reject(loader, "security.inter.broker.protocol",
                  "is %s, but the listener between brokers, %s, has the protocol %s",
                  config_quote(loader->arena, tm_str_of(protocol)), config->to_brokers->name,
                  actual);
    return tm_hint(loader->err,
                   "Name a listener with that protocol in inter.broker.listener.name.");
}
