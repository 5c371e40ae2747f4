/* The bytes that a link has read and not yet delivered, cut into frames. It holds no memory while
 * it is empty, and never grows on a length's say-so. Zeroed is empty. */
#pragma once

#include <sys/types.h>

#include "net/read_pool.h"
#include "net/tls/session.h"

typedef struct {
    tm_buf buffer;
    size_t start;          /* Of the next frame's length. */
    net_read_pool *lender; /* Set while it counts among the pool's `lent`. */
} net_inbox;

typedef enum { NET_INBOX_FRAME, NET_INBOX_INCOMPLETE, NET_INBOX_BAD_LENGTH } net_inbox_state;

/* Reads once, as recv(2). */
ssize_t net_inbox_read(net_inbox *inbox, net_read_pool *pool, int socket);
/* The same through an open session, whose state then says whether the input has ended. */
void net_inbox_decrypt(net_inbox *inbox, net_read_pool *pool, int socket, tls_session *session);
/* Takes the next frame, which is valid until the inbox is next read, settled or freed. */
net_inbox_state net_inbox_next(net_inbox *inbox, size_t frame_bytes_max, uint8_t **frame,
                               size_t *size);
/* After a round of deliveries: returns the large buffer, unless much of it is still needed. */
void net_inbox_settle(net_inbox *inbox, net_read_pool *pool);
void net_inbox_free(net_inbox *inbox);
/* Once settled: what it takes, apart from the unused room of a buffer that it was lent. */
size_t net_inbox_memory(const net_inbox *inbox);

static inline size_t net_inbox_size(const net_inbox *inbox) {
    return inbox->buffer.size - inbox->start;
}
