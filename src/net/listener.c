#include "net/listener.h"

#include <errno.h>
#include <unistd.h>

#include "base/descriptors.h"
#include "base/limit.h"
#include "base/logger.h"
#include "config/address.h"
#include "net/address.h"
#include "net/driver.h"

enum { SOCKETS_MAX = 8, BACKLOG = 4096, ACCEPTS_PER_TURN_MAX = 64, RETRY_MS = 100 };

typedef struct {
    int socket;
    struct sockaddr_storage peer;
} arrival;

/* Carries accepted sockets to one loop. The process's limit on open files bounds them. */
typedef struct {
    net_listener *listener;
    net_loop *loop;
    tm_task task;
    pthread_mutex_t mutex;
    TM_VEC(arrival) arrivals;
} destination;

typedef struct {
    int socket;
    uv_poll_t *poll;
} endpoint;

struct net_listener {
    endpoint endpoints[SOCKETS_MAX];
    size_t endpoint_count;
    uint16_t port;
    net_tls *tls; /* Or NULL. */
    net_loop *home;
    tm_timer retry;
    destination *destinations;
    size_t destination_count, turn;
    net_accept_callback *on_accept;
    void *context;
};

/* Returns zero or the errno. */
static int bind_address(net_listener *listener, struct addrinfo *address) {
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0) return errno;
    int on = 1;
    int off = 0;
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    if (address->ai_family == AF_INET6) setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof off);
    net_socket_tune(fd);
    net_address_set_port(address->ai_addr, listener->port);
    struct sockaddr_storage bound = {0};
    socklen_t size = sizeof bound;
    if (bind(fd, address->ai_addr, address->ai_addrlen) != 0 || listen(fd, BACKLOG) != 0 ||
        getsockname(fd, (struct sockaddr *)&bound, &size) != 0) {
        int number = errno;
        close(fd);
        return number;
    }
    listener->port = net_address_port((struct sockaddr *)&bound);
    listener->endpoints[listener->endpoint_count++] = (endpoint){.socket = fd};
    return 0;
}

static bool listed_before(const struct addrinfo *first, const struct addrinfo *address) {
    char host[NET_ADDRESS_TEXT_MAX];
    char earlier[NET_ADDRESS_TEXT_MAX];
    net_address_host(address->ai_addr, host, sizeof host);
    for (; first != address; first = first->ai_next) {
        if (strcmp(net_address_host(first->ai_addr, earlier, sizeof earlier), host) == 0)
            return true;
    }
    return false;
}

static bool is_unusable_here(int number) {
    return number == EAFNOSUPPORT || number == EADDRNOTAVAIL;
}

static tm_rc explain(int number, tm_error *err) {
    tm_fail(err, number == EADDRINUSE ? TM_BUSY : TM_IO, "%s", strerror(number));
    if (number == EADDRINUSE)
        tm_hint(err, "Stop the process that uses this port, or choose another in listeners.");
    if (number == EADDRNOTAVAIL)
        tm_hint(err, "Use one of this machine's addresses in listeners. The address that clients "
                     "reach belongs in advertised.listeners.");
    if (number == EACCES) tm_hint(err, "Ports below 1024 need privileges; choose a higher one.");
    return err->code;
}

static tm_rc bind_host(net_listener *listener, const char *host, tm_error *err) {
    struct addrinfo *addresses;
    int status = net_address_resolve(host, listener->port, AI_PASSIVE, &addresses);
    if (status != 0)
        return tm_fail(err, TM_INVALID, "the host name does not resolve: %s", gai_strerror(status));
    int failure = 0;
    for (struct addrinfo *address = addresses;
         address != NULL && listener->endpoint_count < SOCKETS_MAX; address = address->ai_next) {
        if (listed_before(addresses, address)) continue;
        failure = bind_address(listener, address);
        if (failure != 0 && !is_unusable_here(failure)) break;
    }
    freeaddrinfo(addresses);
    if (listener->endpoint_count > 0 && (failure == 0 || is_unusable_here(failure))) return TM_OK;
    return explain(failure, err);
}

tm_rc net_listener_open(const char *host, uint16_t port, net_listener **out, tm_error *err) {
    net_listener *listener = TM_NEW(net_listener);
    listener->port = port;
    bool everywhere = host == NULL || host[0] == '\0';
    tm_rc rc = bind_host(listener, everywhere ? "::" : host, err);
    if (everywhere && rc != TM_OK && rc != TM_BUSY) rc = bind_host(listener, "0.0.0.0", err);
    if (rc != TM_OK) {
        net_listener_free(listener);
        tm_arena arena = {0};
        tm_wrap(err, "could not listen on %s",
                config_address_format(&arena, everywhere ? "*" : host, port));
        tm_arena_free(&arena);
        return rc;
    }
    *out = listener;
    return TM_OK;
}

uint16_t net_listener_port(const net_listener *listener) {
    return listener->port;
}

int net_listener_take_socket(net_listener *listener) {
    TM_ASSERT(listener->home == NULL && listener->endpoint_count > 0);
    return listener->endpoints[--listener->endpoint_count].socket;
}

