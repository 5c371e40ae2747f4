/* Making an outgoing connection: resolve the name off the loop, then try each address in turn. */
#include <errno.h>
#include <unistd.h>
#include <utlist.h>

#include "base/logger.h"
#include "net/address.h"
#include "net/driver.h"

enum { LOOKUP_MS_MAX = 10000, ATTEMPT_MS_MAX = 2500 };

struct net_dial {
    net_loop *loop;
    char *host;
    uint16_t port;
    net_dial_callback *done;
    void *context;
    net_dial *prev, *next;

    tm_job lookup;
    bool looking_up; /* A worker may hold the dial, so it cannot be freed yet. */
    atomic_bool abandoned;
    int lookup_status;
    struct addrinfo *addresses, *untried;

    tm_timer timer; /* Ends the look-up, the attempt or the whole dial. */
    int socket;
    uv_poll_t *poll;
    bool refused, unanswered;
};

static void free_handle(uv_handle_t *handle) {
    free(handle);
}

static int release_socket(net_dial *dial) {
    if (dial->poll != NULL) uv_close((uv_handle_t *)dial->poll, free_handle);
    int released = dial->socket;
    dial->poll = NULL;
    dial->socket = -1;
    return released;
}

static void end_attempt(net_dial *dial) {
    if (dial->socket >= 0) close(release_socket(dial));
}

static void dial_free(net_dial *dial) {
    end_attempt(dial);
    DL_DELETE(dial->loop->dials, dial);
    if (dial->addresses != NULL) freeaddrinfo(dial->addresses);
    free(dial->host);
    free(dial);
}

void net_dial_cancel(net_dial *dial) {
    tm_loop_schedule(&dial->loop->base, &dial->timer, TM_NEVER);
    dial->abandoned = true;
    if (!dial->looking_up) dial_free(dial);
}

static void finish(net_dial *dial, int connected) {
    net_dial_callback *done = dial->done;
    void *context = dial->context;
    tm_link_end why = dial->refused && !dial->unanswered ? TM_LINK_REFUSED : TM_LINK_LOST;
    net_dial_cancel(dial);
    done(context, connected, why);
}

static void note_failure(net_dial *dial, int number) {
    if (number == ECONNREFUSED) {
        dial->refused = true;
    } else if (number != EAFNOSUPPORT && number != EADDRNOTAVAIL && number != ENETUNREACH) {
        dial->unanswered = true; /* Those three only say that we cannot use such an address. */
    }
    if (number == EMFILE || number == ENFILE)
        TM_LOG_WARN("could not connect: too many open files", TM_STR("host", dial->host));
    end_attempt(dial);
}

/* The kernel may give a socket the very port that it dials on this host, if nothing listens. */
static bool reached_itself(int connected) {
    struct sockaddr_storage ends[2] = {0};
    socklen_t sizes[2] = {sizeof ends[0], sizeof ends[1]};
    if (getsockname(connected, (struct sockaddr *)&ends[0], &sizes[0]) != 0 ||
        getpeername(connected, (struct sockaddr *)&ends[1], &sizes[1]) != 0 ||
        memcmp(&ends[0], &ends[1], sizes[0]) != 0)
        return false;
    struct linger reset = {.l_onoff = 1}; /* Frees the port at once for its real owner. */
    setsockopt(connected, SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
    return true;
}

static void try_next(net_dial *dial);

static void on_answer(uv_poll_t *poll, int status, TM_UNUSED int events) {
    net_dial *dial = poll->data;
    net_loop_note_awake(dial->loop);
    int number = 0;
    socklen_t size = sizeof number;
    getsockopt(dial->socket, SOL_SOCKET, SO_ERROR, &number, &size);
    if (number == 0 && status != 0) number = ECONNRESET;
    if (number == 0 && reached_itself(dial->socket)) number = ECONNREFUSED;
    if (number == 0) {
        finish(dial, release_socket(dial));
        return;
    }
    note_failure(dial, number);
    try_next(dial);
}

static int attempt(net_dial *dial, const struct addrinfo *address) {
    dial->socket = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (dial->socket < 0) return errno;
    net_socket_tune(dial->socket);
    if (connect(dial->socket, address->ai_addr, address->ai_addrlen) != 0 && errno != EINPROGRESS)
        return errno;
    uv_poll_t *poll = TM_NEW(uv_poll_t);
    int status = uv_poll_init(&dial->loop->uv, poll, dial->socket);
    if (status != 0) {
        free(poll);
        return -status;
    }
    poll->data = dial;
    dial->poll = poll;
    uv_poll_start(poll, UV_WRITABLE, on_answer);
    return 0;
}

static void try_next(net_dial *dial) {
    tm_loop *base = &dial->loop->base;
    while (dial->untried != NULL) {
        const struct addrinfo *address = dial->untried;
        dial->untried = address->ai_next;
        int number = attempt(dial, address);
        if (number == 0) {
            tm_loop_schedule(base, &dial->timer, tm_loop_now_ms(base) + ATTEMPT_MS_MAX);
            return;
        }
        note_failure(dial, number);
    }
    tm_loop_schedule(base, &dial->timer, 0); /* The caller may be net_dial_start. */
}

static void on_timer(void *context) {
    net_dial *dial = context;
    if (dial->socket < 0) {
        finish(dial, -1);
        return;
    }
    note_failure(dial, ETIMEDOUT);
    try_next(dial);
}

static void look_up(void *context) {
    net_dial *dial = context;
    if (!dial->abandoned)
        dial->lookup_status = net_address_resolve(dial->host, dial->port, 0, &dial->addresses);
}

static void on_looked_up(void *context) {
    net_dial *dial = context;
    dial->looking_up = false;
    if (dial->abandoned) {
        dial_free(dial);
        return;
    }
    if (dial->lookup_status != 0) {
        TM_LOG_WARN("could not resolve a host name", TM_STR("host", dial->host),
                    TM_STR("cause", gai_strerror(dial->lookup_status)));
    }
    dial->untried = dial->addresses;
    try_next(dial);
}

net_dial *net_dial_start(net_loop *loop, const char *host, uint16_t port, net_dial_callback *done,
                         void *context) {
    net_dial *dial = TM_NEW(net_dial);
    dial->loop = loop;
    dial->host = tm_strdup(host);
    dial->port = port;
    dial->done = done;
    dial->context = context;
    dial->socket = -1;
    dial->timer = (tm_timer){.run = on_timer, .context = dial};
    DL_APPEND(loop->dials, dial);
    if (net_address_resolve(host, port, AI_NUMERICHOST, &dial->addresses) == 0) {
        dial->untried = dial->addresses;
        try_next(dial);
        return dial;
    }
    dial->looking_up = true;
    dial->lookup = (tm_job){.work = look_up, .done = on_looked_up, .context = dial};
    tm_loop_schedule(&loop->base, &dial->timer, tm_loop_now_ms(&loop->base) + LOOKUP_MS_MAX);
    net_workers_submit_lookup(loop->workers, &loop->base, &dial->lookup);
    return dial;
}

void net_dials_free_all(net_loop *loop) {
    net_dial *dial;
    net_dial *following;
    DL_FOREACH_SAFE (loop->dials, dial, following) dial_free(dial);
}
