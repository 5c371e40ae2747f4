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

extern const char *const config_mechanism_names[]; /* Ends with NULL. */
/* False, with nothing set, for any other name. */
bool config_mechanism_find(tm_str name, config_mechanism *out);

/* What a node or a command logs in with. */
typedef struct config_login {
    config_mechanism mechanism;
    tm_str user, password;
} config_login;

/* How a listener lets clients log in. */
typedef struct config_sasl {
    int32_t mechanisms;                         /* A bit for each that is enabled. */
    config_pairs users[CONFIG_MECHANISM_COUNT]; /* Names and passwords from the node's file. */
    int64_t reauth_ms;                          /* Zero for sessions without end. */
    int32_t frame_bytes_max;                    /* Before the login. */
    int32_t failure_delay_ms;
} config_sasl;

/* One login module of sasl.jaas.config. */
typedef struct {
    bool is_scram;
    tm_str user, password; /* Both null, or neither. */
    config_pairs users;    /* The user_NAME options. */
} config_jaas;

/* NULL, or a clause that says what is wrong and quotes none of the text. */
const char *config_jaas_parse(tm_str text, tm_arena *arena, config_jaas *out);
/* The same for a name and a password. */
const char *config_user_fault(tm_str name);
const char *config_password_fault(tm_str password);
