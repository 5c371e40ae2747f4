#include "process/notify.h"

#include <errno.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/error.h"
#include "base/logger.h"

/* The control loop sends, and must not miss its heartbeats for a manager that does not read. */
enum { SEND_WAIT_US = 200 * 1000 };

static tm_rc send_state(const char *path, const char *state, tm_error *err) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t size = strlen(path);
    if ((path[0] != '/' && path[0] != '@') || size >= sizeof address.sun_path) {
        return tm_fail(err, TM_INVALID, "it must begin with / or @, and be shorter than %zu bytes",
                       sizeof address.sun_path);
    }
    memcpy(address.sun_path, path, size);
    if (path[0] == '@') address.sun_path[0] = '\0';

    int manager = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (manager < 0) return tm_fail_errno(err, errno, "could not make a socket");
    struct timeval wait = {.tv_usec = SEND_WAIT_US};
    (void)setsockopt(manager, SOL_SOCKET, SO_SNDTIMEO, &wait, sizeof wait);
    ssize_t sent = 0;
    do {
        sent = sendto(manager, state, strlen(state), MSG_NOSIGNAL, (struct sockaddr *)&address,
                      (socklen_t)(offsetof(struct sockaddr_un, sun_path) + size));
    } while (sent < 0 && errno == EINTR);
    tm_rc rc = sent < 0 ? tm_fail_errno(err, errno, "could not send") : TM_OK;
    close(manager);
    return rc;
}

void process_notify(const char *state) {
    const char *path = getenv("NOTIFY_SOCKET");
    tm_error err;
    if (path == NULL || path[0] == '\0' || send_state(path, state, &err) == TM_OK) return;
    TM_LOG_WARN("could not notify the service manager", TM_STR("NOTIFY_SOCKET", path),
                TM_STR("cause", err.message));
}
