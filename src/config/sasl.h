/* The SASL part of a listener's or a client's settings. All of its text is secret. */
#pragma once

#include "config/setting.h"

/* The numbers of the SCRAM mechanisms are those of Kafka's protocol. */
typedef enum {
    CONFIG_PLAIN,
    CONFIG_SCRAM_SHA_256,
    CONFIG_SCRAM_SHA_512,
    CONFIG_MECHANISM_COUNT
} config_mechanism;

enum { CONFIG_USER_BYTES_MAX = 255, CONFIG_PASSWORD_BYTES_MAX = 4096 };
#define CONFIG_SESSION_MS_MAX (INT64_MAX / 2)

extern const char *const config_mechanism_names[]; /* Ends with NULL. */
/* False, with nothing set, for any other name. */
bool config_mechanism_find(tm_str name, config_mechanism *out);

/* What a node or a command logs in with. */
typedef struct config_login {
    config_mechanism mechanism;
    tm_str user, password;
} config_login;

typedef struct config_sasl {
    int32_t mechanisms; /* A bit for each that is enabled. */
    const char *jaas;
    int64_t reauth_ms;
    int32_t frame_bytes_max; /* Before the login. */
    int32_t failure_delay_ms;

    /* Worked out for each listener. */
    config_pairs users[CONFIG_MECHANISM_COUNT]; /* Names and passwords from the node's file. */
    int64_t session_ms[CONFIG_MECHANISM_COUNT]; /* Zero for no end. */
    config_login login; /* To connect to such a listener. Its user is null if there is none. */
} config_sasl;

static inline bool config_sasl_offers(const config_sasl *sasl, config_mechanism mechanism) {
    return (sasl->mechanisms & 1 << mechanism) != 0;
}

/* One login module of sasl.jaas.config. */
typedef struct {
    tm_str user, password; /* Both null, or neither. */
    config_pairs users;    /* The user_NAME options. */
} config_jaas;

/* NULL, or a clause that says what is wrong and quotes none of the text. */
const char *config_jaas_parse(tm_str text, tm_arena *arena, config_jaas *out);
/* The same for a name and a password. */
const char *config_user_fault(tm_str name);
const char *config_password_fault(tm_str password);
