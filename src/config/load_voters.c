/* Who votes on the metadata, and this node's roles. */
#include <strings.h>

#include "config/loader.h"

static const char voters_name[] = "controller.quorum.voters";
static const char bootstrap_name[] = "controller.quorum.bootstrap.servers";
static const char voters_hint[] =
    "List every controller in controller.quorum.voters, such as 1@host1:9093,2@host2:9093.";

const config_voter *config_own_voter(const config_server *config) {
    for (size_t i = 0; i < config->voter_count; i++) {
        if (config->voters[i].id == config->node_id) return &config->voters[i];
    }
    return NULL;
}

static const char *parse_reachable(tm_str text, tm_arena *arena, config_address *out) {
    const char *fault = config_address_parse(text, arena, out);
    if (fault == NULL && (out->port == 0 || config_host_is_wildcard(out->host)))
        return "is no address that others can connect to";
    return fault;
}

static const char *parse_voter(tm_str text, tm_arena *arena, config_voter *out) {
    tm_str id_text;
    tm_str address_text;
    int64_t id = 0;
    if (!config_split(text, '@', &id_text, &address_text) ||
        !config_parse_integer(config_trim(id_text), 0, INT32_MAX, &id))
        return "does not begin with a node id and @";
    config_address address;
    const char *fault = parse_reachable(config_trim(address_text), arena, &address);
    if (fault != NULL) return fault;
    *out = (config_voter){(int32_t)id, address.host, address.port};
    return NULL;
}

static int compare_voters(const void *a, const void *b) {
    int32_t first = ((const config_voter *)a)->id;
    int32_t second = ((const config_voter *)b)->id;
    return (first > second) - (first < second);
}

static tm_rc parse_voters(config_loader *loader) {
    config_server *config = loader->config;
    tm_str list = tm_str_of(config->text.controller_quorum_voters);
    for (tm_str item; config_next_item(&list, &item);) {
        config_voter voter;
        const char *fault = parse_voter(item, loader->arena, &voter);
        if (fault != NULL) {
            config_reject(loader, voters_name, "has %s, which %s",
                          config_quote(loader->arena, item), fault);
            return tm_hint(loader->err, "Write each voter as ID@HOST:PORT, with commas between.");
        }
        TM_EACH (other, config->voters, config->voter_count) {
            if (other->id == voter.id)
                return config_reject(loader, voters_name, "has voter %d twice", voter.id);
            if (other->port == voter.port && strcasecmp(other->host, voter.host) == 0) {
                return config_reject(loader, voters_name, "gives voters %d and %d one address",
                                     other->id, voter.id);
            }
        }
        if (config->voter_count == CONFIG_VOTERS_MAX)
            return config_reject(loader, voters_name, "has more than %d voters", CONFIG_VOTERS_MAX);
        loader->voters[config->voter_count++] = voter;
    }
    qsort(loader->voters, config->voter_count, sizeof *loader->voters, compare_voters);
    return TM_OK;
}

static tm_rc parse_seeds(config_loader *loader) {
    config_server *config = loader->config;
    config_address *seeds = TM_ARENA_NEW(loader->arena, config_address, CONFIG_SEEDS_MAX);
    config->seeds = seeds;
    tm_str list = tm_str_of(config->text.controller_quorum_bootstrap_servers);
    for (tm_str item; config_next_item(&list, &item);) {
        if (config->seed_count == CONFIG_SEEDS_MAX)
            return config_reject(loader, bootstrap_name, "has more than %d", CONFIG_SEEDS_MAX);
        const char *fault =
            memchr(item.data, '@', item.size) != NULL
                ? "has a node id"
                : parse_reachable(item, loader->arena, &seeds[config->seed_count++]);
        if (fault == NULL) continue;
        config_reject(loader, bootstrap_name, "has %s, which %s", config_quote(loader->arena, item),
                      fault);
        return tm_hint(loader->err, "Write each controller as HOST:PORT, with commas between.");
    }
    return TM_OK;
}

