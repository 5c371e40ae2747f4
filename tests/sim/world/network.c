#include "sim/world/network.h"

#include <utlist.h>

#include "base/file.h"
#include "sim/world/machine.h"
#include "wire/batch.h"

enum { SYN_RETRY_US = SIM_SECOND, SYN_TRIES = 3, LAST_FRAMES_US = 2 * SIM_SECOND };

typedef enum { FRAME, OPENED, ENDED } packet_kind;

typedef struct packet {
    packet_kind kind;
    tm_link_end why;
    tm_buf bytes;
    int64_t due_us;
    struct packet *prev, *next;
} packet;

/* One end of a connection. */
struct sim_link {
    tm_link base;
    sim_loop *loop; /* NULL until it is accepted. */
    int host, peer_host;
    uint16_t port;
    sim_traffic traffic;
    sim_link *peer; /* NULL before it opens, and once the other end has gone. */
    bool open, paused, ending, in_handler, closed;
    int tries;
    packet *coming, *arrived;
    size_t unread_bytes;
    /* Files are read only as a frame leaves, as with sendfile. */
    TM_VEC(tm_frame) outbox;
    tm_timer arrival, deadline;
    sim_link *prev, *next, *readable_prev, *readable_next, *unsent_prev, *unsent_next;
};

static struct {
    sim_path paths[SIM_HOSTS][SIM_HOSTS];
    sim_link *links;
} network;

static bool passes(int from, int to, sim_traffic traffic) {
    return (network.paths[from][to].cut & traffic) == 0 && sim_hosts[from].powered &&
           sim_hosts[to].powered;
}

static int64_t latency_us(int from, int to) {
    return sim_delay(from == to ? 20 : sim.plan->network_us) + network.paths[from][to].slow_us;
}

static void mark_readable(sim_link *link) {
    if (link->loop == NULL || link->arrived == NULL || link->readable_prev != NULL) return;
    DL_APPEND2(link->loop->readable, link, readable_prev, readable_next);
    sim_loop_wake(link->loop);
}

static void mark_unsent(sim_link *link) {
    if (!link->open || link->outbox.count == 0 || link->unsent_prev != NULL) return;
    DL_APPEND2(link->loop->unsent, link, unsent_prev, unsent_next);
    sim_loop_wake(link->loop);
}

static void unmark_readable(sim_link *link) {
    if (link->readable_prev != NULL) /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference) */
        DL_DELETE2(link->loop->readable, link, readable_prev, readable_next);
    link->readable_prev = NULL;
}

static void unmark_unsent(sim_link *link) {
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a head that is not alone has a next. */
    if (link->unsent_prev != NULL) DL_DELETE2(link->loop->unsent, link, unsent_prev, unsent_next);
    link->unsent_prev = NULL;
}

/* ---- Packets ---- */

static void send_packet(sim_link *to, packet contents) {
    if (to->ending) {
        tm_buf_free(&contents.bytes);
        return;
    }
    packet *p = tm_copy(&contents, sizeof contents);
    p->due_us = sim.now_us + latency_us(to->peer_host, to->host);
    to->ending = p->kind == ENDED;
    to->unread_bytes += p->bytes.size;
    if (to->coming == NULL) sim_at(&to->arrival, p->due_us);
    DL_APPEND(to->coming, p);
}

static void send_end(sim_link *to, tm_link_end why) {
    send_packet(to, (packet){.kind = ENDED, .why = why});
}

static void drop_packets(packet **list) {
    for (packet *p = *list, *next; p != NULL; p = next) {
        next = p->next;
        tm_buf_free(&p->bytes);
        free(p);
    }
    *list = NULL;
}

static void lose_what_is_coming(sim_link *link) {
    if (link->coming != NULL) link->ending = false;
    drop_packets(&link->coming);
    sim_cancel(&link->arrival);
}

static void on_arrival(void *context) {
    sim_link *link = context;
    if (!passes(link->peer_host, link->host, link->traffic)) return;
    while (link->coming != NULL && link->coming->due_us <= sim.now_us) {
        packet *p = link->coming;
        DL_DELETE(link->coming, p);
        DL_APPEND(link->arrived, p);
    }
    if (link->coming != NULL) sim_at(&link->arrival, link->coming->due_us);
    mark_readable(link);
}

