#include "http/tls.h"

#include <gnutls/abstract.h>
#include <gnutls/gnutls.h>
#include <gnutls/x509.h>

#include "base/logger.h"
#include "base/memory.h"

struct http_keys {
    atomic_int references;
    uint64_t generation;
    gnutls_certificate_credentials_t credentials;
    gnutls_priority_t priorities;
};

static gnutls_datum_t datum_of(char *text) {
    return (gnutls_datum_t){(unsigned char *)text, (unsigned)strlen(text)};
}

static bool is_listed(const net_tls_export *exported, const unsigned char id[2]) {
    TM_EACH (suite, exported->suites.items, exported->suites.count) {
        if (*suite == (id[0] << 8 | id[1])) return true;
    }
    return false;
}

/* GnuTLS takes no list of suites, only of their parts. */
static int set_priorities(http_keys *keys, const net_tls_export *exported) {
    tm_buf text = {0};
    tm_buf_format(&text, "NORMAL:-VERS-ALL:-CIPHER-ALL:-MAC-ALL:-KX-ALL%s%s",
                  (exported->versions & CONFIG_TLS_1_3) != 0 ? ":+VERS-TLS1.3" : "",
                  (exported->versions & CONFIG_TLS_1_2) != 0 ? ":+VERS-TLS1.2" : "");
    unsigned char id[2];
    gnutls_kx_algorithm_t exchange;
    gnutls_cipher_algorithm_t cipher;
    gnutls_mac_algorithm_t mac;
    for (size_t i = 0; gnutls_cipher_suite_info(i, id, &exchange, &cipher, &mac, NULL); i++) {
        if (!is_listed(exported, id)) continue;
        tm_buf_format(&text, ":+%s:+%s", gnutls_cipher_get_name(cipher), gnutls_mac_get_name(mac));
        if (exchange != GNUTLS_KX_UNKNOWN)
            tm_buf_format(&text, ":+%s", gnutls_kx_get_name(exchange));
    }
    int status = gnutls_priority_init(&keys->priorities, (const char *)text.data, NULL);
    tm_buf_free(&text);
    return status;
}

/* GnuTLS itself refuses a client that shows no certificate where one is required. */
static int verify_client(gnutls_session_t session) {
    unsigned count = 0;
    if (gnutls_certificate_get_peers(session, &count) == NULL) return 0;
    gnutls_typed_vdata_st purpose = {GNUTLS_DT_KEY_PURPOSE_OID,
                                     (unsigned char *)GNUTLS_KP_TLS_WWW_CLIENT};
    unsigned faults = GNUTLS_CERT_INVALID;
    if (gnutls_certificate_verify_peers(session, &purpose, 1, &faults) == 0 && faults == 0)
        return 0;
    gnutls_datum_t text = {0};
    gnutls_certificate_verification_status_print(faults, GNUTLS_CRT_X509, &text, 0);
    TM_LOG_WARN("refused the certificate of an HTTPS client", TM_STR("cause", (char *)text.data));
    gnutls_free(text.data);
    return GNUTLS_E_CERTIFICATE_ERROR;
}

static int set_trust(gnutls_certificate_credentials_t credentials, const net_tls_export *exported) {
    gnutls_certificate_set_verify_function(credentials, verify_client);
    if (exported->trusted == NULL) return gnutls_certificate_set_x509_system_trust(credentials);
    gnutls_datum_t trusted = datum_of(exported->trusted);
    return gnutls_certificate_set_x509_trust_mem(credentials, &trusted, GNUTLS_X509_FMT_PEM);
}

void http_keys_unref(http_keys *keys) {
    if (keys == NULL || --keys->references > 0) return;
    if (keys->priorities != NULL) gnutls_priority_deinit(keys->priorities);
    if (keys->credentials != NULL) gnutls_certificate_free_credentials(keys->credentials);
    free(keys);
}

