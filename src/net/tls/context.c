/* A net_tls: the generation in force, and the noticing of changed files. */
#include "net/tls/context.h"

#include <openssl/pem.h>
#include <sys/stat.h>

#include "base/logger.h"
#include "net/driver.h"
#include "net/tls/certificate.h"
#include "net/tls/generation.h"

/* Of the key store and the trust store. Any write, rename or new link target changes it. */
typedef struct {
    int64_t inode[2], size[2], changed_ns[2];
} file_stamp;

struct net_tls {
    tm_dialer dialer;
    const config_security *security;
    net_tls_use use;
    tls_name_rules *rules;
    pthread_mutex_t mutex; /* Guards `current`, but for the refresher's own reading. */
    tls_generation current;
    _Atomic uint64_t reloads;
    file_stamp seen, tried;
    bool tries_again; /* What was tried is not valid yet, or could not be read. */
};

static file_stamp stamp_files(const config_tls *settings) {
    const char *paths[] = {settings->keystore.location, settings->truststore.location};
    file_stamp stamp = {0};
    for (size_t i = 0; i < TM_COUNT(paths); i++) {
        struct stat status;
        if (paths[i] == NULL || stat(paths[i], &status) != 0) continue;
        stamp.inode[i] = (int64_t)status.st_ino;
        stamp.size[i] = status.st_size;
        stamp.changed_ns[i] = status.st_ctim.tv_sec * 1000000000 + status.st_ctim.tv_nsec;
    }
    return stamp;
}

static bool is_same(const file_stamp *a, const file_stamp *b) {
    return memcmp(a, b, sizeof *a) == 0;
}

static tm_link *dial(const tm_dialer *dialer, tm_loop *loop, const char *host, uint16_t port) {
    return net_link_connect(TM_CONTAINER_OF(loop, net_loop, base), host, port,
                            TM_CONTAINER_OF(dialer, net_tls, dialer));
}

/* Whoever shows this node's name is a node, and issuers that use only subjectAltName leave the
 * subject of every certificate empty. */
static tm_rc check_own_name(const net_tls *tls, const tls_generation *generation, tm_error *err) {
    if (!tls->use.for_nodes || !tls->use.accepts || config_uses_sasl(tls->security) ||
        !config_authenticates(tls->security))
        return TM_OK;
    char *name = tls_context_name_of(tls, tls_generation_certificate(generation));
    bool is_empty = name != NULL && name[0] == '\0';
    free(name);
    if (!is_empty) return TM_OK;
    tm_fail(err, TM_INVALID,
            "the certificate's subject gives an empty name, so any client with such a certificate "
            "would be taken for a node");
    return tm_hint(err, "Issue one with a subject such as CN=node, or have nodes log in by SASL.");
}

static tm_rc load(net_tls *tls, tm_error *err) {
    const config_tls *settings = &tls->security->tls;
    char problem[256];
    tls->rules = tls_name_rules_parse(settings->principal_rules != NULL ? settings->principal_rules
                                                                        : "DEFAULT",
                                      problem, sizeof problem);
    if (tls->rules == NULL)
        return tm_fail(err, TM_INVALID, "ssl.principal.mapping.rules: %s", problem);
    tls->seen = tls->tried = stamp_files(settings);
    TM_TRY(tls_generation_load(settings, tls->use, &tls->current, err));
    TM_TRY(check_own_name(tls, &tls->current, err));
    /* The node's other listeners may still be of use, and a reload will mend this one. */
    if (tls_generation_check_dates(&tls->current, err) != TM_OK) {
        TM_LOG_ERROR("peers will refuse this certificate", TM_STR("listener", tls->security->name),
                     TM_STR("cause", err->message));
    }
    return TM_OK;
}

tm_rc net_tls_open(const config_security *security, net_tls_use use, net_tls **out, tm_error *err) {
    net_tls *tls = TM_NEW(net_tls);
    *tls = (net_tls){.dialer = {.dial = dial}, .security = security, .use = use};
    pthread_mutex_init(&tls->mutex, NULL);
    if (load(tls, err) != TM_OK) {
        net_tls_free(tls);
        return err->code;
    }
    *out = tls;
    return TM_OK;
}

void net_tls_free(net_tls *tls) {
    if (tls == NULL) return;
    tls_generation_free(&tls->current);
    tls_name_rules_free(tls->rules);
    pthread_mutex_destroy(&tls->mutex);
    free(tls);
}

const tm_dialer *net_tls_dialer(net_tls *tls) {
    return tls != NULL ? &tls->dialer : NULL;
}

