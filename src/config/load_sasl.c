/* The users that a node's file names, and what a node or a command logs in with. */
#include "config/loader.h"

static const char jaas_name[] = "sasl.jaas.config";
static const char reauth_name[] = "connections.max.reauth.ms";

static const char *mechanism_prefix(config_loader *loader, const char *listener,
                                    config_mechanism mechanism) {
    const char *dotted =
        tm_arena_format(loader->arena, "%s.%s", listener, config_mechanism_names[mechanism]).data;
    return config_listener_prefix(loader->arena, dotted);
}

bool config_is_for_one_mechanism(tm_str name) {
    tm_str word = {0};
    if (!config_starts_with(name, "listener.name.")) return false;
    for (int words = 0; words < 4; words++) {
        if (!config_split(name, '.', &word, &name)) return false;
    }
    if (!tm_str_is(name, jaas_name) && !tm_str_is(name, reauth_name)) return false;
    TM_EACH (mechanism, config_mechanism_names, CONFIG_MECHANISM_COUNT) {
        if (config_is_word(word, *mechanism)) return true;
    }
    return false;
}

/* With no `given`, *out is empty. */
static tm_rc parse_jaas(config_loader *loader, const config_property *given, config_jaas *out) {
    *out = (config_jaas){0};
    if (given == NULL || given->value.size == 0) return TM_OK;
    const char *fault = config_jaas_parse(given->value, loader->arena, out);
    if (fault == NULL) return TM_OK;
    config_reject(loader, given->name.data, "%s", fault);
    return tm_hint(loader->err, "Write it as: org.apache.kafka.common.security.scram."
                                "ScramLoginModule required username=\"NAME\" password=\"SECRET\";");
}

/* The mechanism's own, or else the listener's, or else the node's. */
static tm_rc find_jaas(config_loader *loader, const char *listener, config_mechanism mechanism,
                       config_jaas *out) {
    const char *prefixes[] = {mechanism_prefix(loader, listener, mechanism),
                              config_listener_prefix(loader->arena, listener), ""};
    const config_property *given = NULL;
    TM_EACH (prefix, prefixes, TM_COUNT(prefixes)) {
        if (given == NULL) given = config_given_with(loader, *prefix, jaas_name);
    }
    return parse_jaas(loader, given, out);
}

static tm_rc load_mechanism(config_loader *loader, config_security *security,
                            config_mechanism mechanism) {
    config_sasl *sasl = &security->sasl;
    const char *prefix = mechanism_prefix(loader, security->name, mechanism);
    if (!config_uses_sasl(security) || !config_sasl_offers(sasl, mechanism)) {
        const char *names[] = {jaas_name, reauth_name};
        TM_EACH (name, names, TM_COUNT(names)) {
            const config_property *idle = config_given_with(loader, prefix, *name);
            if (idle == NULL) continue;
            config_warn(loader, idle->name.data, "has no effect: %s does not offer %s",
                        security->name, config_mechanism_names[mechanism]);
        }
        return TM_OK;
    }
    config_jaas jaas;
    TM_TRY(find_jaas(loader, security->name, mechanism, &jaas));
    sasl->users[mechanism] = jaas.users;
    sasl->session_ms[mechanism] = sasl->reauth_ms;
    const config_property *given = config_given_with(loader, prefix, reauth_name);
    if (given == NULL) return TM_OK;
    static const config_setting session = {.type = CONFIG_LONG, .max = CONFIG_SESSION_MS_MAX};
    return config_store_given(loader, &session, given, 0, &sasl->session_ms[mechanism]);
}

static tm_rc load_listener(config_loader *loader, config_security *security) {
    if (config_uses_sasl(security) && security->sasl.mechanisms == 0) {
        return config_reject(loader, "sasl.enabled.mechanisms", "is empty for the listener %s",
                             security->name);
    }
    for (int at = 0; at < CONFIG_MECHANISM_COUNT; at++)
        TM_TRY(load_mechanism(loader, security, (config_mechanism)at));
    return TM_OK;
}

static config_listener *own_listener(config_loader *loader, const config_security *target) {
    TM_EACH (listener, loader->listeners, loader->config->listener_count) {
        if (&listener->security == target) return listener;
    }
    return NULL;
}

static void add_if_absent(config_pairs *users, config_pair user, tm_arena *arena) {
    if (config_pairs_find(*users, user.name) != NULL) return;
    config_pair *items = TM_ARENA_NEW(arena, config_pair, users->count + 1);
    for (size_t at = 0; at < users->count; at++) items[at] = users->items[at];
    items[users->count] = user;
    *users = (config_pairs){items, users->count + 1};
}

/* Nodes must get in before any metadata is loaded, so a node admits whoever logs in as it does.
 * That holds for every mechanism, or a stored user of this name would be a node by another. */
static tm_rc admit_own_login(config_loader *loader, config_security *security) {
    config_sasl *sasl = &security->sasl;
    const config_login *login = &sasl->login;
    const config_pair *listed = config_pairs_find(sasl->users[login->mechanism], login->user);
    if (listed != NULL && !tm_str_equal(listed->value, login->password)) {
        return config_reject(loader, jaas_name,
                             "of the listener %s has a password that differs from the user_ option "
                             "for its username",
                             security->name);
    }
    for (int at = 0; at < CONFIG_MECHANISM_COUNT; at++) {
        if (config_sasl_offers(sasl, (config_mechanism)at))
            add_if_absent(&sasl->users[at], (config_pair){login->user, login->password},
                          loader->arena);
    }
    return TM_OK;
}

