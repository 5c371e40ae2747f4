/* Where this node listens, and which addresses it gives out. */
#include <ctype.h>
#include <limits.h>
#include <sys/socket.h>
#include <unistd.h>

#include "config/loader.h"

static const char advertised_name[] = "advertised.listeners";

static bool is_listener_name(tm_str name) {
    TM_EACH (letter, name.data, name.size) {
        if (!isalnum((unsigned char)*letter) && *letter != '_' && *letter != '-') return false;
    }
    return name.size > 0;
}

static config_listener *find_listener(const config_loader *loader, tm_str name) {
    TM_EACH (listener, loader->listeners, loader->config->listener_count) {
        if (config_is_word(name, listener->name)) return listener;
    }
    return NULL;
}

static tm_rc parse_endpoint(config_loader *loader, const char *setting, tm_str text, tm_str *name,
                            config_address *address) {
    const char *fault = "does not begin with a name and ://";
    tm_str rest;
    if (config_split(text, ':', name, &rest) && is_listener_name(*name) &&
        config_starts_with(rest, "//"))
        fault =
            config_address_parse((tm_str){rest.data + 2, rest.size - 2}, loader->arena, address);
    if (fault == NULL) return TM_OK;
    config_reject(loader, setting, "has %s, which %s", config_quote(loader->arena, text), fault);
    tm_hint(loader->err, "Write each as NAME://HOST:PORT, such as PLAINTEXT://localhost:9092, with "
                         "commas between.");
    return TM_INVALID;
}

/* As in Kafka, only an IPv4 and an IPv6 address may have the same port. */
static bool ports_clash(const config_listener *listener, config_address address) {
    int first = config_host_family(listener->host);
    int second = config_host_family(address.host);
    return address.port != 0 && listener->port == address.port &&
           (first == second || first == AF_UNSPEC || second == AF_UNSPEC ||
            config_hosts_overlap(listener->host, address.host));
}

static tm_rc add_listener(config_loader *loader, tm_str name, config_address address) {
    config_server *config = loader->config;
    const char *upper = config_upper_case(loader->arena, name);
    TM_EACH (other, config->listeners, config->listener_count) {
        if (strcmp(other->name, upper) == 0)
            return config_reject(loader, "listeners", "has the name %s twice", upper);
        if (ports_clash(other, address)) {
            return config_reject(loader, "listeners", "gives port %u to both %s and %s",
                                 address.port, other->name, upper);
        }
    }
    if (config->listener_count == CONFIG_LISTENERS_MAX)
        return config_reject(loader, "listeners", "has more than %d", CONFIG_LISTENERS_MAX);
    loader->listeners[config->listener_count++] =
        (config_listener){.name = upper, .host = address.host, .port = address.port};
    return TM_OK;
}

static tm_rc parse_listeners(config_loader *loader) {
    if (!loader->config->is_broker && config_given(loader, "listeners") == NULL) return TM_OK;
    tm_str list = tm_str_of(loader->config->text.listeners);
    for (tm_str item; config_next_item(&list, &item);) {
        tm_str name;
        config_address address;
        TM_TRY(parse_endpoint(loader, "listeners", item, &name, &address));
        TM_TRY(add_listener(loader, name, address));
    }
    return TM_OK;
}

/* The only voter needs no listener from the user: it takes its address among the voters, or, when
 * no other node can know of it, any free port. */
static tm_rc add_controller_listener(config_loader *loader, tm_str name) {
    config_server *config = loader->config;
    const config_voter *own = config_own_voter(config);
    if (config->voter_count > 1) {
        const char *upper = config_upper_case(loader->arena, name);
        config_reject(loader, "listeners", "lacks %s, which controller.listener.names calls for",
                      upper);
        return tm_hint(loader->err, "Add %s://%s to listeners.", upper,
                       config_address_format(loader->arena, own->host, own->port));
    }
    TM_TRY(add_listener(loader, name,
                        own != NULL ? (config_address){own->host, own->port}
                                    : (config_address){"127.0.0.1", 0}));
    loader->listeners[config->listener_count - 1].is_controller = true;
    config->controller_listener = &loader->listeners[config->listener_count - 1];
    return TM_OK;
}

static tm_rc mark_controller_listeners(config_loader *loader) {
    config_server *config = loader->config;
    tm_str first = tm_str_of("CONTROLLER");
    tm_str list = tm_str_of(config->text.controller_listener_names);
    size_t count = 0;
    for (tm_str name; config_next_item(&list, &name); count++) {
        if (!is_listener_name(name)) {
            return config_reject(loader, "controller.listener.names",
                                 "has %s, but a name takes only letters, digits, _ and -",
                                 config_quote(loader->arena, name));
        }
        if (count == 0) first = name;
        config_listener *listener = find_listener(loader, name);
        if (listener == NULL) continue;
        if (!config->is_controller) {
            return config_reject(loader, "listeners",
                                 "has the controller listener %s, but this node is only a broker",
                                 listener->name);
        }
        listener->is_controller = true;
        if (config->controller_listener == NULL) config->controller_listener = listener;
    }
    if (!config->is_controller || config->controller_listener != NULL) return TM_OK;
    return add_controller_listener(loader, first);
}

