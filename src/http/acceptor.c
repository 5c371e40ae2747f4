#include "http/acceptor.h"

#include <errno.h>
#include <microhttpd.h>
#include <poll.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/descriptors.h"
#include "base/memory.h"
#include "base/thread.h"

enum { RETRY_US = 100 * 1000 };

struct http_acceptor {
    int socket;
    struct MHD_Daemon *daemon;
    http_seats *seats;
    pthread_t thread;
    atomic_bool stopping;
};

/* One at a time, so that a crowd waits in the kernel's queue and is not refused. */
static void admit(http_acceptor *acceptor, int socket, struct sockaddr *peer, socklen_t size) {
    while (!http_seats_make_room(acceptor->seats)) {
        if (!acceptor->stopping) continue;
        close(socket);
        return;
    }
    if (MHD_add_connection(acceptor->daemon, socket, peer, size) == MHD_YES)
        http_seats_await_newcomer(acceptor->seats);
}

static void *run(void *context) {
    http_acceptor *acceptor = context;
    while (!acceptor->stopping) {
        struct sockaddr_storage peer;
        socklen_t size = sizeof peer;
        poll(&(struct pollfd){acceptor->socket, POLLIN}, 1, -1);
        int socket = accept4(acceptor->socket, (struct sockaddr *)&peer, &size,
                             SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (socket >= tm_descriptors()->first_kept) {
            close(socket);
        } else if (socket >= 0) {
            admit(acceptor, socket, (struct sockaddr *)&peer, size);
        } else if (errno != EAGAIN && errno != ECONNABORTED && !acceptor->stopping) {
            usleep(RETRY_US);
        }
    }
    return NULL;
}

tm_rc http_acceptor_start(int socket, struct MHD_Daemon *daemon, http_seats *seats,
                          http_acceptor **out, tm_error *err) {
    http_acceptor *acceptor = TM_NEW(http_acceptor);
    acceptor->socket = socket;
    acceptor->daemon = daemon;
    acceptor->seats = seats;
    if (tm_thread_start(&acceptor->thread, "http-accept", run, acceptor, err) != TM_OK) {
        close(socket);
        free(acceptor);
        return err->code;
    }
    *out = acceptor;
    return TM_OK;
}

void http_acceptor_stop(http_acceptor *acceptor) {
    if (acceptor == NULL) return;
    acceptor->stopping = true;
    shutdown(acceptor->socket, SHUT_RDWR); /* Ends the poll. */
    pthread_join(acceptor->thread, NULL);
    close(acceptor->socket);
    free(acceptor);
}
