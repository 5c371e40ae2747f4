/* The handshake of a session, and why it failed. */
#include <errno.h>
#include <openssl/err.h>
#include <openssl/x509v3.h>
#include <utlist.h>

#include "config/address.h"
#include "net/driver.h"
#include "net/tls/certificate.h"
#include "net/tls/session_state.h"
#include "net/tls/stores.h"

static void distrust(tls_session *session, const char *clause) {
    if (session->distrust == NULL) session->distrust = tm_strdup(clause);
}

static const char *clause_for(unsigned long error, bool has_certificate) {
    if (ERR_GET_LIB(error) != ERR_LIB_SSL) return NULL; /* Other parts reuse the numbers. */
    switch (ERR_GET_REASON(error)) {
    case SSL_R_PEER_DID_NOT_RETURN_A_CERTIFICATE:
        return "showed no certificate, which ssl.client.auth requires";
    case SSL_R_UNSUPPORTED_PROTOCOL:
    case SSL_R_VERSION_TOO_LOW:
    case SSL_R_TLSV1_ALERT_PROTOCOL_VERSION:
        return "speaks no version of TLS that is in ssl.enabled.protocols";
    case SSL_R_NO_SHARED_CIPHER:
        return "offers no cipher suite that fits ssl.cipher.suites and the key";
    case SSL_R_TLSV13_ALERT_CERTIFICATE_REQUIRED:
        return "requires a certificate, which ssl.keystore.location gives";
    case SSL_R_SSLV3_ALERT_HANDSHAKE_FAILURE:
        return has_certificate ? "refused the handshake, perhaps for want of a common cipher suite"
                               : "refused the handshake: it may require a certificate, or another "
                                 "cipher suite";
    case SSL_R_SSLV3_ALERT_CERTIFICATE_EXPIRED: return "refused our certificate as expired";
    case SSL_R_TLSV1_ALERT_UNKNOWN_CA: return "does not trust the issuer of our certificate";
    case SSL_R_SSLV3_ALERT_UNSUPPORTED_CERTIFICATE:
        return "refused our certificate as not meant for this use";
    case SSL_R_SSLV3_ALERT_BAD_CERTIFICATE:
    case SSL_R_SSLV3_ALERT_CERTIFICATE_UNKNOWN:
        return "refused our certificate, perhaps for its issuer or its names";
    default: return NULL;
    }
}

void tls_session_explain(tls_session *session) {
    const char *clause = clause_for(ERR_peek_error(), SSL_get_certificate(session->ssl) != NULL);
    const char *reason = tls_library_error();
    if (clause != NULL) distrust(session, clause);
    if (session->distrust == NULL) session->distrust = tm_format("failed at TLS: %s", reason);
}

static void distrust_certificate(tls_session *session, const X509 *certificate, const char *fault) {
    if (session->distrust != NULL) return;
    char *subject = tls_name_text(X509_get_subject_name(certificate));
    session->distrust = tm_format("has a certificate (%.200s) that %.400s", subject, fault);
    free(subject);
}

static int on_verified(int is_good, X509_STORE_CTX *check) {
    SSL *ssl = X509_STORE_CTX_get_ex_data(check, SSL_get_ex_data_X509_STORE_CTX_idx());
    tls_session *session = SSL_get_app_data(ssl);
    const X509 *certificate = X509_STORE_CTX_get_current_cert(check);
    if (certificate == NULL) return is_good;
    if (!is_good) {
        char *fault =
            tls_certificate_fault(certificate, X509_STORE_CTX_get_error(check), session->host);
        distrust_certificate(session, certificate, fault);
        free(fault);
        return 0;
    }
    if (session->host != NULL || X509_STORE_CTX_get_error_depth(check) > 0) return 1;
    free(session->peer_name);
    session->peer_name = tls_context_name_of(session->tls, certificate);
    if (session->peer_name != NULL) return 1;
    distrust_certificate(session, certificate, "matches none of ssl.principal.mapping.rules");
    X509_STORE_CTX_set_error(check, X509_V_ERR_CERT_REJECTED);
    return 0;
}

static bool prepare_to_dial(tls_session *session, const config_tls *settings) {
    SSL *ssl = session->ssl;
    SSL_set_connect_state(ssl);
    SSL_set_verify(ssl, SSL_VERIFY_PEER, on_verified);
    bool is_address = config_host_family(session->host) != AF_UNSPEC;
    /* A final dot is for the resolver. Neither SNI nor a certificate has one. */
    if (tm_str_ends_with(tm_str_of(session->host), "."))
        session->host[strlen(session->host) - 1] = '\0';
    if (!is_address && SSL_set_tlsext_host_name(ssl, session->host) != 1) return false;
    if (settings->identification == CONFIG_NAMES_IGNORED) return true;
    X509_VERIFY_PARAM *wanted = SSL_get0_param(ssl);
    if (!is_address) return X509_VERIFY_PARAM_set1_host(wanted, session->host, 0) == 1;
    char *address = tm_format("%.*s", (int)strcspn(session->host, "%"), session->host);
    bool is_set = X509_VERIFY_PARAM_set1_ip_asc(wanted, address) == 1;
    free(address);
    return is_set;
}

