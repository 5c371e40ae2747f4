/* A tm_link on a TCP socket: when to read, deliver, write and end. */
#include <errno.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <utlist.h>

#include "base/logger.h"
#include "config/address.h"
#include "net/address.h"
#include "net/driver.h"
#include "net/inbox.h"
#include "net/listener.h"
#include "net/outbox.h"

/* A producer with acks=0 may write and leave, so a paused link gets this long to take what it left.
 */
enum { LAST_FRAMES_MS_MAX = 2000 };
enum { PACED_QUEUE_BYTES = 256 << 10 };
/* Near a reader of the disk, even a look at the cache starts reads, and a cached byte may follow
 * one that is still on its way. So for this long after, a worker loads all of its old records. */
enum { COLD_MS = 1000 };

struct net_link {
    tm_link base;
    net_loop *loop;
    net_link *prev, *next;
    net_link *unsent_prev, *unsent_next;

    net_dial *dial;
    int socket; /* Negative until it opens. */
    uv_poll_t poll;
    int watched;
    tls_session *tls; /* Or NULL. */
    bool dialled;

    net_inbox inbox;
    net_outbox outbox;
    int prefetches;        /* Nothing is sent while any runs. */
    int64_t cold_until_ms; /* Or zero. */
    tm_task resume;
    tm_timer give_up;
    bool paused, resuming, delivering;
    bool input_waits; /* Seen while paused. Until then a pause costs no system call. */
    bool hung_up;     /* Seen while paused. */
    bool blocked;
    int64_t pace;
    bool cannot_send; /* The peer has gone, but what it sent may still be unread. */
    bool closed;      /* Its memory lasts until the turn ends. */
};

static net_link *from_base(tm_link *base) {
    return TM_CONTAINER_OF(base, net_link, base);
}

static void on_ready(uv_poll_t *poll, int status, int events);

static void watch(net_link *link) {
    if (link->socket < 0 || link->closed) return;
    int events = link->blocked ? UV_WRITABLE : 0;
    if (!link->input_waits) {
        events |= UV_READABLE;
    } else if (!link->hung_up) {
        events |= UV_DISCONNECT;
    }
    if (link->base.shaking_hands && tls_session_state_of(link->tls) == TLS_ON_WORKER) events = 0;
    if (events == link->watched) return;
    link->watched = events;
    uv_poll_start(&link->poll, events, on_ready);
}

static void link_free(net_link *link) {
    net_inbox_free(&link->inbox);
    net_outbox_free(&link->outbox);
    free((char *)link->base.peer);
    free(link);
}

static void on_poll_closed(uv_handle_t *handle) {
    link_free(handle->data);
}

static void leave_unsent(net_link *link) {
    if (link->unsent_prev == NULL) return;
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a head that is not alone has a next. */
    DL_DELETE2(link->loop->unsent, link, unsent_prev, unsent_next);
    link->unsent_prev = NULL;
}

static void join_unsent(net_link *link) {
    if (link->unsent_prev == NULL && link->socket >= 0 && !link->blocked && link->prefetches == 0)
        DL_APPEND2(link->loop->unsent, link, unsent_prev, unsent_next);
}

/* Takes the link out of the loop. Its memory goes later, unless it never had a socket. */
static void release(net_link *link) {
    link->closed = true;
    net_outbox_free(&link->outbox); /* At once, since it may have been closed for its memory. */
    if (!link->delivering) net_inbox_free(&link->inbox);
    leave_unsent(link);
    if (link->prefetches > 0) net_prefetches_forget(link->loop, link);
    DL_DELETE(link->loop->links, link);
    if (link->tls != NULL) tls_session_close(link->tls, link->socket);
    if (link->socket < 0) {
        link_free(link);
        return;
    }
    uv_close((uv_handle_t *)&link->poll, on_poll_closed);
    close(link->socket);
}

static void cancel_callbacks(net_link *link) {
    tm_loop_cancel(&link->loop->base, &link->resume);
    tm_loop_schedule(&link->loop->base, &link->give_up, TM_NEVER);
    if (link->dial != NULL) net_dial_cancel(link->dial);
    link->dial = NULL;
}

