/* Checks that the ssl settings go together. The stores are read later, by net/tls. */
#include "config/loader.h"

/* The name under which the setting counts for this listener. */
static const char *in_effect(config_loader *loader, const char *prefix, const char *name) {
    const config_property *own = config_given_with(loader, prefix, name);
    return own != NULL ? own->name.data : name;
}

static bool has_own(config_loader *loader, const char *prefix, const char *name) {
    return prefix[0] != '\0' && config_given_with(loader, prefix, name) != NULL;
}

static tm_rc check_store(config_loader *loader, const char *prefix, const char *kind,
                         const char *text_name, const char **text, config_tls_store *store) {
    const char *type_name = tm_arena_format(loader->arena, "ssl.%s.type", kind).data;
    const char *location_name = tm_arena_format(loader->arena, "ssl.%s.location", kind).data;
    tm_str type = tm_str_of(store->type);
    if (type.data != NULL && !config_is_word(type, "PEM") && !config_is_word(type, "PKCS12") &&
        !config_is_word(type, "JKS") && !config_is_word(type, "JCEKS")) {
        return config_reject(loader, in_effect(loader, prefix, type_name),
                             "is %s, but must be PEM or PKCS12", config_quote(loader->arena, type));
    }
    if (*text == NULL || store->location == NULL) return TM_OK;
    bool own_text = has_own(loader, prefix, text_name);
    if (own_text == has_own(loader, prefix, location_name)) {
        return config_reject(loader, in_effect(loader, prefix, text_name),
                             "and %s are both set, but only one can count", location_name);
    }
    *(own_text ? &store->location : text) = NULL;
    return TM_OK;
}

tm_rc config_check_tls(config_loader *loader, const char *prefix, bool accepts,
                       config_security *security) {
    static const char key_name[] = "ssl.keystore.key";
    static const char chain_name[] = "ssl.keystore.certificate.chain";
    config_tls *tls = &security->tls;
    if (!config_uses_tls(security)) return TM_OK;
    if ((tls->key == NULL) != (tls->keystore.certificates == NULL)) {
        bool has_key = tls->key != NULL;
        return config_reject(loader, in_effect(loader, prefix, has_key ? key_name : chain_name),
                             "needs %s too", has_key ? chain_name : key_name);
    }
    TM_TRY(check_store(loader, prefix, "keystore", key_name, &tls->key, &tls->keystore));
    TM_TRY(check_store(loader, prefix, "truststore", "ssl.truststore.certificates",
                       &tls->truststore.certificates, &tls->truststore));
    if (!accepts) return TM_OK;
    if (tls->key == NULL && tls->keystore.location == NULL) {
        tm_fail(loader->err, TM_INVALID, "the listener %s uses TLS, but has no key",
                security->name);
        const config_property *given = config_given(loader, "listeners");
        if (given != NULL && strcasestr(given->value.data, security->name) != NULL)
            tm_wrap(loader->err, "%s", given->where);
        return tm_hint(loader->err, "Set ssl.keystore.location, or %sssl.keystore.location.",
                       prefix);
    }
    if (tls->client_auth != CONFIG_CLIENT_AUTH_NONE && tls->truststore.location == NULL &&
        tls->truststore.certificates == NULL) {
        config_warn(loader, in_effect(loader, prefix, "ssl.client.auth"),
                    "has no trust store, so %s admits any client whom a public authority certified",
                    security->name);
    }
    return TM_OK;
}
