/* How connections are protected: those of one listener, or those that a node or a command makes.
 * Each field is a row of the server's settings, which listener.name.NAME.SETTING overrides. */
#pragma once

#include "config/sasl.h"

typedef enum {
    CONFIG_PLAINTEXT,
    CONFIG_SSL,
    CONFIG_SASL_PLAINTEXT,
    CONFIG_SASL_SSL
} config_protocol;

enum { CONFIG_CLIENT_AUTH_NONE, CONFIG_CLIENT_AUTH_REQUESTED, CONFIG_CLIENT_AUTH_REQUIRED };
enum { CONFIG_NAMES_VERIFIED, CONFIG_NAMES_IGNORED };
enum { CONFIG_TLS_1_2 = 1, CONFIG_TLS_1_3 = 2 }; /* Bits. */

typedef struct {
    const char *type, *location, *password;
    const char *certificates; /* PEM text, in place of `location`. */
} config_tls_store;

/* Text is NULL when it is not set. */
typedef struct {
    config_tls_store keystore, truststore;
    const char *key; /* PEM text, with keystore.certificates. */
    const char *key_password;
    int32_t versions;
    const char *cipher_suites;
    int32_t client_auth;
    int32_t identification;
    const char *principal_rules;
    bool allows_subject_changes, allows_host_changes; /* In a reload. */
} config_tls;

typedef struct {
    const char *name; /* The listener's, in upper case. NULL for a command. */
    config_protocol protocol;
    config_tls tls;
    config_sasl sasl;
} config_security;

extern const char *const config_protocol_names[]; /* By config_protocol. Ends with NULL. */
bool config_protocol_parse(tm_str text, config_protocol *out);

static inline bool config_uses_tls(const config_security *security) {
    return security->protocol == CONFIG_SSL || security->protocol == CONFIG_SASL_SSL;
}
static inline bool config_uses_sasl(const config_security *security) {
    return security->protocol == CONFIG_SASL_PLAINTEXT || security->protocol == CONFIG_SASL_SSL;
}
/* Whether those who connect can show who they are. */
static inline bool config_authenticates(const config_security *security) {
    return config_uses_sasl(security) ||
           (config_uses_tls(security) && security->tls.client_auth != CONFIG_CLIENT_AUTH_NONE);
}

/* The rows of config_server_settings whose fields lie in a config_security. */
bool config_setting_is_for_listeners(const config_setting *setting);
/* The row that a name such as listener.name.outer.ssl.client.auth overrides, or NULL. Sets *prefix
 * to what precedes the row's name. */
const config_setting *config_overridden_setting(tm_str name, tm_str *prefix);
