#include "net/inbox.h"

#include <sys/socket.h>

enum {
    /* One link's share of a turn. It also leaves room for a megabyte frame to end where it began.
     */
    READ_BYTES = 256 << 10,
    /* A remainder up to this size is copied out; with a larger one the link keeps the buffer. */
    COPIED_BYTES_MAX = 32 << 10,
    LENGTH_BYTES = 4,
    /* A buffer may be this many times what it holds. Only a few on each loop may be roomier. */
    ROOM_FACTOR_MAX = 4,
    LENT_MAX = 8,
};

/* How much of a frame that has begun is still to come. */
static size_t missing_bytes(const net_inbox *inbox) {
    size_t held = net_inbox_size(inbox);
    if (held < LENGTH_BYTES) return 0;
    size_t whole = LENGTH_BYTES + (size_t)tm_load_be32(inbox->buffer.data + inbox->start);
    return whole > held ? whole - held : 0;
}

static void move_to(net_inbox *inbox, tm_buf *buffer) {
    size_t held = net_inbox_size(inbox);
    if (held > 0) memmove(buffer->data, inbox->buffer.data + inbox->start, held);
    buffer->size = held;
    inbox->start = 0;
}

/* Returns how much to read now, for which there is then room, and for `slack` more. */
static size_t make_room(net_inbox *inbox, net_read_pool *pool, size_t slack) {
    tm_buf *buffer = &inbox->buffer;
    if (buffer->capacity < NET_READ_BUFFER_BYTES && net_inbox_size(inbox) <= COPIED_BYTES_MAX) {
        tm_buf large = net_read_pool_take(pool);
        move_to(inbox, &large);
        free(buffer->data);
        *buffer = large;
    }
    /* Reading only a little past a large frame means that the next one starts a buffer afresh. */
    size_t missing = missing_bytes(inbox);
    bool large_frame = net_inbox_size(inbox) > COPIED_BYTES_MAX || missing > READ_BYTES;
    size_t wanted = large_frame ? missing + COPIED_BYTES_MAX / 8 : READ_BYTES;
    if (inbox->start > 0 && wanted + slack > buffer->capacity - buffer->size)
        move_to(inbox, buffer);
    if (buffer->size + slack >= buffer->capacity) {
        buffer->capacity *= 2;
        buffer->data = tm_realloc(buffer->data, buffer->capacity, 1);
    }
    return tm_min_size(tm_max_size(wanted, slack), buffer->capacity - buffer->size - slack);
}

ssize_t net_inbox_read(net_inbox *inbox, net_read_pool *pool, int socket) {
    size_t wanted = make_room(inbox, pool, 0);
    ssize_t got = recv(socket, inbox->buffer.data + inbox->buffer.size, wanted, 0);
    if (got > 0) inbox->buffer.size += (size_t)got;
    return got;
}

void net_inbox_decrypt(net_inbox *inbox, net_read_pool *pool, int socket, tls_session *session) {
    size_t wanted = make_room(inbox, pool, TLS_RECORD_BYTES);
    tm_buf *buffer = &inbox->buffer;
    buffer->size += tls_session_read(session, socket, buffer->data + buffer->size, wanted);
}

net_inbox_state net_inbox_next(net_inbox *inbox, size_t frame_bytes_max, uint8_t **frame,
                               size_t *size) {
    size_t held = net_inbox_size(inbox);
    if (held < LENGTH_BYTES) return NET_INBOX_INCOMPLETE;
    uint8_t *at = inbox->buffer.data + inbox->start;
    uint32_t length = tm_load_be32(at);
    if (length > INT32_MAX || length > frame_bytes_max) return NET_INBOX_BAD_LENGTH;
    if (length > held - LENGTH_BYTES) return NET_INBOX_INCOMPLETE;
    *frame = at + LENGTH_BYTES;
    *size = length;
    inbox->start += LENGTH_BYTES + (size_t)length;
    return NET_INBOX_FRAME;
}

static void end_loan(net_inbox *inbox) {
    if (inbox->lender != NULL) inbox->lender->lent--;
    inbox->lender = NULL;
}

void net_inbox_settle(net_inbox *inbox, net_read_pool *pool) {
    size_t held = net_inbox_size(inbox);
    end_loan(inbox);
    if (held > 0 && inbox->buffer.capacity / ROOM_FACTOR_MAX <= held) return;
    if (held > COPIED_BYTES_MAX && pool->lent < LENT_MAX) {
        inbox->lender = pool;
        pool->lent++;
        return;
    }
    tm_buf rest = {0};
    if (held > 0) {
        size_t capacity = held > COPIED_BYTES_MAX ? ROOM_FACTOR_MAX * held : held;
        rest = (tm_buf){tm_realloc(NULL, capacity, 1), .capacity = capacity};
        move_to(inbox, &rest);
    }
    net_read_pool_give(pool, &inbox->buffer);
    *inbox = (net_inbox){.buffer = rest};
}

size_t net_inbox_memory(const net_inbox *inbox) {
    return tm_min_size(inbox->buffer.capacity, ROOM_FACTOR_MAX * net_inbox_size(inbox));
}

void net_inbox_free(net_inbox *inbox) {
    end_loan(inbox);
    tm_buf_free(&inbox->buffer);
    inbox->start = 0;
}
