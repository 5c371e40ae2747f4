#include "net/tls/stores.h"

#include <errno.h>
#include <fcntl.h>
#include <openssl/err.h>
#include <openssl/x509v3.h>
#include <unistd.h>

#include "base/memory.h"
#include "config/text.h"

static const uint32_t jks_magic = 0xfeedfeed, jceks_magic = 0xcececece;

const char *tls_library_error(void) {
    const char *reason = ERR_reason_error_string(ERR_peek_error());
    ERR_clear_error();
    return reason != NULL ? reason : "OpenSSL gives no reason";
}

bool tls_load_old_ciphers(OSSL_PROVIDER **legacy) {
    if (*legacy != NULL) return false;
    *legacy = OSSL_PROVIDER_try_load(NULL, "legacy", 1);
    if (*legacy != NULL) ERR_clear_error();
    return *legacy != NULL;
}

/* `content` has room for one byte past the limit, so that a key is never left behind by a move. */
static tm_rc read_file(const char *path, uint8_t *content, size_t *size, tm_error *err) {
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    ssize_t got = file < 0 ? -1 : 1;
    while (got > 0 && *size <= TLS_STORE_BYTES_MAX) {
        got = read(file, content + *size, TLS_STORE_BYTES_MAX + 1 - *size);
        if (got > 0) *size += (size_t)got;
    }
    int number = errno;
    if (file >= 0) close(file);
    if (got < 0) {
        bool may_pass =
            number != ENOENT && number != ENOTDIR && number != EISDIR && number != EACCES;
        return tm_fail(err, may_pass ? TM_BUSY : TM_INVALID, "cannot be read: %s",
                       strerror(number));
    }
    if (*size == 0) return tm_fail(err, TM_INVALID, "is empty");
    if (*size <= TLS_STORE_BYTES_MAX) return TM_OK;
    return tm_fail(err, TM_INVALID, "is above %d MiB", TLS_STORE_BYTES_MAX >> 20);
}

static tm_rc parse_file(tm_bytes content, const char *kind, const config_tls_store *settings,
                        const tls_store_access *access, tls_store *out, tm_error *err) {
    uint32_t magic = content.size >= 4 ? tm_load_be32(content.data) : 0;
    if (magic == jks_magic || magic == jceks_magic) {
        tm_fail(err, TM_INVALID, "is in Java's own %s format, which tidemark cannot read",
                magic == jks_magic ? "JKS" : "JCEKS");
        return tm_hint(err,
                       "Convert it with `keytool -importkeystore -srckeystore FILE%s -destkeystore "
                       "NEW.p12 -deststoretype PKCS12`, and name the new file here.",
                       magic == jks_magic ? "" : " -srcstoretype JCEKS");
    }
    bool is_pem = tls_is_pem(content);
    if (settings->type != NULL && is_pem != config_is_word(tm_str_of(settings->type), "PEM")) {
        tm_fail(err, TM_INVALID, "is %sPEM, but ssl.%s.type is %s", is_pem ? "" : "not ", kind,
                settings->type);
        return tm_hint(err, "Without ssl.%s.type, PEM and PKCS#12 are told apart by content.",
                       kind);
    }
    return (is_pem ? tls_pem_read : tls_pkcs12_read)(content, access, out, err);
}

static tm_rc load_file(const char *kind, const config_tls_store *settings,
                       const tls_store_access *access, tls_store *out, tm_error *err) {
    uint8_t *content = tm_realloc(NULL, TLS_STORE_BYTES_MAX + 1, 1);
    size_t size = 0;
    tm_rc rc = read_file(settings->location, content, &size, err);
    if (rc == TM_OK) rc = parse_file((tm_bytes){content, size}, kind, settings, access, out, err);
    OPENSSL_cleanse(content, size);
    free(content);
    return rc;
}

static tm_rc load_text(const char *text, const tls_store_access *access, tls_store *out,
                       tm_error *err) {
    tm_bytes content = {(const uint8_t *)text, strlen(text)};
    if (tls_is_pem(content)) return tls_pem_read(content, access, out, err);
    tm_fail(err, TM_INVALID, "is not PEM text");
    return tm_hint(err, "It takes what a PEM file holds, from -----BEGIN on, and not a path.");
}

