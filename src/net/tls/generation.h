/* The stores as they were at one reading, and the OpenSSL context made of them. */
#pragma once

#include <openssl/ssl.h>

#include "net/tls/stores.h"
#include "net/tls/tls.h"

typedef struct {
    tls_store keys, trust;
    SSL_CTX *context;
} tls_generation;

/* Free it even after a failure. */
TM_MUST_USE tm_rc tls_generation_load(const config_tls *settings, net_tls_use use,
                                      tls_generation *out, tm_error *err);
void tls_generation_free(tls_generation *generation);
X509 *tls_generation_certificate(const tls_generation *generation); /* Or NULL. */

/* Whether peers will accept its certificate today. TM_BUSY if it only has to wait for its time. */
TM_MUST_USE tm_rc tls_generation_check_dates(const tls_generation *generation, tm_error *err);
/* Whether `next` may replace `current` without cutting off those who connect now. */
TM_MUST_USE tm_rc tls_generation_check_successor(const tls_generation *current,
                                                 const tls_generation *next,
                                                 const config_tls *settings, net_tls_use use,
                                                 tm_error *err);