static tm_rc choose_inter_broker_listener(config_loader *loader) {
    config_server *config = loader->config;
    const config_listener *chosen = NULL;
    const char *protocol = config->text.inter_broker_protocol;
    tm_str usual = tm_str_of(protocol != NULL ? protocol : "PLAINTEXT");
    TM_EACH (listener, config->listeners, config->listener_count) {
        if (listener->is_controller) continue;
        if (chosen == NULL || config_is_word(usual, listener->name)) chosen = listener;
    }
    if (!config->is_broker) {
        if (chosen == NULL) return TM_OK;
        return config_reject(loader, "listeners",
                             "has %s, which is not in controller.listener.names, but this node is "
                             "only a controller",
                             chosen->name);
    }
    if (chosen == NULL) {
        config_reject(loader, "listeners", "has none for clients, which a broker needs");
        return tm_hint(loader->err, "Add one such as PLAINTEXT://localhost:9092.");
    }
    tm_str wanted = tm_str_of(config->text.inter_broker_listener_name);
    if (wanted.data != NULL) chosen = find_listener(loader, wanted);
    if (chosen == NULL || chosen->is_controller) {
        return config_reject(loader, "inter.broker.listener.name",
                             "is %s, but must be one of listeners that is not for controllers",
                             config_quote(loader->arena, wanted));
    }
    config->inter_broker_listener = chosen;
    config->text.inter_broker_listener_name = chosen->name;
    return TM_OK;
}

static const char *machine_name(tm_arena *arena) {
    char *name = tm_arena_alloc(arena, HOST_NAME_MAX + 1, 1);
    return gethostname(name, HOST_NAME_MAX) == 0 && name[0] != '\0' ? name : "localhost";
}

static tm_rc advertise(config_loader *loader, tm_str item) {
    tm_str name;
    config_address address;
    TM_TRY(parse_endpoint(loader, advertised_name, item, &name, &address));
    config_listener *listener = find_listener(loader, name);
    const char *quoted = config_quote(loader->arena, item);
    if (listener == NULL)
        return config_reject(loader, advertised_name, "has %s, but listeners lacks that name",
                             quoted);
    if (listener->advertised_host != NULL)
        return config_reject(loader, advertised_name, "has the name %s twice", listener->name);
    if (address.host[0] == '\0') address.host = machine_name(loader->arena);
    if (config_host_is_wildcard(address.host)) {
        config_reject(loader, advertised_name, "has %s, which no client can connect to", quoted);
        return tm_hint(loader->err,
                       "Give the name or address by which clients reach this machine.");
    }
    if (config_given(loader, "listeners") == NULL && !config_host_is_loopback(address.host)) {
        config_warn(loader, advertised_name,
                    "has %s, but listeners is not set, so only this machine can connect", quoted);
    }
    listener->advertised_host = address.host;
    listener->advertised_port = address.port != 0 ? address.port : listener->port;
    return TM_OK;
}

static void advertise_by_default(config_loader *loader, config_listener *listener) {
    listener->advertised_host = listener->host;
    listener->advertised_port = listener->port;
    if (!config_host_is_wildcard(listener->host)) return;
    listener->advertised_host = machine_name(loader->arena);
    if (listener->host[0] != '\0' && !listener->is_controller) {
        config_warn(loader, "listeners",
                    "has %s on every interface, so clients are told to use %s; "
                    "advertised.listeners changes that",
                    listener->name,
                    config_quote(loader->arena, tm_str_of(listener->advertised_host)));
    }
}

tm_rc config_load_listeners(config_loader *loader) {
    config_server *config = loader->config;
    config->listeners = loader->listeners =
        TM_ARENA_NEW(loader->arena, config_listener, CONFIG_LISTENERS_MAX);
    TM_TRY(parse_listeners(loader));
    TM_TRY(mark_controller_listeners(loader));
    TM_TRY(config_load_protocols(loader));
    TM_TRY(choose_inter_broker_listener(loader));
    TM_TRY(config_load_targets(loader));
    tm_str list = tm_str_of(config->text.advertised_listeners);
    for (tm_str item; config_next_item(&list, &item);) TM_TRY(advertise(loader, item));
    TM_EACH (listener, loader->listeners, config->listener_count) {
        if (listener->advertised_host == NULL) advertise_by_default(loader, listener);
    }
    return TM_OK;
}