static void find_distrust(net_link *link) {
    size_t size = net_inbox_size(&link->inbox);
    if (link->tls != NULL) {
        tls_session_describe(link->tls, &link->base);
    } else if (size > 0) {
        tm_bytes input = {link->inbox.buffer.data + link->inbox.start, size};
        link->base.distrust = net_distrust_of_plain_input(input, link->dialled);
    }
    if (link->base.distrust != NULL)
        net_distrust_log(link->loop, &link->base, link->socket, link->dialled);
}

static void end(net_link *link, tm_link_end why) {
    cancel_callbacks(link);
    link->closed = true;
    find_distrust(link);
    link->base.handler->on_close(link->base.context, why);
    release(link);
}

static net_outbox_state write_out(net_link *link, tm_error *err) {
    if (link->tls != NULL)
        return tls_session_write(link->tls, &link->outbox, link->socket, &link->base.backlog, err);
    return net_outbox_write(&link->outbox, link->socket, link->loop->scratch, &link->base.backlog,
                            err);
}

static void write_last(net_link *link) {
    tm_error ignored;
    if (link->socket >= 0) write_out(link, &ignored);
}

static size_t output_memory(const net_link *link) {
    return link->outbox.memory + (link->tls != NULL ? tls_session_unsent_bytes(link->tls) : 0);
}

static void flush(net_link *link) {
    tm_error err;
    leave_unsent(link);
    net_outbox_state state = write_out(link, &err);
    link->base.output_bytes = output_memory(link);
    link->blocked = state == NET_OUTBOX_BLOCKED;
    watch(link);
    switch (state) {
    case NET_OUTBOX_BLOCKED: break;
    case NET_OUTBOX_EMPTY:
        if (link->base.handler->on_drain != NULL && !link->base.shaking_hands)
            link->base.handler->on_drain(link->base.context);
        break;
    case NET_OUTBOX_PEER_GONE:
        link->cannot_send = true;
        net_outbox_free(&link->outbox);
        shutdown(link->socket, SHUT_RDWR); /* Whatever the cause, reading now comes to an end. */
        break;
    case NET_OUTBOX_FILE_FAILED:
        TM_LOG_WARN("closed a connection whose answer could not be read",
                    TM_STR("peer", link->base.peer), TM_STR("cause", err.message));
        end(link, TM_LINK_LOST);
        break;
    }
}

static void deliver(net_link *link) {
    link->delivering = true;
    while (!link->paused && !link->closed) {
        uint8_t *frame;
        size_t size;
        net_inbox_state state =
            net_inbox_next(&link->inbox, link->base.frame_bytes_max, &frame, &size);
        if (state == NET_INBOX_INCOMPLETE) break;
        if (state == NET_INBOX_FRAME) {
            link->base.handler->on_frame(link->base.context, frame, size);
        } else {
            write_last(link);
            end(link, TM_LINK_BAD_FRAME);
        }
    }
    link->delivering = false;
    if (link->closed) net_inbox_free(&link->inbox);
    net_inbox_settle(&link->inbox, &link->loop->read_pool);
    link->base.input_bytes = net_inbox_memory(&link->inbox);
    if (!link->closed && link->base.handler->on_input != NULL)
        link->base.handler->on_input(link->base.context);
}

/* Acts on where the handshake stands now. */
static void on_handshake_step(void *context) {
    net_link *link = context;
    tls_session_state state = tls_session_state_of(link->tls);
    if (state == TLS_ENDED) {
        write_last(link);
        end(link, TM_LINK_LOST);
        return;
    }
    if (tls_session_unsent_bytes(link->tls) > 0 || (state == TLS_OPEN && link->base.backlog > 0))
        join_unsent(link);
    link->base.shaking_hands = state != TLS_OPEN;
    watch(link);
    if (link->base.shaking_hands) return;
    tls_session_describe(link->tls, &link->base);
    if (link->base.handler->on_open != NULL) link->base.handler->on_open(link->base.context);
}

static void shake_hands(net_link *link) {
    tls_session_advance(link->tls, link->socket);
    on_handshake_step(link);
}

