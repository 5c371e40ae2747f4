#include "auth/trust.h"

#include "auth/acl.h"
#include "base/logger.h"
#include "config/address.h"

static bool logs_in_as(const config_security *target, tm_str user) {
    return target->sasl.login.user.data != NULL && tm_str_equal(target->sasl.login.user, user);
}

bool auth_trust_is_node_name(const config_server *config, tm_str user) {
    if (logs_in_as(config->to_brokers, user) || logs_in_as(config->to_controllers, user))
        return true;
    char *principal = tm_format(AUTH_USER_PREFIX "%.*s", TM_STR_ARGS(user));
    bool is_super = acl_is_super_user(config, tm_str_of(principal));
    free(principal);
    return is_super;
}

static bool is_for_nodes(const config_server *config, const config_listener *listener) {
    return &listener->security == config->to_brokers ||
           &listener->security == config->to_controllers;
}

/* Whether the link shows, short of a login, just what this node shows on that listener. */
static bool looks_like_us(const config_listener *listener, const tm_link *link) {
    if (!config_authenticates(&listener->security)) return true;
    return !config_uses_sasl(&listener->security) && link->certificate_name != NULL &&
           link->own_certificate_name != NULL &&
           strcmp(link->certificate_name, link->own_certificate_name) == 0;
}

void auth_trust_settle(auth_identity *identity, const config_server *config,
                       const config_listener *listener, const tm_link *link) {
    if (!config_uses_sasl(&listener->security) && link->certificate_name != NULL)
        auth_identity_set_user(identity, tm_str_of(link->certificate_name));
    identity->is_node = !config->is_secured ||
                        (is_for_nodes(config, listener) && looks_like_us(listener, link)) ||
                        auth_trust_is_node_name(config, auth_identity_user(identity));
}

bool auth_trust_admits_peer(const auth_identity *identity, const tm_link *link) {
    if (identity->is_node) return true;
    TM_LOG_WARN("closed a connection that spoke as a node and is not one",
                TM_STR("peer", link->peer), TM_TEXT("principal", identity->principal),
                TM_STR("listener", identity->listener),
                TM_STR("hint", "If it is a node, add its principal to super.users."));
    return false;
}

static void warn_of_exposure(const char *listener, bool is_open, bool shows_passwords) {
    if (is_open) {
        TM_LOG_WARN("listening beyond loopback with no authentication, so anyone who reaches this "
                    "port is served",
                    TM_STR("listener", listener));
    } else if (shows_passwords) {
        TM_LOG_WARN("listening beyond loopback for passwords that come in the clear",
                    TM_STR("listener", listener));
    }
}

static void warn_of_listener(const config_server *config, const config_listener *listener) {
    const config_security *security = &listener->security;
    bool has_tls = config_uses_tls(security);
    bool needs_certificate = has_tls && security->tls.client_auth == CONFIG_CLIENT_AUTH_REQUIRED;
    if (config->is_secured && is_for_nodes(config, listener) && !config_authenticates(security)) {
        TM_LOG_WARN("nodes use a listener with no authentication, so anyone who reaches it can act "
                    "as a node",
                    TM_STR("listener", listener->name));
    } else if (!config_host_is_loopback(listener->host)) {
        warn_of_exposure(listener->name, !config_uses_sasl(security) && !needs_certificate,
                         !has_tls && config_sasl_offers(&security->sasl, CONFIG_PLAIN));
    }
}

void auth_trust_warn(const config_server *config) {
    TM_EACH (listener, config->listeners, config->listener_count)
        warn_of_listener(config, listener);
    if (config->http.host == NULL || config_host_is_loopback(config->http.host)) return;
    const config_security *http = &config->http.security;
    bool needs_certificate =
        config_uses_tls(http) && http->tls.client_auth == CONFIG_CLIENT_AUTH_REQUIRED;
    warn_of_exposure("http.listener", !config->http.needs_login && !needs_certificate,
                     !config_uses_tls(http));
}