static tm_rc parse_roles(config_loader *loader) {
    config_server *config = loader->config;
    tm_str list = tm_str_of(config->text.process_roles);
    for (tm_str item; config_next_item(&list, &item);) {
        if (config_is_word(item, "broker")) {
            config->is_broker = true;
        } else if (config_is_word(item, "controller")) {
            config->is_controller = true;
        } else {
            return config_reject(loader, "process.roles",
                                 "has %s, but must be broker, controller or broker,controller",
                                 config_quote(loader->arena, item));
        }
    }
    if (!config->is_broker && !config->is_controller) {
        config->is_broker = true;
        config->is_controller = config->voter_count == 0 || config_own_voter(config) != NULL;
        config->text.process_roles = config->is_controller ? "broker,controller" : "broker";
    }
    return TM_OK;
}

static tm_rc check_membership(config_loader *loader) {
    const config_server *config = loader->config;
    bool listed = config_own_voter(config) != NULL;
    if (config->voter_count == 0 && config->seed_count == 0 && !config->is_controller) {
        config_reject(loader, "process.roles", "is broker alone, so %s must name the controllers",
                      voters_name);
        return tm_hint(loader->err, "%s", voters_hint);
    }
    if (config->voter_count > 0 && config->is_controller && !listed) {
        config_reject(loader, voters_name, "lacks this controller, whose node.id is %d",
                      config->node_id);
        return tm_hint(loader->err, "Add it on every node, or set process.roles=broker.");
    }
    if (!config->is_controller && listed) {
        config_reject(loader, voters_name, "has node %d, but its process.roles lacks controller",
                      config->node_id);
        return tm_hint(loader->err, "Add that role, or give this broker a node.id of its own.");
    }
    return TM_OK;
}

tm_rc config_load_voters_and_roles(config_loader *loader) {
    config_server *config = loader->config;
    config->voters = loader->voters = TM_ARENA_NEW(loader->arena, config_voter, CONFIG_VOTERS_MAX);
    TM_TRY(parse_voters(loader));
    if (config->voter_count > 1 && config_given(loader, "node.id") == NULL) {
        return config_reject(loader, voters_name,
                             "has several voters, so node.id must say which node this is");
    }
    if (config->voter_count == 0) TM_TRY(parse_seeds(loader));
    if (config->seed_count > 1 && config_given(loader, "node.id") == NULL) {
        return config_reject(loader, bootstrap_name,
                             "has several controllers, so node.id must say which node this is");
    }
    if (config->seed_count > 0 && config_given(loader, "process.roles") == NULL) {
        return config_reject(
            loader, bootstrap_name,
            "gives no ids, so process.roles must say whether this node is a controller");
    }
    TM_TRY(parse_roles(loader));
    config_warn_of_other_roles(loader);
    return check_membership(loader);
}

static config_voter as_reached_from_itself(const config_server *config) {
    const config_listener *listener = config->controller_listener;
    const char *host = listener->host;
    if (config_host_is_wildcard(host)) host = strchr(host, ':') != NULL ? "::1" : "127.0.0.1";
    return (config_voter){config->node_id, host, listener->port};
}

tm_rc config_place_own_voter(config_loader *loader) {
    config_server *config = loader->config;
    const config_listener *listener = config->controller_listener;
    if (config->seed_count > 0) {
        if (listener == NULL) return TM_OK;
        if (listener->port == 0) {
            return config_reject(loader, bootstrap_name,
                                 "is set, so listeners must have %s, with a fixed port",
                                 listener->name);
        }
        loader->voters[config->voter_count++] =
            (config_voter){config->node_id, listener->advertised_host, listener->advertised_port};
        return TM_OK;
    }
    if (config->voter_count == 0) {
        loader->voters[config->voter_count++] = as_reached_from_itself(config);
        return TM_OK;
    }
    if (config->text.controller_quorum_bootstrap_servers != NULL)
        config_warn(loader, bootstrap_name, "has no effect: %s is set", voters_name);

    const config_voter *own = config_own_voter(config);
    if (own == NULL || own->port == listener->port) return TM_OK;
    if (listener->port != 0 && own->port == listener->advertised_port) return TM_OK;
    config_reject(loader, voters_name, "gives this node port %u, but its listener %s has port %u",
                  own->port, listener->name, listener->port);
    return tm_hint(loader->err, "Make them agree. If the port is forwarded, put the outer one in "
                                "advertised.listeners too.");
}