/* Puts the setting before the message, which is a clause. */
static tm_rc blame(const char *setting, const char *path, tm_error *err) {
    tm_error cause = *err;
    tm_arena arena = {0};
    tm_fail(err, cause.code, "%s %s%s%s", setting,
            path != NULL ? config_quote(&arena, tm_str_of(path)) : "", path != NULL ? " " : "",
            cause.message);
    tm_arena_free(&arena);
    ERR_clear_error();
    return tm_hint(err, "%s", cause.hint);
}

/* Moves the first certificate that follows the end of `chain` from the store to it. */
static bool extend_chain(tls_store *store, STACK_OF(X509) * chain) {
    X509 *last = sk_X509_value(chain, sk_X509_num(chain) - 1);
    if (last != NULL && X509_self_signed(last, 0) == 1) return false;
    for (int i = 0; i < sk_X509_num(store->certificates); i++) {
        X509 *next = sk_X509_value(store->certificates, i);
        if (last != NULL ? X509_check_issued(next, last) != X509_V_OK
                         : X509_check_private_key(next, store->key) != 1)
            continue;
        return sk_X509_push(chain, sk_X509_delete(store->certificates, i)) > 0;
    }
    return false;
}

static tm_rc order_chain(tls_store *store, tm_error *err) {
    if (store->key == NULL) {
        tm_fail(err, TM_INVALID, "holds no private key");
        return tm_hint(err, "A key store holds both: for PEM, `cat node.key node.crt >node.pem`.");
    }
    if (store->key_count > 1)
        return tm_fail(err, TM_INVALID, "holds %d private keys, not one", store->key_count);
    if (sk_X509_num(store->certificates) == 0) {
        tm_fail(err, TM_INVALID, "holds no certificate");
        return tm_hint(err, "A key store holds both: for PEM, `cat node.key node.crt >node.pem`.");
    }
    STACK_OF(X509) *chain = sk_X509_new_null();
    while (extend_chain(store, chain)) continue;
    ERR_clear_error();
    sk_X509_pop_free(store->certificates, X509_free);
    store->certificates = chain;
    if (sk_X509_num(chain) > 0) return TM_OK;
    return tm_fail(err, TM_INVALID, "holds no certificate that belongs to the private key");
}

tm_rc tls_keystore_read(const config_tls *settings, tls_store *out, tm_error *err) {
    static const char chain_setting[] = "ssl.keystore.certificate.chain";
    const config_tls_store *store = &settings->keystore;
    tls_store_access access = {store->password, "ssl.keystore.password", true,
                               settings->key_password};
    *out = (tls_store){0};
    if (settings->key == NULL && store->location == NULL) return TM_OK;
    out->certificates = sk_X509_new_null();
    if (settings->key == NULL) {
        if (load_file("keystore", store, &access, out, err) == TM_OK &&
            order_chain(out, err) == TM_OK)
            return TM_OK;
        return blame("ssl.keystore.location", store->location, err);
    }
    if (load_text(settings->key, &access, out, err) != TM_OK)
        return blame("ssl.keystore.key", NULL, err);
    if (out->key == NULL) return tm_fail(err, TM_INVALID, "ssl.keystore.key holds no private key");
    access.wants_key = false;
    if (load_text(store->certificates, &access, out, err) == TM_OK &&
        order_chain(out, err) == TM_OK)
        return TM_OK;
    return blame(chain_setting, NULL, err);
}

tm_rc tls_truststore_read(const config_tls *settings, tls_store *out, tm_error *err) {
    const config_tls_store *store = &settings->truststore;
    tls_store_access access = {store->password, "ssl.truststore.password"};
    *out = (tls_store){0};
    if (store->certificates == NULL && store->location == NULL) return TM_OK;
    out->certificates = sk_X509_new_null();
    tm_rc rc = store->certificates != NULL ? load_text(store->certificates, &access, out, err)
                                           : load_file("truststore", store, &access, out, err);
    if (rc == TM_OK && sk_X509_num(out->certificates) == 0)
        rc = tm_fail(err, TM_INVALID, "holds no certificate");
    if (rc == TM_OK) return TM_OK;
    if (store->certificates != NULL) return blame("ssl.truststore.certificates", NULL, err);
    return blame("ssl.truststore.location", store->location, err);
}

void tls_store_free(tls_store *store) {
    EVP_PKEY_free(store->key);
    sk_X509_pop_free(store->certificates, X509_free);
    *store = (tls_store){0};
}
