#include "net/tls/generation.h"

#include <openssl/err.h>
#include <openssl/x509v3.h>

#include "net/tls/certificate.h"
#include "net/tls/context.h"

/* A longer list of acceptable issuers would not fit the handshake that Java allows. */
enum { NAMED_ISSUERS_MAX = 64 };

X509 *tls_generation_certificate(const tls_generation *generation) {
    return sk_X509_value(generation->keys.certificates, 0);
}

static tm_rc use_keys(tls_generation *g, tm_error *err) {
    if (g->keys.key == NULL) return TM_OK;
    bool used = SSL_CTX_use_certificate(g->context, tls_generation_certificate(g)) == 1 &&
                SSL_CTX_use_PrivateKey(g->context, g->keys.key) == 1;
    for (int i = 1; used && i < sk_X509_num(g->keys.certificates); i++)
        used = SSL_CTX_add1_chain_cert(g->context, sk_X509_value(g->keys.certificates, i)) == 1;
    if (used) return TM_OK;
    return tm_fail(err, TM_INVALID, "the key store's certificate cannot be used: %s",
                   tls_library_error());
}

static tm_rc use_trust(tls_generation *g, tm_error *err) {
    X509_STORE *store = SSL_CTX_get_cert_store(g->context);
    /* As in Java, whatever the trust store holds is trusted, be it a root or not. */
    X509_STORE_set_flags(store, X509_V_FLAG_PARTIAL_CHAIN);
    int count = sk_X509_num(g->trust.certificates);
    bool used = count > 0 || SSL_CTX_set_default_verify_paths(g->context) == 1;
    for (int i = 0; used && i < count; i++) {
        X509 *certificate = sk_X509_value(g->trust.certificates, i);
        used = X509_STORE_add_cert(store, certificate) == 1 &&
               (count > NAMED_ISSUERS_MAX || SSL_CTX_add_client_CA(g->context, certificate) == 1);
    }
    if (used) return TM_OK;
    return tm_fail(err, TM_INVALID, "the trust store cannot be used: %s", tls_library_error());
}

tm_rc tls_generation_load(const config_tls *settings, net_tls_use use, tls_generation *out,
                          tm_error *err) {
    *out = (tls_generation){0};
    TM_TRY(tls_keystore_read(settings, &out->keys, err));
    TM_TRY(tls_truststore_read(settings, &out->trust, err));
    TM_ASSERT(out->keys.key != NULL || !use.accepts);
    ERR_clear_error(); /* Of attempts that were made good, which would be named as a later cause. */
    SSL_CTX *context = out->context = SSL_CTX_new(TLS_method());
    if (context == NULL)
        return tm_fail(err, TM_IO, "could not set up TLS: %s", tls_library_error());
    /* No session is resumed, so every connection is judged by the trust store of its day. */
    SSL_CTX_set_options(context, SSL_OP_NO_TICKET | SSL_OP_NO_RENEGOTIATION |
                                     SSL_OP_NO_COMPRESSION | SSL_OP_CIPHER_SERVER_PREFERENCE);
    SSL_CTX_set_num_tickets(context, 0);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_mode(context, SSL_MODE_NO_AUTO_CHAIN);
    SSL_CTX_set_dh_auto(context, 1);
    TM_TRY(tls_choose_suites(context, settings, err));
    TM_TRY(use_keys(out, err));
    return use_trust(out, err);
}

void tls_generation_free(tls_generation *generation) {
    SSL_CTX_free(generation->context);
    tls_store_free(&generation->keys);
    tls_store_free(&generation->trust);
    ERR_clear_error();
}

static tm_rc refuse(const X509 *certificate, int code, tm_error *err) {
    char *fault = tls_certificate_fault(certificate, code, NULL);
    tm_fail(err, code == X509_V_ERR_CERT_NOT_YET_VALID ? TM_BUSY : TM_INVALID,
            "the key store's certificate %s", fault);
    free(fault);
    return err->code;
}

