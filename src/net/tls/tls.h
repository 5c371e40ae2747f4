/* The keys, trust and rules of TLS for one listener or one client. Safe on any thread. A reload
 * applies to the connections that begin after it. */
#pragma once

#include "base/loop.h"
#include "config/security.h"

typedef struct net_tls net_tls;

typedef struct {
    bool accepts;   /* So it needs a key. */
    bool for_nodes; /* Nodes connect to each other with it, so they must trust its certificate. */
    bool is_controller;
} net_tls_use;

/* Reads the stores. Borrows `security`. Free it after the workers of the loops that use it. */
TM_MUST_USE tm_rc net_tls_open(const config_security *security, net_tls_use use, net_tls **out,
                               tm_error *err);
void net_tls_free(net_tls *tls);
const tm_dialer *net_tls_dialer(net_tls *tls); /* NULL for NULL. */

/* Loads files that have changed and then stayed the same since the last call, and logs what came of
 * it. It blocks, and is for one thread at a time. */
void net_tls_refresh(net_tls *tls);
uint64_t net_tls_generation(const net_tls *tls); /* Rises with each reload. */
int64_t net_tls_expiry_seconds(net_tls *tls); /* Of its certificate, in Unix time; zero if none. */

/* What is in force, for a library that does TLS by itself. Text is PEM, or NULL for none. */
typedef struct {
    char *key, *chain, *trusted;
    char *suites_1_2;        /* As OpenSSL names them, with colons. */
    TM_VEC(uint16_t) suites; /* Of both versions, by their numbers. */
    int32_t versions;        /* Those of the enabled ones that have a suite. */
} net_tls_export;

net_tls_export net_tls_export_new(net_tls *tls);
void net_tls_export_free(net_tls_export *exported);