/* False once there will be no more. */
static bool read_input(net_link *link) {
    net_read_pool *pool = &link->loop->read_pool;
    if (link->tls == NULL) {
        ssize_t got = net_inbox_read(&link->inbox, pool, link->socket);
        return got > 0 || (got < 0 && (errno == EAGAIN || errno == EINTR));
    }
    net_inbox_decrypt(&link->inbox, pool, link->socket, link->tls);
    return tls_session_state_of(link->tls) == TLS_OPEN;
}

static void receive(net_link *link) {
    /* Frames that a pause held back come first, and bound what the inbox holds. */
    if (link->resuming) return;
    bool ended = !read_input(link);
    deliver(link);
    if (!ended || link->closed) return;
    /* TLS says goodbye in the same read as the last frames, which a pause may be holding back. */
    if (link->tls != NULL && link->paused && net_inbox_size(&link->inbox) > 0) {
        shutdown(link->socket, SHUT_RD); /* So that the end is seen again, as on any socket. */
        return;
    }
    write_last(link);
    end(link, TM_LINK_LOST);
}

static void on_give_up(void *context) {
    end(context, TM_LINK_LOST);
}

static void notice_while_paused(net_link *link, bool hung_up) {
    link->input_waits = true;
    if (!hung_up || link->hung_up) return;
    link->hung_up = true;
    int unread = 0;
    ioctl(link->socket, FIONREAD, &unread);
    bool left_frames = unread > 0 || net_inbox_size(&link->inbox) > 0;
    tm_loop *base = &link->loop->base;
    int64_t due_ms = tm_loop_now_ms(base);
    if (left_frames) due_ms = tm_max(due_ms, link->base.keeps_input_until_ms) + LAST_FRAMES_MS_MAX;
    tm_loop_schedule(base, &link->give_up, due_ms);
}

static void on_ready(uv_poll_t *poll, int status, int events) {
    net_link *link = poll->data;
    net_loop_note_awake(link->loop);
    if (status != 0) { /* libuv has stopped watching; reading and writing find the cause. */
        link->watched = 0;
        events = UV_READABLE | UV_DISCONNECT | UV_WRITABLE;
    }
    if ((events & UV_WRITABLE) != 0 && link->blocked) {
        link->blocked = false;
        join_unsent(link);
    }
    if ((events & (UV_READABLE | UV_DISCONNECT)) != 0) {
        if (link->paused) {
            notice_while_paused(link, (events & UV_DISCONNECT) != 0);
        } else if (link->base.shaking_hands) {
            shake_hands(link);
        } else {
            receive(link);
        }
    }
    if (link->unsent_prev == NULL) watch(link); /* Otherwise the flush does it, once. */
}

static void on_resume(void *context) {
    net_link *link = context;
    link->resuming = false;
    deliver(link);
}

static void link_send(tm_link *base, tm_frame *frame) {
    net_link *link = from_base(base);
    if (link->closed || link->cannot_send) {
        tm_frame_free(frame);
        return;
    }
    if (link->cold_until_ms != 0 && tm_loop_now_ms(&link->loop->base) >= link->cold_until_ms)
        link->cold_until_ms = 0;
    if (net_prefetch_start(link->loop, link, frame, link->cold_until_ms != 0)) {
        link->prefetches++;
        leave_unsent(link);
        watch(link);
    }
    base->backlog += net_outbox_push(&link->outbox, frame);
    base->output_bytes = output_memory(link);
    join_unsent(link);
}

void net_link_prefetched(net_link *link, bool went_to_disk) {
    if (went_to_disk) link->cold_until_ms = tm_loop_now_ms(&link->loop->base) + COLD_MS;
    link->prefetches--;
    join_unsent(link);
}

static void link_pause(tm_link *base, bool paused) {
    net_link *link = from_base(base);
    if (link->closed || link->paused == paused) return;
    link->paused = paused;
    if (paused) return;
    link->input_waits = link->hung_up = false;
    tm_loop_schedule(&link->loop->base, &link->give_up, TM_NEVER);
    link->resuming = net_inbox_size(&link->inbox) > 0;
    if (link->resuming) tm_loop_post(&link->loop->base, &link->resume);
    watch(link);
}