void net_tls_refresh(net_tls *tls) {
    const config_tls *settings = &tls->security->tls;
    file_stamp stamp = stamp_files(settings);
    bool is_settled = is_same(&stamp, &tls->seen);
    bool is_new = !is_same(&stamp, &tls->tried);
    tls->seen = stamp;
    if (!is_settled || (!is_new && !tls->tries_again)) return;
    tls->tried = stamp;

    tls_generation other;
    tm_error err;
    tm_rc rc = tls_generation_load(settings, tls->use, &other, &err);
    if (rc == TM_OK)
        rc = tls_generation_check_successor(&tls->current, &other, settings, tls->use, &err);
    if (rc == TM_OK) rc = check_own_name(tls, &other, &err);
    tls->tries_again = rc == TM_BUSY;
    if (rc == TM_OK) {
        pthread_mutex_lock(&tls->mutex);
        tls_generation old = tls->current;
        tls->current = other;
        other = old;
        tls->reloads++;
        pthread_mutex_unlock(&tls->mutex);
        const X509 *own = tls_generation_certificate(&tls->current);
        tls_time_text expiry = {"never"};
        if (own != NULL) expiry = tls_time_format(X509_get0_notAfter(own));
        TM_LOG_INFO("reloaded certificates", TM_STR("listener", tls->security->name),
                    TM_STR("expires", expiry.text));
    } else if (is_new) {
        TM_LOG_ERROR("kept the old certificates, since the new ones cannot be used",
                     TM_STR("listener", tls->security->name), TM_STR("cause", err.message),
                     TM_STR("hint", err.hint[0] != '\0' ? err.hint : "Write the file again."));
    }
    tls_generation_free(&other);
}

uint64_t net_tls_generation(const net_tls *tls) {
    return tls->reloads;
}

int64_t net_tls_expiry_seconds(net_tls *tls) {
    pthread_mutex_lock(&tls->mutex);
    const X509 *own = tls_generation_certificate(&tls->current);
    int64_t seconds = own != NULL ? tls_time_seconds(X509_get0_notAfter(own)) : 0;
    pthread_mutex_unlock(&tls->mutex);
    return seconds;
}

SSL *tls_context_new_ssl(net_tls *tls) {
    pthread_mutex_lock(&tls->mutex);
    SSL *ssl = SSL_new(tls->current.context);
    pthread_mutex_unlock(&tls->mutex);
    return ssl;
}

net_tls_use tls_context_use(const net_tls *tls) {
    return tls->use;
}

const config_security *tls_context_security(const net_tls *tls) {
    return tls->security;
}

char *tls_context_name_of(const net_tls *tls, const X509 *certificate) {
    char *subject = tls_name_text(X509_get_subject_name(certificate));
    char *name = tls_name_rules_apply(tls->rules, subject);
    free(subject);
    return name;
}

/* ---- For other libraries ---- */

static char *take_text(BIO *memory) {
    char *bytes = NULL;
    long size = BIO_get_mem_data(memory, &bytes);
    char *text = size > 0 ? tm_format("%.*s", (int)size, bytes) : NULL;
    BIO_free(memory);
    return text;
}

static char *certificates_text(const tls_store *store) {
    BIO *memory = BIO_new(BIO_s_mem());
    for (int i = 0; i < sk_X509_num(store->certificates); i++)
        PEM_write_bio_X509(memory, sk_X509_value(store->certificates, i));
    return take_text(memory);
}

static void export_suites(SSL_CTX *context, net_tls_export *out) {
    if (SSL_CTX_get_min_proto_version(context) == TLS1_2_VERSION) out->versions |= CONFIG_TLS_1_2;
    if (SSL_CTX_get_max_proto_version(context) == TLS1_3_VERSION) out->versions |= CONFIG_TLS_1_3;
    tm_buf names = {0};
    STACK_OF(SSL_CIPHER) *suites = SSL_CTX_get_ciphers(context);
    for (int i = 0; i < sk_SSL_CIPHER_num(suites); i++) {
        const SSL_CIPHER *suite = sk_SSL_CIPHER_value(suites, i);
        bool is_1_2 = SSL_CIPHER_get_kx_nid(suite) != NID_kx_any;
        if ((out->versions & (is_1_2 ? CONFIG_TLS_1_2 : CONFIG_TLS_1_3)) == 0) continue;
        TM_VEC_PUSH(&out->suites, SSL_CIPHER_get_protocol_id(suite));
        if (is_1_2)
            tm_buf_format(&names, "%s%s", names.size > 0 ? ":" : "", SSL_CIPHER_get_name(suite));
    }
    out->suites_1_2 = (char *)names.data;
}

net_tls_export net_tls_export_new(net_tls *tls) {
    net_tls_export out = {0};
    BIO *key = BIO_new(BIO_s_secmem());
    pthread_mutex_lock(&tls->mutex);
    const tls_generation *g = &tls->current;
    if (g->keys.key != NULL) PEM_write_bio_PrivateKey(key, g->keys.key, NULL, NULL, 0, NULL, NULL);
    out.chain = certificates_text(&g->keys);
    out.trusted = certificates_text(&g->trust);
    export_suites(g->context, &out);
    pthread_mutex_unlock(&tls->mutex);
    out.key = take_text(key);
    return out;
}

void net_tls_export_free(net_tls_export *exported) {
    if (exported->key != NULL) OPENSSL_cleanse(exported->key, strlen(exported->key));
    free(exported->key);
    free(exported->chain);
    free(exported->trusted);
    free(exported->suites_1_2);
    TM_VEC_FREE(&exported->suites);
}