static void retransmit(void) {
    for (sim_link *link = network.links; link != NULL; link = link->next) {
        if (link->coming != NULL && link->arrival.slot == 0 &&
            passes(link->peer_host, link->host, link->traffic))
            sim_after(&link->arrival, latency_us(link->peer_host, link->host));
    }
}

/* ---- Ending ---- */

static void drop_outbox(sim_link *link) {
    TM_EACH (frame, link->outbox.items, link->outbox.count) tm_frame_free(frame);
    TM_VEC_FREE(&link->outbox);
}

static void release(sim_link *link) {
    if (link->peer != NULL) {
        link->peer->peer = NULL;
        if (sim_hosts[link->host].powered) {
            send_end(link->peer, TM_LINK_LOST);
        } else {
            lose_what_is_coming(link->peer);
        }
        if (link->peer->loop != NULL) mark_unsent(link->peer);
    }
    unmark_readable(link);
    unmark_unsent(link);
    sim_cancel(&link->arrival);
    sim_cancel(&link->deadline);
    drop_packets(&link->coming);
    drop_packets(&link->arrived);
    drop_outbox(link);
    DL_DELETE(network.links, link);
    free(link);
}

static void end(sim_link *link, tm_link_end why) {
    link->closed = true;
    link->base.handler->on_close(link->base.context, why);
}

/* ---- Sending ---- */

static void append_bytes(const tm_frame *frame, size_t from, size_t end, tm_buf *out) {
    if (end > from) tm_buf_append(out, frame->bytes.data + from, end - from);
}

/* False if a file could not be read in full. */
static bool flatten(const tm_frame *frame, tm_buf *out) {
    size_t done = 0;
    TM_EACH (splice, frame->splices.items, frame->splices.count) {
        const tm_region *region = &splice->region;
        tm_error err;
        append_bytes(frame, done, splice->at, out);
        done = splice->at;
        uint8_t *room = tm_buf_extend(out, region->size);
        if (tm_file_read(region->file, region->position, room, region->size, &err) != TM_OK)
            return false;
    }
    append_bytes(frame, done, frame->bytes.size, out);
    return true;
}

static bool transmit(sim_link *link, tm_frame *frame) {
    packet p = {.kind = FRAME};
    link->base.backlog -= tm_frame_size(frame);
    bool whole = true;
    if (frame->splices.count == 0) {
        p.bytes = frame->bytes;
        frame->bytes = (tm_buf){0};
    } else {
        whole = flatten(frame, &p.bytes);
    }
    tm_frame_free(frame);
    if (whole && link->peer != NULL) {
        send_packet(link->peer, p);
        return true;
    }
    /* A host that has started again answers with a reset. */
    if (whole) send_end(link, TM_LINK_LOST);
    tm_buf_free(&p.bytes);
    return whole;
}

/* False if a file that a frame refers to has been cut short. */
static bool write_out(sim_link *link) {
    if (!link->open || sim_machine_is_dying(link->host)) return true;
    size_t sent = 0;
    bool whole = true;
    while (whole && sent < link->outbox.count &&
           (link->peer == NULL || link->peer->unread_bytes < sim.plan->window_bytes)) {
        whole = transmit(link, &link->outbox.items[sent++]);
    }
    TM_VEC_REMOVE(&link->outbox, 0, sent);
    return whole;
}

void sim_network_flush(sim_loop *loop) {
    size_t left = 0;
    for (sim_link *link = loop->unsent; link != NULL; link = link->unsent_next) left++;
    for (; left > 0 && loop->unsent != NULL; left--) {
        sim_link *link = loop->unsent;
        unmark_unsent(link);
        link->in_handler = true;
        if (!write_out(link)) {
            end(link, TM_LINK_LOST);
        } else if (link->outbox.count == 0 && link->base.handler->on_drain != NULL) {
            link->base.handler->on_drain(link->base.context);
        }
        link->in_handler = false;
        if (link->closed) release(link);
    }
}

