/* What the files of src/net share, and nothing outside it uses. */
#pragma once

#include <stdatomic.h>
#include <uv.h>

#include "net/loop.h"
#include "net/read_pool.h"
#include "net/tls/tls.h"

enum { NET_SIGNALS_MAX = 4, NET_COMPLAINTS_MAX = 32 };

typedef struct net_link net_link;
typedef struct net_dial net_dial;
typedef struct net_prefetch net_prefetch;

typedef struct {
    uv_signal_t handle;
    tm_task task;
} net_signal;

typedef struct {
    uint64_t hash;
    int64_t again_ms;
} net_complaint;

struct net_loop {
    tm_loop base;
    char *name;
    net_workers *workers;
    pthread_t thread;
    bool has_thread;

    uv_loop_t uv;
    uv_prepare_t before_poll;
    uv_check_t after_poll;
    uv_timer_t alarm; /* Only bounds the poll. */
    uv_async_t doorbell;
    net_signal signals[NET_SIGNALS_MAX];
    size_t signal_count;

    atomic_bool has_tasks, stopping;
    _Atomic int64_t busy_since_ms;
    int64_t polled_from_ms; /* Input that arrived before this has been seen by the latest poll. */
    int64_t timers_ms;      /* The time while timers run, or zero. */
    bool timers_put_off;
    uint64_t random_state;

    net_link *links;
    net_link *unsent; /* Links with frames queued in this turn. */
    net_dial *dials;
    net_prefetch *prefetches;
    struct tls_session *abandoned_sessions;
    net_complaint complaints[NET_COMPLAINTS_MAX];
    net_read_pool read_pool;
    uint8_t *scratch; /* NET_OUTBOX_SCRATCH_BYTES. */
};

void net_loop_note_awake(net_loop *loop);

/* link.c. `tls` may be NULL, and so may an adopted link. */
tm_link *net_link_adopt(net_loop *loop, int socket, const struct sockaddr *peer, net_tls *tls);
tm_link *net_link_connect(net_loop *loop, const char *host, uint16_t port, net_tls *tls);
void net_link_prefetched(net_link *link, bool went_to_disk);
void net_links_flush(net_loop *loop);
void net_links_close_all(net_loop *loop);
/* Makes the socket fit for a link. Accepted sockets inherit this from their listener. */
void net_socket_tune(int socket);

/* distrust.c. The first gives a clause if what a link without TLS could not take looks like TLS. */
const char *net_distrust_of_plain_input(tm_bytes input, bool dialled);
void net_distrust_log(net_loop *loop, const tm_link *link, int socket, bool dialled);

/* dial.c. `done` gets a connected socket, or -1 and why not; the dial is gone by then. */
typedef void net_dial_callback(void *context, int socket, tm_link_end why);
net_dial *net_dial_start(net_loop *loop, const char *host, uint16_t port, net_dial_callback *done,
                         void *context);
void net_dial_cancel(net_dial *dial);
void net_dials_free_all(net_loop *loop); /* Once the workers are gone. */

/* prefetch.c. True if the frame must wait, until a call of net_link_prefetched. */
bool net_prefetch_start(net_loop *loop, net_link *link, const tm_frame *frame, bool presumes_cold);
void net_prefetches_forget(net_loop *loop, const net_link *link);
void net_prefetches_free_all(net_loop *loop); /* Once the workers are gone. */
