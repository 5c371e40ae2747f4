/* The parts of the `logins` target that logins.c does not hold. */
#pragma once

#include "config/sasl.h"
#include "fuzz/engine/target.h"
#include "meta/image.h"

enum {
    LOGINS_ACCOUNT,   /* Begins again. The argument picks the mechanism and the client's account. */
    LOGINS_TO_SERVER, /* A token. */
    LOGINS_TO_CLIENT,
    LOGINS_NEW_USER, /* `user NUL password`, who must be able to log in with that and nothing else.
                      */
    LOGINS_JAAS,
    /* To a node that dials: an answer to SaslHandshake, or if the argument is odd SaslAuthenticate.
     */
    LOGINS_ANSWER,
    LOGINS_NAME_RULES, /* `rules NUL subject` */
    LOGINS_PEM,
    LOGINS_HTTP, /* `authorization NUL path` */
    LOGINS_KIND_COUNT,
};

/* Gives the answers among the steps to a link that logs in. Returns whether it opened. */
bool logins_dial(const config_login *login, const fuzz_step *steps, size_t count);
void logins_write_answer(tm_buf *input, const tm_str *token); /* NULL for the handshake's. */
fuzz_shape logins_answer_shape(fuzz_step step);

void logins_check_name_rules(tm_str text);
void logins_check_pem(tm_bytes content);
void logins_seed_certificates(fuzz_seeds *out);

/* `users` are all who may log in. The first is in the node's file, and the rest are in the image.
 */
void logins_check_http(tm_str request, config_pairs users, const meta_image *image);
void logins_seed_http(fuzz_seeds *out, config_pairs users, const meta_image *image);