void net_listener_use_tls(net_listener *listener, net_tls *tls) {
    listener->tls = tls;
}

static void adopt_arrivals(void *context) {
    destination *to = context;
    net_listener *listener = to->listener;
    pthread_mutex_lock(&to->mutex);
    __typeof__(to->arrivals) arrivals = to->arrivals;
    memset(&to->arrivals, 0, sizeof to->arrivals);
    pthread_mutex_unlock(&to->mutex);
    TM_EACH (one, arrivals.items, arrivals.count) {
        tm_link *link =
            net_link_adopt(to->loop, one->socket, (struct sockaddr *)&one->peer, listener->tls);
        if (link != NULL)
            listener->on_accept(listener->context, (size_t)(to - listener->destinations), link);
    }
    TM_VEC_FREE(&arrivals);
}

static void deal(net_listener *listener, const arrival *one) {
    destination *to = &listener->destinations[listener->turn++ % listener->destination_count];
    pthread_mutex_lock(&to->mutex);
    TM_VEC_PUSH(&to->arrivals, *one);
    pthread_mutex_unlock(&to->mutex);
    tm_loop_post(&to->loop->base, &to->task);
}

/* The connection stays in the kernel's queue, so watching on would spin. */
static void back_off(net_listener *listener, int number) {
    TM_LOG_WARN("could not accept a connection", TM_I64("port", listener->port),
                TM_STR("cause", strerror(number)));
    TM_EACH (each, listener->endpoints, listener->endpoint_count) uv_poll_stop(each->poll);
    tm_loop *home = &listener->home->base;
    tm_loop_schedule(home, &listener->retry, tm_loop_now_ms(home) + RETRY_MS);
}

static void on_connection(uv_poll_t *poll, int status, TM_UNUSED int events) {
    net_listener *listener = poll->data;
    net_loop_note_awake(listener->home);
    uv_os_fd_t fd;
    if (status == 0) status = uv_fileno((uv_handle_t *)poll, &fd);
    if (status != 0) {
        back_off(listener, -status);
        return;
    }
    for (int i = 0; i < ACCEPTS_PER_TURN_MAX; i++) {
        arrival one;
        socklen_t size = sizeof one.peer;
        one.socket = accept4(fd, (struct sockaddr *)&one.peer, &size, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (one.socket >= tm_descriptors()->first_kept) { /* So every lower number is in use. */
            close(one.socket);
            tm_limit_hit(LIMIT_DESCRIPTORS, tm_descriptors()->limit, (tm_str){0});
        } else if (one.socket >= 0) {
            deal(listener, &one);
        } else if (errno != ECONNABORTED && errno != EINTR) {
            if (errno != EAGAIN) back_off(listener, errno);
            return;
        }
    }
}

static void watch(void *context) {
    net_listener *listener = context;
    TM_EACH (each, listener->endpoints, listener->endpoint_count)
        uv_poll_start(each->poll, UV_READABLE, on_connection);
}

void net_listener_start(net_listener *listener, net_loop *home, net_loop *const *loops,
                        size_t loop_count, net_accept_callback *on_accept, void *context) {
    TM_ASSERT(listener->home == NULL && loop_count > 0);
    listener->home = home;
    listener->on_accept = on_accept;
    listener->context = context;
    listener->retry = (tm_timer){.run = watch, .context = listener};
    listener->destinations = tm_alloc(loop_count, sizeof(destination));
    listener->destination_count = loop_count;
    for (size_t i = 0; i < loop_count; i++) {
        destination *to = &listener->destinations[i];
        *to = (destination){listener, loops[i], {.run = adopt_arrivals, .context = to}};
        pthread_mutex_init(&to->mutex, NULL);
    }
    TM_EACH (each, listener->endpoints, listener->endpoint_count) {
        each->poll = TM_NEW(uv_poll_t);
        TM_ASSERT(uv_poll_init(&home->uv, each->poll, each->socket) == 0);
        each->poll->data = listener;
    }
    watch(listener);
}

static void free_handle(uv_handle_t *handle) {
    free(handle);
}

void net_listener_stop(net_listener *listener) {
    TM_EACH (each, listener->endpoints, listener->endpoint_count) {
        if (each->poll != NULL) uv_close((uv_handle_t *)each->poll, free_handle);
        close(each->socket);
    }
    listener->endpoint_count = 0;
    if (listener->home != NULL) tm_loop_schedule(&listener->home->base, &listener->retry, TM_NEVER);
}

void net_listener_free(net_listener *listener) {
    if (listener == NULL) return;
    net_listener_stop(listener);
    TM_EACH (to, listener->destinations, listener->destination_count) {
        tm_loop_cancel(&to->loop->base, &to->task);
        TM_EACH (one, to->arrivals.items, to->arrivals.count) close(one->socket);
        TM_VEC_FREE(&to->arrivals);
        pthread_mutex_destroy(&to->mutex);
    }
    free(listener->destinations);
    free(listener);
}