tm_rc tls_generation_check_dates(const tls_generation *generation, tm_error *err) {
    const X509 *certificate = tls_generation_certificate(generation);
    if (certificate == NULL) return TM_OK;
    /* Zero is for a date that cannot be read, which peers refuse too. */
    int end = X509_cmp_current_time(X509_get0_notAfter(certificate));
    int start = X509_cmp_current_time(X509_get0_notBefore(certificate));
    if (end == 0) return refuse(certificate, X509_V_ERR_ERROR_IN_CERT_NOT_AFTER_FIELD, err);
    if (start == 0) return refuse(certificate, X509_V_ERR_ERROR_IN_CERT_NOT_BEFORE_FIELD, err);
    if (end < 0) return refuse(certificate, X509_V_ERR_CERT_HAS_EXPIRED, err);
    if (start > 0) return refuse(certificate, X509_V_ERR_CERT_NOT_YET_VALID, err);
    return TM_OK;
}

/* What a node with the same trust store would say of its certificate, dates aside. */
static int verify_own(const tls_generation *g, int purpose) {
    X509_STORE_CTX *check = X509_STORE_CTX_new();
    int code = X509_V_ERR_UNSPECIFIED;
    if (X509_STORE_CTX_init(check, SSL_CTX_get_cert_store(g->context),
                            tls_generation_certificate(g), g->keys.certificates) == 1) {
        X509_STORE_CTX_set_flags(check, X509_V_FLAG_NO_CHECK_TIME);
        X509_STORE_CTX_set_purpose(check, purpose);
        code = X509_verify_cert(check) == 1 ? X509_V_OK : X509_STORE_CTX_get_error(check);
    }
    X509_STORE_CTX_free(check);
    return code;
}

static tm_rc check_still_trusted(const tls_generation *current, const tls_generation *next,
                                 int purpose, tm_error *err) {
    int code = verify_own(next, purpose);
    if (code == X509_V_OK || verify_own(current, purpose) != X509_V_OK) return TM_OK;
    if (code == X509_V_ERR_INVALID_PURPOSE && purpose == X509_PURPOSE_SSL_SERVER)
        return tm_fail(err, TM_INVALID, "the key store's certificate is not for servers");
    refuse(tls_generation_certificate(next), code, err);
    return tm_hint(err, "Nodes would refuse each other. Add a new authority to every trust store "
                        "first, and remove an old one last.");
}

static tm_rc check_subject_is_kept(const X509 *current, const X509 *next, tm_error *err) {
    char *before = tls_name_text(X509_get_subject_name(current));
    char *after = tls_name_text(X509_get_subject_name(next));
    tm_rc rc = TM_OK;
    if (strcmp(before, after) != 0) {
        tm_fail(err, TM_INVALID, "the certificate's subject is %s, but was %s", after, before);
        rc = tm_hint(err, "Restart the node to change it, or set ssl.allow.dn.changes.");
    }
    free(before);
    free(after);
    return rc;
}

static tm_rc check_hosts_are_kept(const X509 *current, const X509 *next, tm_error *err) {
    char *before = tls_hosts_text(current);
    char *hosts = tls_hosts_text(next);
    char *after = tm_format(" %s", hosts);
    tm_rc rc = TM_OK;
    char *rest = NULL;
    for (char *host = strtok_r(before, " ", &rest); host != NULL && rc == TM_OK;
         host = strtok_r(NULL, " ", &rest)) {
        char *word = tm_format(" %s ", host);
        if (strcasestr(after, word) == NULL) {
            tm_fail(err, TM_INVALID, "the certificate is no longer for %s", host);
            rc = tm_hint(err, "Restart the node to drop a name, or set ssl.allow.san.changes.");
        }
        free(word);
    }
    free(before);
    free(hosts);
    free(after);
    return rc;
}

tm_rc tls_generation_check_successor(const tls_generation *current, const tls_generation *next,
                                     const config_tls *settings, net_tls_use use, tm_error *err) {
    const X509 *before = tls_generation_certificate(current);
    const X509 *after = tls_generation_certificate(next);
    if (after == NULL) return TM_OK;
    if (X509_cmp(before, after) != 0) TM_TRY(tls_generation_check_dates(next, err));
    if (!settings->allows_subject_changes) TM_TRY(check_subject_is_kept(before, after, err));
    if (!settings->allows_host_changes) TM_TRY(check_hosts_are_kept(before, after, err));
    if (!use.for_nodes) return TM_OK;
    if (use.accepts) TM_TRY(check_still_trusted(current, next, X509_PURPOSE_SSL_SERVER, err));
    if (use.accepts && settings->client_auth == CONFIG_CLIENT_AUTH_NONE) return TM_OK;
    return check_still_trusted(current, next, X509_PURPOSE_SSL_CLIENT, err);
}
