/* What the files of src/net share, and nothing outside it uses. */
#pragma once

#include <stdatomic.h>
#include <uv.h>

#include "net/loop.h"
#include "net/read_pool.h"

enum { NET_SIGNALS_MAX = 4 };

typedef struct net_link net_link;
typedef struct net_dial net_dial;
typedef struct net_prefetch net_prefetch;

typedef struct {
    uv_signal_t handle;
    tm_task task;
} net_signal;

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
    net_read_pool read_pool;
    uint8_t *scratch; /* NET_OUTBOX_SCRATCH_BYTES. */
};

void net_loop_note_awake(net_loop *loop);

/* link.c */
tm_link *net_link_adopt(net_loop *loop, int socket, const struct sockaddr *peer); /* Or NULL. */
tm_link *net_link_connect(net_loop *loop, const char *host, uint16_t port);
void net_link_prefetched(net_link *link);
void net_links_flush(net_loop *loop);
void net_links_close_all(net_loop *loop);
/* Makes the socket fit for a link. Accepted sockets inherit this from their listener. */
void net_socket_tune(int socket);

/* dial.c. `done` gets a connected socket, or -1 and why not; the dial is gone by then. */
typedef void net_dial_callback(void *context, int socket, tm_link_end why);
net_dial *net_dial_start(net_loop *loop, const char *host, uint16_t port, net_dial_callback *done,
                         void *context);
void net_dial_cancel(net_dial *dial);
void net_dials_free_all(net_loop *loop); /* Once the workers are gone. */

/* prefetch.c. True if the frame must wait, until a call of net_link_prefetched. */
bool net_prefetch_start(net_loop *loop, net_link *link, const tm_frame *frame);
void net_prefetches_forget(net_loop *loop, const net_link *link);
void net_prefetches_free_all(net_loop *loop); /* Once the workers are gone. */
