/* What the handshake and the records share. Private to this folder. */
#pragma once

#include <stdatomic.h>

#include "net/tls/context.h"
#include "net/tls/session.h"

struct tls_session {
    net_loop *loop;
    net_tls *tls;
    char *host;
    tls_session_state state;
    tm_callback *on_step;
    void *context;
    tm_job job;
    atomic_bool abandoned;    /* Closed while on a worker, */
    tls_session *prev, *next; /* and so in the loop's list. */
    int socket;               /* For the end of a step. */

    /* The rest is the worker's during a step. */
    SSL *ssl;
    tls_session_state outcome;
    tm_buf peeked;       /* A copy of what waits in the socket, for a step. */
    tm_bytes source;     /* What OpenSSL has yet to read. */
    tm_buf *window;      /* Where OpenSSL writes, or NULL for `unsent`. It cannot grow. */
    tm_buf unsent;       /* Records that the kernel has not taken. */
    size_t unsent_plain; /* The part of the link's backlog that they carry. */
    bool has_heard;      /* The peer has sent something. */
    bool was_ignored;    /* It hung up without a word. */
    char *peer_name, *own_name, *distrust;
};

BIO *tls_session_new_bio(tls_session *session); /* Or NULL. */
void tls_session_free(tls_session *session);
/* Sets `distrust` from OpenSSL's errors on this thread, unless a better cause is known. */
void tls_session_explain(tls_session *session);