static tm_rc reject_mechanism(config_loader *loader, const char *setting, const char *value) {
    return config_reject(loader, setting, "is %s, but must be %s",
                         config_quote(loader->arena, tm_str_of(value)),
                         config_list_choices(config_mechanism_names, loader->arena));
}

/* `wanted` is the value of `setting`. Without it, the strongest mechanism that has a login. */
static tm_rc choose_login(config_loader *loader, config_security *target, const char *setting,
                          const char *wanted, bool is_needed) {
    if (!config_uses_sasl(target)) {
        if (wanted != NULL)
            config_warn(loader, setting, "has no effect: %s does not use SASL", target->name);
        return TM_OK;
    }
    config_sasl *sasl = &target->sasl;
    bool listens = own_listener(loader, target) != NULL;
    config_mechanism chosen = CONFIG_SCRAM_SHA_512;
    if (wanted != NULL && !config_mechanism_find(tm_str_of(wanted), &chosen))
        return reject_mechanism(loader, setting, wanted);
    if (wanted != NULL && listens && !config_sasl_offers(sasl, chosen)) {
        return config_reject(loader, setting,
                             "is %s, which sasl.enabled.mechanisms lacks for the listener %s",
                             wanted, target->name);
    }
    for (int at = CONFIG_MECHANISM_COUNT - 1; at >= 0; at--) {
        config_mechanism mechanism = (config_mechanism)at;
        if (wanted != NULL ? mechanism != chosen : !config_sasl_offers(sasl, mechanism)) continue;
        config_jaas jaas;
        TM_TRY(find_jaas(loader, target->name, mechanism, &jaas));
        if (jaas.user.data == NULL) continue;
        sasl->login = (config_login){mechanism, jaas.user, jaas.password};
        return listens ? admit_own_login(loader, target) : TM_OK;
    }
    if (!is_needed) return TM_OK;
    tm_fail(loader->err, TM_INVALID,
            "nodes log in to each other on the listener %s, but this node has no username and "
            "password for it",
            target->name);
    return tm_hint(loader->err, "Give them in %s, or in %s%s.", jaas_name,
                   wanted != NULL ? mechanism_prefix(loader, target->name, chosen)
                                  : config_listener_prefix(loader->arena, target->name),
                   jaas_name);
}

tm_rc config_load_sasl(config_loader *loader) {
    config_server *config = loader->config;
    TM_EACH (listener, loader->listeners, config->listener_count) {
        TM_TRY(load_listener(loader, &listener->security));
        config->is_secured |= config_authenticates(&listener->security);
    }
    /* Both still belong to the loader. A controller calls brokers only for the console. */
    config_security *to_controllers = (config_security *)config->to_controllers;
    config_security *to_brokers = (config_security *)config->to_brokers;
    config->is_secured |= config_authenticates(to_controllers) || config_authenticates(to_brokers);
    TM_TRY(choose_login(loader, to_controllers, "sasl.mechanism.controller.protocol",
                        config->text.controller_mechanism, true));
    return choose_login(loader, to_brokers, "sasl.mechanism.inter.broker.protocol",
                        config->text.inter_broker_mechanism, config->is_broker);
}

tm_rc config_load_http_users(config_loader *loader) {
    config_jaas jaas;
    TM_TRY(parse_jaas(loader, config_given_with(loader, "", jaas_name), &jaas));
    loader->config->http.security.sasl.users[CONFIG_PLAIN] = jaas.users;
    return TM_OK;
}

/* ---- A command's settings, in the Java client's words or in librdkafka's ---- */

bool config_is_login_property(tm_str name) {
    return tm_str_is(name, "sasl.mechanism") || tm_str_is(name, "sasl.mechanisms") ||
           tm_str_is(name, "sasl.username") || tm_str_is(name, "sasl.password") ||
           tm_str_is(name, jaas_name);
}

static tm_rc load_client_account(config_loader *loader, config_login *login) {
    const config_property *user = config_given_with(loader, "", "sasl.username");
    const config_property *password = config_given_with(loader, "", "sasl.password");
    config_jaas jaas;
    TM_TRY(parse_jaas(loader, config_given_with(loader, "", jaas_name), &jaas));
    if (jaas.user.data != NULL && user != NULL && password != NULL)
        config_warn(loader, jaas_name, "has no effect: sasl.username and sasl.password are set");
    login->user = user != NULL ? user->value : jaas.user;
    login->password = password != NULL ? password->value : jaas.password;
    if (login->user.data == NULL || login->password.data == NULL) {
        config_reject(loader, "security.protocol", "asks for a login, but none is given");
        return tm_hint(loader->err, "Set sasl.username and sasl.password, or %s.", jaas_name);
    }
    const char *fault = config_user_fault(login->user);
    if (fault != NULL) return config_reject(loader, "sasl.username", "%s", fault);
    fault = config_password_fault(login->password);
    return fault != NULL ? config_reject(loader, "sasl.password", "%s", fault) : TM_OK;
}

tm_rc config_load_client_login(config_loader *loader, config_security *security) {
    if (!config_uses_sasl(security)) return TM_OK;
    const config_property *mechanism = config_given_with(loader, "", "sasl.mechanism");
    if (mechanism == NULL) mechanism = config_given_with(loader, "", "sasl.mechanisms");
    if (mechanism == NULL) {
        return config_reject(loader, "sasl.mechanism", "must be set, to %s",
                             config_list_choices(config_mechanism_names, loader->arena));
    }
    if (!config_mechanism_find(mechanism->value, &security->sasl.login.mechanism))
        return reject_mechanism(loader, mechanism->name.data, mechanism->value.data);
    return load_client_account(loader, &security->sasl.login);
}
