/* A session's life, and its records once it is open. */
#include <errno.h>
#include <linux/sock_diag.h>
#include <openssl/err.h>
#include <utlist.h>

#include "net/driver.h"
#include "net/tls/session_state.h"

enum {
    /* The scratch holds this much to encrypt, and then the records made of it. */
    PLAIN_BYTES_MAX = 7 * TLS_RECORD_BYTES,
    UNSENT_BYTES_MAX = NET_OUTBOX_SCRATCH_BYTES,
    READ_BYTES_MAX = 128 << 10, /* Little enough to be still in the cache when it is decrypted. */
};
_Static_assert(PLAIN_BYTES_MAX * 9 / 4 <= NET_OUTBOX_SCRATCH_BYTES,
               "the smallest records that a client can ask for add less than a quarter");
_Static_assert((int)READ_BYTES_MAX <= (int)NET_OUTBOX_SCRATCH_BYTES, "a read fits");

/* ---- What OpenSSL takes for a socket ---- */

static int bio_read(BIO *bio, char *out, size_t size, size_t *taken) {
    tm_bytes *source = &((tls_session *)BIO_get_data(bio))->source;
    BIO_clear_retry_flags(bio);
    *taken = tm_min_size(size, source->size);
    if (*taken == 0) {
        BIO_set_retry_read(bio);
        return 0;
    }
    memcpy(out, source->data, *taken);
    *source = (tm_bytes){source->data + *taken, source->size - *taken};
    return 1;
}

static int bio_write(BIO *bio, const char *bytes, size_t size, size_t *taken) {
    tls_session *session = BIO_get_data(bio);
    tm_buf *sink = session->window != NULL ? session->window : &session->unsent;
    if (sink->size + size > (session->window != NULL ? sink->capacity : UNSENT_BYTES_MAX)) return 0;
    tm_buf_append(sink, bytes, size);
    *taken = size;
    return 1;
}

static long bio_control(BIO *bio TM_UNUSED, int command, long number TM_UNUSED,
                        void *pointer TM_UNUSED) {
    return command == BIO_CTRL_FLUSH;
}

static BIO_METHOD *bio_method;

static void make_bio_method(void) {
    bio_method = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "tidemark link");
    TM_ASSERT(bio_method != NULL);
    BIO_meth_set_read_ex(bio_method, bio_read);
    BIO_meth_set_write_ex(bio_method, bio_write);
    BIO_meth_set_ctrl(bio_method, bio_control);
}

BIO *tls_session_new_bio(tls_session *session) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_bio_method);
    BIO *bio = BIO_new(bio_method);
    if (bio == NULL) return NULL;
    BIO_set_data(bio, session);
    BIO_set_init(bio, 1);
    return bio;
}

/* ---- Records ---- */

static size_t decrypt(tls_session *session, tm_bytes records, uint8_t *out, size_t room) {
    size_t size = 0;
    session->source = records;
    for (size_t got; SSL_read_ex(session->ssl, out + size, room - size, &got) == 1;) size += got;
    int outcome = SSL_get_error(session->ssl, 0);
    if (outcome != SSL_ERROR_WANT_READ) session->state = TLS_ENDED;
    if (outcome == SSL_ERROR_SSL || outcome == SSL_ERROR_SYSCALL) tls_session_explain(session);
    session->source = (tm_bytes){0};
    return size;
}

/* Unlike SSL_MODE_RELEASE_BUFFERS, once for a turn and not for each record. Before OpenSSL 3.0.14
 * the call would also free a record of which only the header had come. */
static void release_buffers(tls_session *session) {
    if (strcmp(SSL_rstate_string(session->ssl), "RH") == 0 && !SSL_has_pending(session->ssl))
        SSL_free_buffers(session->ssl);
}

size_t tls_session_read(tls_session *session, int socket, uint8_t *out, size_t wanted) {
    uint8_t *scratch = session->loop->scratch;
    size_t size = 0;
    ERR_clear_error();
    for (size_t left = wanted; left > 0 && session->state == TLS_OPEN;) {
        size_t asked = tm_min_size(left, READ_BYTES_MAX);
        ssize_t got = recv(socket, scratch, asked, 0);
        if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR)) session->state = TLS_ENDED;
        if (got <= 0) break;
        size += decrypt(session, (tm_bytes){scratch, (size_t)got}, out + size,
                        wanted + TLS_RECORD_BYTES - size);
        left = (size_t)got < asked ? 0 : left - asked;
    }
    release_buffers(session);
    return size;
}

/* Takes what is sent off the front of `records`. */
static net_outbox_state send_records(int socket, tm_bytes *records, bool more) {
    if (records->size == 0) return NET_OUTBOX_EMPTY;
    ssize_t sent = send(socket, records->data, records->size, MSG_NOSIGNAL | (more ? MSG_MORE : 0));
    if (sent < 0) {
        bool passes = errno == EAGAIN || errno == EINTR || errno == ENOBUFS;
        return passes ? NET_OUTBOX_BLOCKED : NET_OUTBOX_PEER_GONE;
    }
    *records = (tm_bytes){records->data + sent, records->size - (size_t)sent};
    return records->size > 0 ? NET_OUTBOX_BLOCKED : NET_OUTBOX_EMPTY;
}

