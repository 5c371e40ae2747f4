/* A listener's side of one connection's SASL login, on its loop: the handshake, the tokens, the
 * pause before a refusal, and the session's end. Its owner carries the messages. */
#pragma once

#include <stdatomic.h>

#include "auth/identity.h"
#include "base/loop.h"
#include "config/sasl.h"
#include "meta/image.h"
#include "wire/gen/sasl.h"

typedef struct auth_login auth_login;

typedef enum { AUTH_AWAITS_HANDSHAKE, AUTH_AWAITS_TOKEN, AUTH_LOGGED_IN, AUTH_REFUSED } auth_state;

/* The response is borrowed. After an error in it, close the connection. It may free the login. */
typedef void auth_login_answer(void *context, const wire_sasl_authenticate_response *response);

/* Borrows all. The identity gets its user at the first success, and never another. */
auth_login *auth_login_new(tm_loop *loop, const config_sasl *sasl, auth_identity *identity,
                           const char *peer);
void auth_login_free(auth_login *login); /* In any state. NULL is allowed. */

auth_state auth_login_state(const auth_login *login);
bool auth_login_has_expired(const auth_login *login);
/* Begins a login, or the next one of a session that has an end. */
wire_sasl_handshake_response auth_login_handshake(auth_login *login, tm_str mechanism,
                                                  tm_arena *arena);
/* In AUTH_AWAITS_TOKEN, and one at a time. Calls `answer` once, now or later. */
void auth_login_take(auth_login *login, const meta_image *image, tm_bytes token,
                     auth_login_answer *answer, void *context);

/* Of the whole process. */
typedef struct {
    _Atomic int64_t accepted, renewed, refused, expired;
} auth_login_counts;
extern auth_login_counts auth_logins;