static void link_close(tm_link *base) {
    net_link *link = from_base(base);
    if (link->closed) return; /* From its own on_close. */
    cancel_callbacks(link);
    write_last(link);
    release(link);
}

static void link_pace(tm_link *base, int64_t bytes_per_s) {
    net_link *link = from_base(base);
    if (link->closed || link->socket < 0 || link->pace == bytes_per_s) return;
    link->pace = bytes_per_s;
    /* The kernel keeps the time. A short queue there also bounds the work of one turn. */
    uint32_t rate = bytes_per_s > 0 ? (uint32_t)tm_min(bytes_per_s, UINT32_MAX) : UINT32_MAX;
    int queue_bytes = bytes_per_s > 0 ? PACED_QUEUE_BYTES : 0;
    setsockopt(link->socket, SOL_SOCKET, SO_MAX_PACING_RATE, &rate, sizeof rate);
    setsockopt(link->socket, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &queue_bytes, sizeof queue_bytes);
}

static const tm_link_ops link_ops = {
    .send = link_send, .pause = link_pause, .close = link_close, .pace = link_pace};

static net_link *link_new(net_loop *loop, const char *host, uint16_t port, net_tls *tls,
                          bool dialled) {
    net_link *link = TM_NEW(net_link);
    tm_arena arena = {0};
    link->base =
        (tm_link){.ops = &link_ops, .peer = tm_strdup(config_address_format(&arena, host, port))};
    tm_arena_free(&arena);
    link->loop = loop;
    link->socket = -1;
    link->dialled = dialled;
    link->base.shaking_hands = tls != NULL;
    if (tls != NULL)
        link->tls = tls_session_new(loop, tls, dialled ? host : NULL, on_handshake_step, link);
    link->resume = (tm_task){.run = on_resume, .context = link};
    link->give_up = (tm_timer){.run = on_give_up, .context = link};
    DL_APPEND(loop->links, link);
    return link;
}

static bool attach(net_link *link, int socket) {
    int status = uv_poll_init(&link->loop->uv, &link->poll, socket);
    if (status != 0) {
        TM_LOG_WARN("could not watch a connection", TM_STR("peer", link->base.peer),
                    TM_STR("cause", uv_strerror(status)));
        close(socket);
        return false;
    }
    link->poll.data = link;
    link->socket = socket;
    watch(link);
    return true;
}

tm_link *net_link_adopt(net_loop *loop, int socket, const struct sockaddr *peer, net_tls *tls) {
    char host[NET_ADDRESS_TEXT_MAX];
    net_link *link = link_new(loop, net_address_host(peer, host, sizeof host),
                              net_address_port(peer), tls, false);
    if (attach(link, socket)) return &link->base;
    release(link);
    return NULL;
}

static void on_dialled(void *context, int socket, tm_link_end why) {
    net_link *link = context;
    link->dial = NULL;
    if (socket < 0 || !attach(link, socket)) {
        end(link, socket < 0 ? why : TM_LINK_LOST);
        return;
    }
    if (link->base.shaking_hands) {
        shake_hands(link);
        return;
    }
    if (link->base.backlog > 0) join_unsent(link);
    if (link->base.handler->on_open != NULL) link->base.handler->on_open(link->base.context);
}

tm_link *net_link_connect(net_loop *loop, const char *host, uint16_t port, net_tls *tls) {
    net_link *link = link_new(loop, host, port, tls, true);
    link->dial = net_dial_start(loop, host, port, on_dialled, link);
    return &link->base;
}

void net_links_flush(net_loop *loop) {
    /* Counted first, so that a link which refills itself from on_drain waits for the next turn. */
    size_t left = 0;
    for (net_link *link = loop->unsent; link != NULL; link = link->unsent_next) left++;
    for (; left > 0 && loop->unsent != NULL; left--) flush(loop->unsent);
}

void net_links_close_all(net_loop *loop) {
    net_link *link;
    net_link *following;
    DL_FOREACH_SAFE (loop->links, link, following) release(link);
}

void net_socket_tune(int socket) {
    int on = 1;
    setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    setsockopt(socket, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
}
