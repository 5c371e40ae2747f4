/* Reads key stores and trust stores, from PEM or PKCS#12. */
#pragma once

#include <openssl/provider.h>
#include <openssl/x509.h>

#include "config/security.h"

enum { TLS_STORE_BYTES_MAX = 4 << 20 };

typedef struct {
    EVP_PKEY *key;
    int key_count;
    STACK_OF(X509) * certificates;
} tls_store;

/* Each leaves `out` empty if the settings name no such store. Free it even after a failure. A key
 * store's certificates are the key's own, and then its issuers in order. */
TM_MUST_USE tm_rc tls_keystore_read(const config_tls *settings, tls_store *out, tm_error *err);
TM_MUST_USE tm_rc tls_truststore_read(const config_tls *settings, tls_store *out, tm_error *err);
void tls_store_free(tls_store *store);

/* The formats add what they find to `out`. Their messages complete "the store ...". */
typedef struct {
    const char *password, *password_setting;
    bool wants_key;
    const char *key_password;
} tls_store_access;

bool tls_is_pem(tm_bytes content);
TM_MUST_USE tm_rc tls_pem_read(tm_bytes content, const tls_store_access *access, tls_store *out,
                               tm_error *err);
TM_MUST_USE tm_rc tls_pkcs12_read(tm_bytes content, const tls_store_access *access, tls_store *out,
                                  tm_error *err);

/* For a second try at what did not decrypt: Java 8 and OpenSSL 1 used RC2, RC4 and DES. Loads them
 * into *legacy, for OSSL_PROVIDER_unload. False if it has them already, or the system lacks them.
 */
bool tls_load_old_ciphers(OSSL_PROVIDER **legacy);

/* The first cause in OpenSSL's error queue, which it empties. */
const char *tls_library_error(void);
