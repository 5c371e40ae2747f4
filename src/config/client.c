#include "config/client.h"

#include "config/loader.h"

static const char protocol_name[] = "security.protocol", bootstrap_name[] = "bootstrap.servers";

static bool is_for_clients(const config_setting *setting) {
    static const char *const listeners_only[] = {"ssl.client.auth", "ssl.principal.mapping.rules",
                                                 "ssl.allow.dn.changes", "ssl.allow.san.changes"};
    TM_EACH (name, listeners_only, TM_COUNT(listeners_only)) {
        if (strcmp(setting->name, *name) == 0) return false;
    }
    return config_starts_with(tm_str_of(setting->name), "ssl.");
}

/* NULL if it is used. */
static const char *why_unused(tm_str name, const config_security *security, tm_arena *arena) {
    static const char *const librdkafka[][2] = {
        {"ssl.ca.location", "ssl.truststore.location"},
        {"ssl.certificate.location", "ssl.keystore.location, one file with the key"},
        {"ssl.key.location", "ssl.keystore.location, one file with the certificate"},
    };
    if (tm_str_is(name, protocol_name) || tm_str_is(name, bootstrap_name)) return NULL;
    if (config_is_login_property(name)) {
        return config_uses_sasl(security)
                   ? NULL
                   : "has no effect unless security.protocol is SASL_SSL or SASL_PLAINTEXT";
    }
    for (size_t i = 0; i < TM_COUNT(librdkafka); i++) {
        if (tm_str_is(name, librdkafka[i][0]))
            return tm_arena_format(arena, "is librdkafka's name; use %s", librdkafka[i][1]).data;
    }
    config_nearest nearest = {.typed = name};
    config_nearest_offer(&nearest, protocol_name);
    config_nearest_offer(&nearest, bootstrap_name);
    config_table table = config_server_settings();
    TM_EACH (setting, table.rows, table.count) {
        if (!is_for_clients(setting)) continue;
        if (tm_str_is(name, setting->name))
            return config_uses_tls(security) ? NULL : "has no effect: security.protocol has no TLS";
        config_nearest_offer(&nearest, setting->name);
    }
    if (nearest.best == NULL) return "has no effect on tidemark's commands";
    return tm_arena_format(arena, "is not a known setting; did you mean %s?", nearest.best).data;
}

static tm_rc load(config_loader *loader, const char *path, config_client *out) {
    config_security *security = &out->security;
    TM_TRY(config_properties_read(path, loader->arena, &loader->properties, loader->err));
    config_table_store_initial(config_server_settings(), loader->config);
    *security = loader->config->security;
    const config_property *protocol = config_given(loader, protocol_name);
    if (protocol != NULL && !config_protocol_parse(protocol->value, &security->protocol)) {
        return config_reject(loader, protocol_name, "is %s, but must be %s",
                             config_quote(loader->arena, protocol->value),
                             config_list_choices(config_protocol_names, loader->arena));
    }
    TM_TRY(config_override_security(loader, "", security));
    TM_TRY(config_check_tls(loader, "", false, security));
    TM_TRY(config_load_client_login(loader, security));
    const config_property *bootstrap = config_given(loader, bootstrap_name);
    if (bootstrap != NULL) out->bootstrap_servers = bootstrap->value.data;
    TM_EACH (property, loader->properties.items, loader->properties.count) {
        if (config_warn_if_set_again(loader, property)) continue;
        const char *why = why_unused(property->name, security, loader->arena);
        if (why == NULL) continue;
        const char *name = config_quote(loader->arena, property->name);
        TM_VEC_PUSH(&loader->warnings,
                    tm_arena_format(loader->arena, "%s: %s %s", property->where, name, why).data);
    }
    return TM_OK;
}

tm_rc config_client_load(const char *path, tm_arena *arena, config_client *out, tm_error *err) {
    config_server defaults = {0};
    config_loader loader = {.config = &defaults, .arena = arena, .err = err};
    *out = (config_client){0};
    tm_rc rc = load(&loader, path, out);
    out->warning_count = loader.warnings.count;
    out->warnings =
        tm_arena_copy(arena, loader.warnings.items, out->warning_count * sizeof(const char *));
    TM_VEC_FREE(&loader.properties);
    TM_VEC_FREE(&loader.warnings);
    return rc;
}
