/* TLS on one link. OpenSSL never touches the socket: records pass through the loop's scratch, many
 * to a system call. An idle session holds no buffer, and a blocked one about a record.
 *
 * A handshake's steps run on a worker, so that no number of them can hold up a loop. */
#pragma once

#include "net/loop.h"
#include "net/outbox.h"
#include "net/tls/tls.h"

enum { TLS_RECORD_BYTES = 16 << 10 };

typedef struct tls_session tls_session;

typedef enum {
    TLS_AWAITS_PEER,
    TLS_ON_WORKER, /* Only tls_session_close may be called. */
    TLS_OPEN,
    TLS_ENDED,
} tls_session_state;

/* `host` is the one that was dialled, or NULL for an accepted link. `on_step` is called on the loop
 * whenever the session is back from a worker. */
tls_session *tls_session_new(net_loop *loop, net_tls *tls, const char *host, tm_callback *on_step,
                             void *context);
/* Says goodbye if the kernel takes it at once. The socket may be negative, and stays open. */
void tls_session_close(tls_session *session, int socket);
void tls_sessions_free_all(net_loop *loop); /* Once the workers are gone. */

tls_session_state tls_session_state_of(const tls_session *session);
/* Goes on with the handshake: once a dialled socket connects, and whenever there is input. */
void tls_session_advance(tls_session *session, int socket);
/* Fills in the link's names and distrust, with text that lasts as long as the session. */
void tls_session_describe(const tls_session *session, tm_link *link);
size_t tls_session_unsent_bytes(const tls_session *session); /* The memory that they hold. */

/* Reads about `wanted` bytes and returns how many it decrypted, holding back no whole record. `out`
 * has room for `wanted` and TLS_RECORD_BYTES more. Afterwards the state may be TLS_ENDED. */
size_t tls_session_read(tls_session *session, int socket, uint8_t *out, size_t wanted);
/* As net_outbox_write, but the outbox waits until the session is open. */
net_outbox_state tls_session_write(tls_session *session, net_outbox *outbox, int socket,
                                   size_t *backlog, tm_error *err);
