#include "net/outbox.h"

#include <errno.h>
#include <sys/socket.h>

#include "base/file.h"

enum {
    /* Below this, a copy costs less than a system call and a packet of the region's own. */
    INLINE_REGION_BYTES_MAX = 48 << 10,
    PARTS_MAX = 1024,
    IDLE_QUEUE_FRAMES_MAX = 16,
};
_Static_assert((int)INLINE_REGION_BYTES_MAX <= (int)NET_OUTBOX_SCRATCH_BYTES, "one region fits");

typedef struct {
    uint8_t *data; /* Or else: */
    tm_file *file;
    int64_t position;
    size_t size;
} piece;

/* What is left of the piece at the cursor. */
static piece piece_at(net_outbox *outbox, net_outbox_cursor at) {
    net_outgoing *outgoing = &outbox->queue.items[at.frame];
    if (at.piece == 0)
        return (piece){outgoing->length + at.offset, .size = sizeof outgoing->length - at.offset};
    const tm_frame *frame = &outgoing->frame;
    size_t splice = (at.piece - 1) / 2;
    if (at.piece % 2 == 0) {
        const tm_region *region = &frame->splices.items[splice].region;
        return (piece){NULL, region->file, region->position + (int64_t)at.offset,
                       region->size - at.offset};
    }
    size_t from = (splice > 0 ? frame->splices.items[splice - 1].at : 0) + at.offset;
    size_t end =
        splice < frame->splices.count ? frame->splices.items[splice].at : frame->bytes.size;
    return end > from ? (piece){frame->bytes.data + from, .size = end - from} : (piece){0};
}

static bool at_end(const net_outbox *outbox, net_outbox_cursor at) {
    return at.frame == outbox->queue.count;
}

/* Moves to the next piece that is not empty. */
static void step(net_outbox *outbox, net_outbox_cursor *at) {
    do {
        size_t last = 1 + 2 * outbox->queue.items[at->frame].frame.splices.count;
        *at = at->piece < last ? (net_outbox_cursor){at->frame, at->piece + 1}
                               : (net_outbox_cursor){at->frame + 1};
    } while (!at_end(outbox, *at) && piece_at(outbox, *at).size == 0);
}

static size_t memory_of(const tm_frame *frame) {
    return sizeof(net_outgoing) + frame->bytes.capacity +
           frame->splices.capacity * sizeof(tm_splice);
}

static void consume(net_outbox *outbox, size_t bytes) {
    size_t first = outbox->next.frame;
    while (bytes > 0) {
        size_t size = piece_at(outbox, outbox->next).size;
        if (bytes < size) {
            outbox->next.offset += bytes;
            break;
        }
        bytes -= size;
        step(outbox, &outbox->next);
    }
    for (size_t i = first; i < outbox->next.frame; i++) {
        outbox->memory -= memory_of(&outbox->queue.items[i].frame);
        tm_frame_free(&outbox->queue.items[i].frame);
    }
}

static void forget_sent_frames(net_outbox *outbox) {
    if (outbox->next.frame == 0 || outbox->next.frame < outbox->queue.count / 2) return;
    TM_VEC_REMOVE(&outbox->queue, 0, outbox->next.frame);
    outbox->next.frame = 0;
    if (outbox->queue.count == 0 && outbox->queue.capacity > IDLE_QUEUE_FRAMES_MAX)
        TM_VEC_FREE(&outbox->queue);
}

static bool goes_by_sendfile(piece p) {
    return p.file != NULL && p.size > INLINE_REGION_BYTES_MAX;
}

typedef struct {
    struct iovec parts[PARTS_MAX];
    size_t count, bytes;
    bool more;
} batch;