static bool prepare(tls_session *session) {
    static const int modes[] = {[CONFIG_CLIENT_AUTH_NONE] = SSL_VERIFY_NONE,
                                [CONFIG_CLIENT_AUTH_REQUESTED] = SSL_VERIFY_PEER,
                                [CONFIG_CLIENT_AUTH_REQUIRED] =
                                    SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT};
    const config_tls *settings = &tls_context_security(session->tls)->tls;
    SSL *ssl = session->ssl = tls_context_new_ssl(session->tls);
    BIO *bio = ssl != NULL ? tls_session_new_bio(session) : NULL;
    if (bio == NULL) return false;
    SSL_set_bio(ssl, bio, bio);
    SSL_set_app_data(ssl, session);
    if (session->host != NULL) return prepare_to_dial(session, settings);
    SSL_set_accept_state(ssl);
    SSL_set_verify(ssl, modes[settings->client_auth], on_verified);
    if (settings->client_auth != CONFIG_CLIENT_AUTH_NONE)
        session->own_name = tls_context_name_of(session->tls, SSL_get_certificate(ssl));
    return true;
}

static void run_step(void *context) {
    tls_session *session = context;
    if (session->abandoned) return;
    session->outcome = TLS_ENDED;
    ERR_clear_error();
    if (session->ssl == NULL && !prepare(session)) {
        session->distrust = tm_format("could not be spoken to: %s", tls_library_error());
        return;
    }
    int result = SSL_do_handshake(session->ssl);
    if (result == 1) {
        session->outcome = TLS_OPEN;
        SSL_free_buffers(session->ssl);
    } else if (SSL_get_error(session->ssl, result) == SSL_ERROR_WANT_READ) {
        session->outcome = TLS_AWAITS_PEER;
    } else {
        tls_session_explain(session);
    }
}

/* Only what the handshake has used leaves the socket, so a first request stays there to be seen. */
static void end_step(void *context) {
    tls_session *session = context;
    if (session->abandoned) {
        DL_DELETE(session->loop->abandoned_sessions, session);
        tls_session_free(session);
        return;
    }
    session->state = session->outcome;
    size_t used = session->peeked.size - (session->state == TLS_ENDED ? 0 : session->source.size);
    if (used > 0 && recv(session->socket, session->peeked.data, used, 0) != (ssize_t)used)
        session->state = TLS_ENDED;
    session->source = (tm_bytes){0};
    tm_buf_free(&session->peeked);
    session->on_step(session->context);
}

static void refuse_plain_text(tls_session *session) {
    /* A fatal unexpected_message, as Kafka sends. Clients know it for a sign of TLS. */
    static const uint8_t alert[] = {
        SSL3_RT_ALERT, 3, 3, 0, 2, SSL3_AL_FATAL, SSL3_AD_UNEXPECTED_MESSAGE};
    session->state = TLS_ENDED;
    if (session->host != NULL) {
        distrust(session, "answered, but not in TLS");
        return;
    }
    distrust(session, "does not speak TLS: it needs security.protocol=SSL or SASL_SSL");
    tm_buf_append(&session->unsent, alert, sizeof alert);
}

/* False if there is nothing for a step to do. */
static bool peek(tls_session *session) {
    uint8_t *scratch = session->loop->scratch;
    ssize_t got = recv(session->socket, scratch, TLS_RECORD_BYTES, MSG_PEEK);
    if (got < 0 && (errno == EAGAIN || errno == EINTR)) return false;
    if (got <= 0) {
        session->state = TLS_ENDED;
        session->was_ignored = session->host != NULL && !session->has_heard;
        if (session->was_ignored)
            distrust(session, "closed the connection at once: its listener may not use TLS");
        return false;
    }
    if (!session->has_heard && scratch[0] != SSL3_RT_HANDSHAKE && scratch[0] != SSL3_RT_ALERT) {
        (void)recv(session->socket, scratch, (size_t)got, 0); /* Or the close would be a reset. */
        refuse_plain_text(session);
        return false;
    }
    session->has_heard = true;
    session->peeked = (tm_buf){tm_copy(scratch, (size_t)got), (size_t)got, (size_t)got};
    session->source = tm_buf_bytes(&session->peeked);
    return true;
}

void tls_session_advance(tls_session *session, int socket) {
    TM_ASSERT(session->state == TLS_AWAITS_PEER);
    session->socket = socket;
    bool speaks_first = session->host != NULL && session->ssl == NULL;
    if (!speaks_first && !peek(session)) return;
    session->state = TLS_ON_WORKER;
    /* However many clients arrive, the quorum's links and our own do not queue behind them. */
    bool urgent = session->host != NULL || tls_context_use(session->tls).is_controller;
    session->job =
        (tm_job){.work = run_step, .done = end_step, .context = session, .urgent = urgent};
    net_workers_submit_handshake(session->loop->workers, &session->loop->base, &session->job);
}
