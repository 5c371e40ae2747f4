#include "http/tls.h"

#include <gnutls/abstract.h>
#include <gnutls/gnutls.h>
#include <gnutls/x509.h>

#include "base/logger.h"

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
static int set_priorities(gnutls_session_t session, const net_tls_export *exported) {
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
    int status = gnutls_priority_set_direct(session, (const char *)text.data, NULL);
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

static int ask_for_certificate(gnutls_session_t session, gnutls_certificate_credentials_t keys,
                               const net_tls_export *exported, int32_t client_auth) {
    if (client_auth == CONFIG_CLIENT_AUTH_NONE) return 0;
    gnutls_certificate_server_set_request(session, client_auth == CONFIG_CLIENT_AUTH_REQUIRED
                                                       ? GNUTLS_CERT_REQUIRE
                                                       : GNUTLS_CERT_REQUEST);
    gnutls_certificate_set_verify_function(keys, verify_client);
    if (exported->trusted == NULL) return gnutls_certificate_set_x509_system_trust(keys);
    gnutls_datum_t trusted = datum_of(exported->trusted);
    return gnutls_certificate_set_x509_trust_mem(keys, &trusted, GNUTLS_X509_FMT_PEM);
}

static void secure(const http_node *self, gnutls_session_t session,
                   gnutls_certificate_credentials_t keys) {
    net_tls_export exported = net_tls_export_new(self->tls);
    gnutls_datum_t chain = datum_of(exported.chain);
    gnutls_datum_t key = datum_of(exported.key);
    int status = gnutls_certificate_set_x509_key_mem(keys, &chain, &key, GNUTLS_X509_FMT_PEM);
    if (status >= 0) status = set_priorities(session, &exported);
    if (status >= 0)
        status = ask_for_certificate(session, keys, &exported,
                                     self->config->http.security.tls.client_auth);
    if (status >= 0) status = gnutls_credentials_set(session, GNUTLS_CRD_CERTIFICATE, keys);
    if (status < 0) TM_LOG_WARN("could not offer HTTPS", TM_STR("cause", gnutls_strerror(status)));
    net_tls_export_free(&exported);
}

static void on_connection(void *context, struct MHD_Connection *connection, void **state,
                          enum MHD_ConnectionNotificationCode event) {
    gnutls_session_t session =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_GNUTLS_SESSION)->tls_session;
    gnutls_certificate_credentials_t keys = *state;
    if (event == MHD_CONNECTION_NOTIFY_STARTED) {
        if (gnutls_certificate_allocate_credentials(&keys) == 0) secure(context, session, keys);
        *state = keys;
    } else if (keys != NULL) {
        gnutls_credentials_clear(session);
        gnutls_certificate_free_credentials(keys);
    }
}

/* What a connection has until it is given its own, so that one whose setup fails goes no further.
 */
/* NOLINTBEGIN(readability-non-const-parameter): GnuTLS's signature. */
static int offer_nothing(gnutls_session_t session TM_UNUSED,
                         const gnutls_datum_t *issuers TM_UNUSED, int issuer_count TM_UNUSED,
                         const gnutls_pk_algorithm_t *kinds TM_UNUSED, int kind_count TM_UNUSED,
                         gnutls_pcert_st **chain TM_UNUSED, unsigned *chain_size TM_UNUSED,
                         gnutls_privkey_t *key TM_UNUSED) {
    return -1;
}
/* NOLINTEND(readability-non-const-parameter) */

unsigned http_tls_options(http_node *self, struct MHD_OptionItem options[HTTP_TLS_OPTIONS_MAX]) {
    options[0] = options[2] = (struct MHD_OptionItem){MHD_OPTION_END};
    if (self->tls == NULL) return 0;
    options[0] = (struct MHD_OptionItem){MHD_OPTION_HTTPS_CERT_CALLBACK, 0, (void *)offer_nothing};
    options[1] =
        (struct MHD_OptionItem){MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)on_connection, self};
    return MHD_USE_TLS;
}
