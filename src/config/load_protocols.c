/* Refuses to run in the clear a listener that was meant to be protected. */
#include "config/loader.h"

static const char map_name[] = "listener.security.protocol.map";

static const char *as_protocol(tm_str text) {
    static const char *const protocols[] = {"PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"};
    TM_EACH (protocol, protocols, TM_COUNT(protocols)) {
        if (config_is_word(text, *protocol)) return *protocol;
    }
    return NULL;
}

/* Sets *protocol to what the map says of the listener, or NULL. */
static tm_rc look_up(config_loader *loader, const char *listener, const char **protocol) {
    *protocol = NULL;
    tm_str list = tm_str_of(loader->config->text.listener_security_protocol_map);
    for (tm_str item; config_next_item(&list, &item);) {
        tm_str name;
        tm_str value;
        if (!config_split(item, ':', &name, &value) || as_protocol(config_trim(value)) == NULL) {
            return config_reject(loader, map_name,
                                 "has %s, but each must be NAME:PROTOCOL, with PLAINTEXT, SSL, "
                                 "SASL_PLAINTEXT or SASL_SSL",
                                 config_quote(loader->arena, item));
        }
        if (!config_is_word(config_trim(name), listener)) continue;
        if (*protocol != NULL)
            return config_reject(loader, map_name, "has the name %s twice", listener);
        *protocol = as_protocol(config_trim(value));
    }
    return TM_OK;
}

static tm_rc check_listener(config_loader *loader, const char *setting, const char *listener,
                            bool is_controller) {
    const char *protocol = NULL;
    TM_TRY(look_up(loader, listener, &protocol));
    if (protocol != NULL) {
        setting = map_name;
    } else {
        protocol = as_protocol(tm_str_of(listener));
    }
    if (protocol == NULL && !is_controller) {
        config_reject(loader, setting, "has %s, whose protocol is not known", listener);
        return tm_hint(loader->err, "Add %s:PLAINTEXT to %s.", listener, map_name);
    }
    if (protocol == NULL || strcmp(protocol, "PLAINTEXT") == 0) return TM_OK;
    config_reject(loader, setting, "asks for %s on the listener %s, which tidemark cannot give",
                  protocol, listener);
    return tm_hint(loader->err,
                   "Use PLAINTEXT only if everyone who can reach this node is trusted.");
}

tm_rc config_check_protocols(config_loader *loader) {
    const config_server *config = loader->config;
    TM_EACH (listener, config->listeners, config->listener_count)
        TM_TRY(check_listener(loader, "listeners", listener->name, listener->is_controller));
    /* A broker has no such listener of its own, but connects to the first of them. */
    tm_str list = tm_str_of(config->text.controller_listener_names);
    tm_str first;
    if (!config_next_item(&list, &first)) return TM_OK;
    return check_listener(loader, "controller.listener.names",
                          tm_arena_str(loader->arena, first).data, true);
}
