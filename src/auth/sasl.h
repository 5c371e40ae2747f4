/* Both sides of PLAIN and SCRAM, as state machines with no I/O, clock or chance. Each takes a token
 * and says what comes next. Free one by freeing its arena, where all that it returns lives. */
#pragma once

#include "auth/scram.h"

enum { AUTH_TOKEN_BYTES_MAX = 8192 };

typedef enum {
    AUTH_CONTINUE, /* Send `reply`, and pass in the next token. */
    AUTH_STRETCH,  /* Work out `recipe`, and pass in the salted password. */
    AUTH_DONE,     /* A server sends `reply`, which may be empty. */
    AUTH_FAILED,   /* `failure` says why. */
} auth_step;

/* Whom a server knows. The file's users come before the stored ones. */
typedef struct {
    config_pairs file_users;
    const meta_image *image;
} auth_accounts;

/* To begin, set the first two and leave the rest zero. */
typedef struct {
    config_mechanism mechanism;
    auth_random_text nonce;

    tm_str reply;
    auth_recipe recipe;
    tm_str user;         /* As claimed, until AUTH_DONE. Null if the token did not get that far. */
    const char *failure; /* For the log. The client must not learn it. */
    tm_arena arena;

    enum { AUTH_SERVER_FIRST, AUTH_SERVER_FINAL, AUTH_SERVER_WAITING, AUTH_SERVER_ENDED } stage;
    bool is_known;
    meta_credential credential;
    tm_str file_password, whole_nonce, transcript;
    auth_key proof;
} auth_sasl_server;

auth_step auth_sasl_server_take(auth_sasl_server *s, auth_accounts accounts, tm_bytes token);
auth_step auth_sasl_server_stretched(auth_sasl_server *s, const auth_key *salted);

/* To begin, set the first two, leave the rest zero, and call auth_sasl_client_start. */
typedef struct {
    const config_login *login;
    auth_random_text nonce;

    tm_str reply;
    auth_recipe recipe;
    const char *failure;
    tm_arena arena;

    enum { AUTH_CLIENT_FIRST, AUTH_CLIENT_WAITING, AUTH_CLIENT_FINAL, AUTH_CLIENT_ENDED } stage;
    tm_str whole_nonce, transcript;
    auth_key server_signature;
} auth_sasl_client;

void auth_sasl_client_start(auth_sasl_client *c); /* Sets `reply`. */
auth_step auth_sasl_client_take(auth_sasl_client *c, tm_bytes token);
auth_step auth_sasl_client_stretched(auth_sasl_client *c, const auth_key *salted);