static int load_keys(const http_node *self, http_keys *keys) {
    net_tls_export exported = net_tls_export_new(self->tls);
    gnutls_datum_t chain = datum_of(exported.chain);
    gnutls_datum_t key = datum_of(exported.key);
    int status = gnutls_certificate_allocate_credentials(&keys->credentials);
    if (status >= 0)
        status = gnutls_certificate_set_x509_key_mem(keys->credentials, &chain, &key,
                                                     GNUTLS_X509_FMT_PEM);
    if (status >= 0) status = set_priorities(keys, &exported);
    if (status >= 0 && self->config->http.security.tls.client_auth != CONFIG_CLIENT_AUTH_NONE)
        status = set_trust(keys->credentials, &exported);
    net_tls_export_free(&exported);
    return status;
}

static int follow_reload(const http_node *self, http_keys **latest) {
    uint64_t generation = net_tls_generation(self->tls);
    if (*latest != NULL && (*latest)->generation == generation) return 0;
    http_keys *keys = TM_NEW(http_keys);
    keys->references = 1;
    keys->generation = generation;
    int status = load_keys(self, keys);
    if (status < 0) {
        http_keys_unref(keys);
        return status;
    }
    TM_LOG_DEBUG("loaded the keys of HTTPS", TM_I64("reloads", (int64_t)generation));
    http_keys_unref(*latest);
    *latest = keys;
    return 0;
}

static gnutls_session_t session_of(struct MHD_Connection *connection) {
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_GNUTLS_SESSION)->tls_session;
}

http_keys *http_tls_begin(const http_node *self, http_keys **latest,
                          struct MHD_Connection *connection) {
    gnutls_session_t session = session_of(connection);
    int32_t client_auth = self->config->http.security.tls.client_auth;
    if (client_auth != CONFIG_CLIENT_AUTH_NONE) {
        gnutls_certificate_server_set_request(session, client_auth == CONFIG_CLIENT_AUTH_REQUIRED
                                                           ? GNUTLS_CERT_REQUIRE
                                                           : GNUTLS_CERT_REQUEST);
    }
    int status = follow_reload(self, latest);
    if (status >= 0) status = gnutls_priority_set(session, (*latest)->priorities);
    if (status >= 0)
        status = gnutls_credentials_set(session, GNUTLS_CRD_CERTIFICATE, (*latest)->credentials);
    if (status < 0) {
        TM_LOG_WARN("could not offer HTTPS", TM_STR("cause", gnutls_strerror(status)));
        return NULL;
    }
    (*latest)->references++;
    return *latest;
}

/* A session holds its own reference to the priorities, but not to the credentials. */
void http_tls_end(http_keys *keys, struct MHD_Connection *connection) {
    if (keys == NULL) return;
    gnutls_credentials_clear(session_of(connection));
    http_keys_unref(keys);
}

/* What a connection has until it is given keys, so that one whose setup fails goes no further. */
/* NOLINTBEGIN(readability-non-const-parameter): GnuTLS's signature. */
static int offer_nothing(gnutls_session_t session TM_UNUSED,
                         const gnutls_datum_t *issuers TM_UNUSED, int issuer_count TM_UNUSED,
                         const gnutls_pk_algorithm_t *kinds TM_UNUSED, int kind_count TM_UNUSED,
                         gnutls_pcert_st **chain TM_UNUSED, unsigned *chain_size TM_UNUSED,
                         gnutls_privkey_t *key TM_UNUSED) {
    return -1;
}
/* NOLINTEND(readability-non-const-parameter) */

unsigned http_tls_options(const http_node *self,
                          struct MHD_OptionItem options[HTTP_TLS_OPTIONS_MAX]) {
    options[0] = options[1] = (struct MHD_OptionItem){MHD_OPTION_END};
    if (self->tls == NULL) return 0;
    options[0] = (struct MHD_OptionItem){MHD_OPTION_HTTPS_CERT_CALLBACK, 0, (void *)offer_nothing};
    return MHD_USE_TLS;
}
