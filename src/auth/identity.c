#include "auth/identity.h"

#include "base/memory.h"

static tm_str host_of(const char *peer) {
    const char *colon = strrchr(peer, ':');
    tm_str host = {peer, colon != NULL ? (size_t)(colon - peer) : strlen(peer)};
    if (host.size >= 2 && host.data[0] == '[') host = (tm_str){host.data + 1, host.size - 2};
    return tm_str_of(tm_format("%.*s", TM_STR_ARGS(host)));
}

auth_identity auth_identity_new(const char *peer, const char *listener) {
    return (auth_identity){.principal = tm_str_of(tm_strdup(AUTH_ANONYMOUS)),
                           .host = host_of(peer != NULL ? peer : ""),
                           .listener = listener};
}

void auth_identity_set_user(auth_identity *identity, tm_str name) {
    char *principal = tm_format(AUTH_USER_PREFIX "%.*s", TM_STR_ARGS(name));
    free((char *)identity->principal.data);
    identity->principal = tm_str_of(principal);
}

void auth_identity_free(auth_identity *identity) {
    free((char *)identity->principal.data);
    free((char *)identity->host.data);
    *identity = (auth_identity){0};
}
