/* Where the HTTP listener is, if there is one. */
#include "config/loader.h"

static tm_rc load_tls(config_loader *loader, config_security *security) {
    *security = (config_security){"http", CONFIG_SSL, loader->config->security.tls};
    security->tls.client_auth = CONFIG_CLIENT_AUTH_NONE; /* Browsers and probes rarely have one. */
    TM_TRY(config_override_security(loader, "http.", security));
    return config_check_tls(loader, "http.", true, security);
}

static tm_rc check_port_is_its_own(config_loader *loader) {
    const config_server *config = loader->config;
    if (config->http.port == 0 || config->http.is_default) return TM_OK;
    TM_EACH (listener, config->listeners, config->listener_count) {
        if (listener->port == config->http.port &&
            config_hosts_overlap(listener->host, config->http.host)) {
            return config_reject(loader, "http.listener", "has port %u, which listener %s has too",
                                 listener->port, listener->name);
        }
    }
    return TM_OK;
}

tm_rc config_load_http(config_loader *loader, bool has_file) {
    config_server *config = loader->config;
    if (config_given(loader, "http.login.required") == NULL)
        config->http.needs_login = config->is_secured || config->acls.enabled;
    config->http.is_default = !has_file && config_given(loader, "http.listener") == NULL;
    if (config->http.is_default) config->text.http_listener = "127.0.0.1:9292";
    tm_str text = tm_str_of(config->text.http_listener);
    if (text.data == NULL) return TM_OK;
    bool is_secure = false;
    tm_str scheme;
    tm_str rest;
    if (config_split(text, ':', &scheme, &rest) && config_starts_with(rest, "//") &&
        ((is_secure = config_is_word(scheme, "https")) || config_is_word(scheme, "http")))
        text = (tm_str){rest.data + 2, rest.size - 2};
    config_address address;
    const char *fault = config_address_parse(text, loader->arena, &address);
    if (fault != NULL) {
        config_reject(loader, "http.listener", "is %s, which %s", config_quote(loader->arena, text),
                      fault);
        return tm_hint(
            loader->err,
            "Write it as HOST:PORT, such as 127.0.0.1:9292, or leave it empty for none.");
    }
    config->http.host = address.host;
    config->http.port = address.port;
    TM_TRY(check_port_is_its_own(loader));
    if (is_secure) TM_TRY(load_tls(loader, &config->http.security));
    return config->http.needs_login ? config_load_http_users(loader) : TM_OK;
}