static tm_rc gather(net_outbox *outbox, uint8_t *scratch, batch *out, tm_error *err) {
    size_t scratch_used = 0;
    out->count = out->bytes = 0;
    net_outbox_cursor at = outbox->next;
    for (; !at_end(outbox, at) && out->count < PARTS_MAX; step(outbox, &at)) {
        piece p = piece_at(outbox, at);
        if (p.file != NULL) {
            if (goes_by_sendfile(p) || p.size > NET_OUTBOX_SCRATCH_BYTES - scratch_used) break;
            p.data = scratch + scratch_used;
            scratch_used += p.size;
            TM_TRY(tm_file_read(p.file, p.position, p.data, p.size, err));
        }
        out->parts[out->count++] = (struct iovec){p.data, p.size};
        out->bytes += p.size;
    }
    out->more = !at_end(outbox, at);
    return TM_OK;
}

static net_outbox_state explain_failure(ssize_t sent, bool from_file, tm_error *err) {
    if (sent == 0) {
        tm_fail(err, TM_IO, "the file ends before the bytes to be sent");
        return NET_OUTBOX_FILE_FAILED;
    }
    if (errno == EAGAIN || errno == EINTR || errno == ENOBUFS) return NET_OUTBOX_BLOCKED;
    if (!from_file || errno == EPIPE || errno == ECONNRESET || errno == ETIMEDOUT)
        return NET_OUTBOX_PEER_GONE;
    tm_fail_errno(err, errno, "could not send from a file");
    return NET_OUTBOX_FILE_FAILED;
}

static net_outbox_state write_pieces(net_outbox *outbox, int socket, uint8_t *scratch,
                                     size_t *backlog, tm_error *err) {
    while (!at_end(outbox, outbox->next)) {
        piece first = piece_at(outbox, outbox->next);
        size_t offered = first.size;
        ssize_t sent;
        if (goes_by_sendfile(first)) {
            sent = first.file->ops->send(first.file, socket, first.position, first.size);
        } else {
            batch b;
            if (gather(outbox, scratch, &b, err) != TM_OK) return NET_OUTBOX_FILE_FAILED;
            offered = b.bytes;
            struct msghdr message = {.msg_iov = b.parts, .msg_iovlen = b.count};
            sent = sendmsg(socket, &message, MSG_NOSIGNAL | (b.more ? MSG_MORE : 0));
        }
        if (sent <= 0) return explain_failure(sent, goes_by_sendfile(first), err);
        consume(outbox, (size_t)sent);
        *backlog -= (size_t)sent;
        if ((size_t)sent < offered) return NET_OUTBOX_BLOCKED;
    }
    return NET_OUTBOX_EMPTY;
}

net_outbox_state net_outbox_write(net_outbox *outbox, int socket, uint8_t *scratch, size_t *backlog,
                                  tm_error *err) {
    net_outbox_state state = write_pieces(outbox, socket, scratch, backlog, err);
    forget_sent_frames(outbox);
    return state;
}

tm_rc net_outbox_take(net_outbox *outbox, uint8_t *out, size_t *size, tm_error *err) {
    size_t taken = 0;
    while (taken < *size && !at_end(outbox, outbox->next)) {
        piece p = piece_at(outbox, outbox->next);
        size_t part = tm_min_size(p.size, *size - taken);
        if (p.file != NULL) {
            TM_TRY(tm_file_read(p.file, p.position, out + taken, part, err));
        } else if (p.data != NULL) {
            memcpy(out + taken, p.data, part);
        }
        consume(outbox, part);
        taken += part;
    }
    *size = taken;
    forget_sent_frames(outbox);
    return TM_OK;
}

size_t net_outbox_push(net_outbox *outbox, tm_frame *frame) {
    size_t size = tm_frame_size(frame);
    TM_ASSERT(size <= INT32_MAX);
    net_outgoing outgoing = {.frame = *frame};
    tm_store_be32(outgoing.length, (uint32_t)size);
    outbox->memory += memory_of(frame);
    TM_VEC_PUSH(&outbox->queue, outgoing);
    *frame = (tm_frame){0};
    return sizeof outgoing.length + size;
}

void net_outbox_free(net_outbox *outbox) {
    for (size_t i = outbox->next.frame; i < outbox->queue.count; i++)
        tm_frame_free(&outbox->queue.items[i].frame);
    TM_VEC_FREE(&outbox->queue);
    outbox->next = (net_outbox_cursor){0};
    outbox->memory = 0;
}