/* ---- Receiving ---- */

static void hand_over_frame(sim_link *link, tm_buf *bytes) {
    link->unread_bytes -= bytes->size;
    if (link->peer != NULL && link->peer->loop != NULL) mark_unsent(link->peer);
    if (sim.plan->on_peer_frame != NULL && link->host != SIM_CLIENT_HOST &&
        link->peer_host != SIM_CLIENT_HOST)
        sim.plan->on_peer_frame(bytes);
    sim_digest(wire_crc32c(bytes->data, bytes->size));
    if (sim_tracing == SIM_TRACE_FRAMES && bytes->size >= 2) {
        sim_trace(link->host, "receives %zu bytes from %s, key %d", bytes->size, link->base.peer,
                  link->host == SIM_CLIENT_HOST ? -1 : tm_load_be16(bytes->data));
    }
    if (bytes->size > link->base.frame_bytes_max) {
        end(link, TM_LINK_BAD_FRAME);
    } else {
        link->base.handler->on_frame(link->base.context, bytes->data, bytes->size);
    }
}

static void hand_over(sim_link *link, packet *p) {
    switch (p->kind) {
    case FRAME: hand_over_frame(link, &p->bytes); return;
    case ENDED: end(link, p->why); return;
    case OPENED:
        link->open = true;
        mark_unsent(link);
        if (link->base.handler->on_open != NULL) link->base.handler->on_open(link->base.context);
        return;
    }
}

static void give_up_on_last_frames(void *context) {
    sim_link *link = context;
    if (!link->paused) return;
    drop_packets(&link->arrived);
    link->ending = false;
    send_end(link, TM_LINK_LOST);
}

static void read_link(sim_link *link) {
    link->in_handler = true;
    while (!link->closed && link->arrived != NULL &&
           (!link->paused || link->arrived->kind != FRAME)) {
        packet *p = link->arrived;
        DL_DELETE(link->arrived, p);
        hand_over(link, p);
        tm_buf_free(&p->bytes);
        free(p);
    }
    link->in_handler = false;
    if (link->closed) {
        release(link);
    } else if (link->arrived != NULL && link->arrived->prev->kind == ENDED &&
               link->deadline.slot == 0) {
        link->deadline.run = give_up_on_last_frames;
        sim_after(&link->deadline, LAST_FRAMES_US);
    }
}

void sim_network_deliver(sim_loop *loop) {
    while (loop->readable != NULL) {
        /* After a pause, a real loop finds its sockets ready in no particular order. */
        sim_link *link = loop->readable;
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): a link leaves the list before it is freed. */
        if (link->readable_next != NULL && sim_percent(50)) link = link->readable_prev;
        unmark_readable(link);
        read_link(link);
    }
}

/* ---- The link's operations ---- */

static void link_send(tm_link *base, tm_frame *frame) {
    sim_link *link = (sim_link *)base;
    base->backlog += tm_frame_size(frame);
    TM_VEC_PUSH(&link->outbox, *frame);
    *frame = (tm_frame){0};
    mark_unsent(link);
}

static void link_pause(tm_link *base, bool paused) {
    sim_link *link = (sim_link *)base;
    bool resumes = link->paused && !paused;
    link->paused = paused;
    if (resumes) mark_readable(link);
}

static void link_close(tm_link *base) {
    sim_link *link = (sim_link *)base;
    if (link->closed) return;
    link->closed = true;
    write_out(link);
    if (!link->in_handler) release(link);
}

/* ---- Connecting ---- */

static sim_link *new_link(int host, int peer_host, uint16_t port) {
    static const tm_link_ops ops = {link_send, link_pause, link_close};
    bool of_client = host == SIM_CLIENT_HOST || peer_host == SIM_CLIENT_HOST;
    sim_link *link = TM_NEW(sim_link);
    link->base = (tm_link){.ops = &ops, .peer = sim_host_name(peer_host)};
    link->host = host;
    link->peer_host = peer_host;
    link->port = port;
    link->traffic = port == SIM_CONTROLLER_PORT ? SIM_CONTROL
                    : of_client                 ? SIM_CLIENTS
                                                : SIM_RECORDS;
    link->arrival = (tm_timer){on_arrival, link};
    link->deadline.context = link;
    DL_APPEND(network.links, link);
    return link;
}

