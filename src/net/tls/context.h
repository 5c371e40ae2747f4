/* What a session needs of its net_tls. Private to this folder. */
#pragma once

#include <openssl/ssl.h>

#include "net/tls/name_rules.h"
#include "net/tls/tls.h"

SSL *tls_context_new_ssl(net_tls *tls); /* Or NULL. */
net_tls_use tls_context_use(const net_tls *tls);
const config_security *tls_context_security(const net_tls *tls);
/* The user's name for a certificate, owned. NULL if no rule matches its subject. */
char *tls_context_name_of(const net_tls *tls, const X509 *certificate);

/* suites.c. Applies ssl.enabled.protocols and ssl.cipher.suites. */
TM_MUST_USE tm_rc tls_choose_suites(SSL_CTX *context, const config_tls *settings, tm_error *err);