/* Sends `records`, which may be `unsent`, and leaves the rest of them there. */
static net_outbox_state send_or_keep(tls_session *session, int socket, tm_bytes records, bool more,
                                     size_t *backlog) {
    net_outbox_state state = send_records(socket, &records, more);
    tm_buf rest = {0};
    if (state == NET_OUTBOX_BLOCKED)
        rest = (tm_buf){tm_copy(records.data, records.size), records.size, records.size};
    tm_buf_free(&session->unsent);
    session->unsent = rest;
    if (state != NET_OUTBOX_EMPTY) return state;
    *backlog -= session->unsent_plain;
    session->unsent_plain = 0;
    return state;
}

/* A record cannot be made twice, so what the kernel refuses must be kept. Asking it how much it
 * will take keeps that small for a peer that does not read. */
static size_t bytes_to_encrypt(int socket, size_t backlog) {
    uint32_t memory[SK_MEMINFO_VARS];
    socklen_t size = sizeof memory;
    if (backlog <= TLS_RECORD_BYTES ||
        getsockopt(socket, SOL_SOCKET, SO_MEMINFO, memory, &size) != 0)
        return TLS_RECORD_BYTES;
    int64_t room = (int64_t)memory[SK_MEMINFO_SNDBUF] - memory[SK_MEMINFO_WMEM_QUEUED];
    return (size_t)tm_min(tm_max(room / TLS_RECORD_BYTES, 1) * TLS_RECORD_BYTES, PLAIN_BYTES_MAX);
}

static net_outbox_state send_more(tls_session *session, net_outbox *outbox, int socket,
                                  size_t *backlog, tm_error *err) {
    uint8_t *plain = session->loop->scratch;
    size_t size = bytes_to_encrypt(socket, *backlog);
    if (net_outbox_take(outbox, plain, &size, err) != TM_OK) return NET_OUTBOX_FILE_FAILED;
    tm_buf window = {plain + PLAIN_BYTES_MAX, 0, NET_OUTBOX_SCRATCH_BYTES - PLAIN_BYTES_MAX};
    size_t written = 0;
    session->window = &window;
    ERR_clear_error();
    bool is_encrypted = SSL_write_ex(session->ssl, plain, size, &written) == 1;
    session->window = NULL;
    if (!is_encrypted) {
        /* OpenSSL allows no more, not even a goodbye. */
        session->state = session->outcome = TLS_ENDED;
        return NET_OUTBOX_PEER_GONE;
    }
    session->unsent_plain = size;
    return send_or_keep(session, socket, tm_buf_bytes(&window), *backlog > size, backlog);
}

net_outbox_state tls_session_write(tls_session *session, net_outbox *outbox, int socket,
                                   size_t *backlog, tm_error *err) {
    if (session->state == TLS_ON_WORKER) return NET_OUTBOX_EMPTY;
    net_outbox_state state =
        send_or_keep(session, socket, tm_buf_bytes(&session->unsent), false, backlog);
    if (session->outcome != TLS_OPEN || session->distrust != NULL) return state;
    while (state == NET_OUTBOX_EMPTY && !net_outbox_is_empty(outbox))
        state = send_more(session, outbox, socket, backlog, err);
    release_buffers(session);
    return state;
}

/* ---- Its life ---- */

tls_session *tls_session_new(net_loop *loop, net_tls *tls, const char *host, tm_callback *on_step,
                             void *context) {
    tls_session *session = TM_NEW(tls_session);
    *session = (tls_session){
        .loop = loop, .tls = tls, .host = tm_strdup(host), .on_step = on_step, .context = context};
    return session;
}

void tls_session_free(tls_session *session) {
    SSL_free(session->ssl);
    tm_buf_free(&session->peeked);
    tm_buf_free(&session->unsent);
    free(session->host);
    free(session->peer_name);
    free(session->own_name);
    free(session->distrust);
    free(session);
}

void tls_session_close(tls_session *session, int socket) {
    if (session->state == TLS_ON_WORKER) {
        session->abandoned = true;
        DL_APPEND(session->loop->abandoned_sessions, session);
        return;
    }
    if (session->state == TLS_OPEN && session->unsent.size == 0) {
        SSL_shutdown(session->ssl);
        ERR_clear_error();
        send_records(socket, &(tm_bytes){session->unsent.data, session->unsent.size}, false);
    }
    tls_session_free(session);
}

void tls_sessions_free_all(net_loop *loop) {
    tls_session *session;
    tls_session *following;
    DL_FOREACH_SAFE (loop->abandoned_sessions, session, following) tls_session_free(session);
    loop->abandoned_sessions = NULL;
}

tls_session_state tls_session_state_of(const tls_session *session) {
    return session->state;
}

void tls_session_describe(const tls_session *session, tm_link *link) {
    if (session->state == TLS_ON_WORKER) return;
    if (session->outcome == TLS_OPEN) link->certificate_name = session->peer_name;
    link->own_certificate_name = session->own_name;
    link->distrust = session->distrust;
    link->distrust_is_a_guess = session->was_ignored;
}

size_t tls_session_unsent_bytes(const tls_session *session) {
    return session->state != TLS_ON_WORKER ? session->unsent.size : 0;
}