static void time_out(sim_link *link) {
    packet *p = TM_NEW(packet);
    *p = (packet){.kind = ENDED, .why = TM_LINK_LOST};
    link->ending = true;
    DL_APPEND(link->arrived, p);
    mark_readable(link);
}

static void on_syn(void *context) {
    sim_link *link = context;
    int from = link->host, to = link->peer_host;
    if (!passes(from, to, link->traffic) || !passes(to, from, link->traffic)) {
        if (++link->tries < SYN_TRIES) {
            sim_after(&link->deadline, SYN_RETRY_US);
        } else {
            time_out(link);
        }
    } else if (!sim_machine_listens(to, link->port) ||
               (network.paths[from][to].refused & link->traffic) != 0) {
        send_end(link, TM_LINK_REFUSED);
    } else {
        link->peer = new_link(to, from, link->port);
        link->peer->peer = link;
        send_packet(link, (packet){.kind = OPENED});
        sim_machine_offer_link(to);
    }
}

tm_link *sim_network_connect(sim_loop *loop, const char *host, uint16_t port) {
    int to = 0;
    while (to < sim.plan->node_count && strcmp(host, sim_host_name(to)) != 0) to++;
    SIM_REQUIRE(to < sim.plan->node_count || sim.plan->peers_lie, "network",
                "there is no host \"%s\"", host);
    sim_link *link = new_link(loop->host, to, port);
    link->loop = loop;
    link->deadline.run = on_syn;
    sim_after(&link->deadline, latency_us(loop->host, to));
    return &link->base;
}

tm_link *sim_network_accept(int host, uint16_t port, sim_loop *loop) {
    for (sim_link *link = network.links; link != NULL; link = link->next) {
        if (link->loop != NULL || link->host != host || link->port != port) continue;
        link->loop = loop;
        link->open = true;
        mark_readable(link);
        return &link->base;
    }
    return NULL;
}

/* ---- Faults ---- */

sim_path sim_network_path(int from, int to) {
    return network.paths[from][to];
}

void sim_network_set_path(int from, int to, sim_path path) {
    bool mended = (network.paths[from][to].cut & ~path.cut) != 0;
    network.paths[from][to] = path;
    if (mended) retransmit();
}

void sim_network_cut(int from, int to, unsigned traffic) {
    network.paths[from][to].cut |= traffic;
}

void sim_network_mend(int from, int to, unsigned traffic) {
    network.paths[from][to].cut &= ~traffic;
    retransmit();
}

void sim_network_reset(int one, int other, unsigned traffic) {
    for (sim_link *link = network.links; link != NULL; link = link->next) {
        bool between = (link->host == one && link->peer_host == other) ||
                       (link->host == other && link->peer_host == one);
        if (!between || link->peer == NULL || (link->traffic & traffic) == 0) continue;
        link->peer = NULL;
        lose_what_is_coming(link);
        send_end(link, TM_LINK_LOST);
    }
}

void sim_network_mend_all(void) {
    memset(network.paths, 0, sizeof network.paths);
    for (sim_link *link = network.links; link != NULL; link = link->next) {
        if (link->host == SIM_CLIENT_HOST && link->peer == NULL && link->deadline.slot == 0)
            send_end(link, TM_LINK_LOST);
    }
    retransmit();
}

void sim_network_close_all(int host) {
    for (sim_link *link = network.links, *next; link != NULL; link = next) {
        next = link->next;
        if (link->host == host) release(link);
    }
}

void sim_network_power_restored(void) {
    retransmit();
}

void sim_network_begin(void) {
    memset(&network, 0, sizeof network);
}

void sim_network_end(void) {
    for (int host = 0; host < SIM_HOSTS; host++) sim_network_close_all(host);
}
