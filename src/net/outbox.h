/* The frames that a link has yet to send, and the gathering of them into few system calls. Zeroed
 * is empty. */
#pragma once

#include "base/error.h"
#include "base/frame.h"

enum { NET_OUTBOX_SCRATCH_BYTES = 256 << 10 };

typedef struct {
    uint8_t length[4];
    tm_frame frame;
} net_outgoing;

/* A frame's pieces are its length, then runs of bytes and file regions in turn. */
typedef struct {
    size_t frame, piece, offset;
} net_outbox_cursor;

typedef struct {
    TM_VEC(net_outgoing) queue;
    net_outbox_cursor next; /* The frames before it are sent and freed. */
    size_t memory;          /* What the others take. Their regions of files take none. */
} net_outbox;

typedef enum {
    NET_OUTBOX_EMPTY,
    NET_OUTBOX_BLOCKED, /* The kernel takes no more for now. */
    NET_OUTBOX_PEER_GONE,
    NET_OUTBOX_FILE_FAILED, /* With `err` set. The frame can never be completed. */
} net_outbox_state;

size_t net_outbox_push(net_outbox *outbox, tm_frame *frame); /* Returns the bytes added. */
/* Sends what the kernel takes, and subtracts that from `backlog`. This is the only place where a
 * link without TLS writes to its socket. */
net_outbox_state net_outbox_write(net_outbox *outbox, int socket, uint8_t *scratch, size_t *backlog,
                                  tm_error *err);
/* For a link with TLS: moves up to *size bytes to `out`, and sets *size to how many. */
TM_MUST_USE tm_rc net_outbox_take(net_outbox *outbox, uint8_t *out, size_t *size, tm_error *err);
void net_outbox_free(net_outbox *outbox);

static inline bool net_outbox_is_empty(const net_outbox *outbox) {
    return outbox->next.frame == outbox->queue.count;
}
