/* Who is at the other end of a connection. */
#pragma once

#include "base/bytes.h"

#define AUTH_USER_PREFIX "User:"
#define AUTH_ANONYMOUS AUTH_USER_PREFIX "ANONYMOUS"

/* Its text is NUL-terminated, and its principal does not change once requests are served. */
typedef struct {
    tm_str principal;     /* Such as "User:alice", "User:CN=app,O=Shop" or AUTH_ANONYMOUS. */
    tm_str host;          /* The client's address, with no port or brackets. */
    const char *listener; /* Borrowed. */
    bool is_node;         /* It may do what only nodes may: see auth/trust.h. */
} auth_identity;

/* Anonymous, and no node. `peer` is a link's "host:port". */
auth_identity auth_identity_new(const char *peer, const char *listener);
void auth_identity_set_user(auth_identity *identity, tm_str name);
void auth_identity_free(auth_identity *identity);

/* The principal without "User:". */
static inline tm_str auth_identity_user(const auth_identity *identity) {
    size_t skipped = sizeof AUTH_USER_PREFIX - 1;
    return (tm_str){identity->principal.data + skipped, identity->principal.size - skipped};
}
static inline bool auth_identity_is_anonymous(const auth_identity *identity) {
    return tm_str_is(identity->principal, AUTH_ANONYMOUS);
}
