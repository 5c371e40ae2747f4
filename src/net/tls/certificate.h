/* What a certificate says, as text. Each result is owned, and is the certificate's author's text.
 */
#pragma once

#include <openssl/x509.h>

#include "base/core.h"

/* Exactly as Java's X500Principal writes it, so that ACLs made for Kafka name the same users. */
char *tls_name_text(const X509_NAME *name);
/* Its host names and addresses, each followed by a space. */
char *tls_hosts_text(const X509 *certificate);

typedef struct {
    char text[32];
} tls_time_text;

tls_time_text tls_time_format(const ASN1_TIME *time);
int64_t tls_time_seconds(const ASN1_TIME *time);

/* What an X509_V_ERR code says of it, as a clause such as "expired at ...". `host` is the one that
 * was dialled, or NULL. */
char *tls_certificate_fault(const X509 *certificate, int code, const char *host);
