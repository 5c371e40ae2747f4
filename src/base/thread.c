#include "base/thread.h"

#include <signal.h>
#include <stdio.h>

tm_rc tm_thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument,
                      tm_error *err) {
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGPROF};
    sigset_t blocked;
    sigset_t before;
    sigfillset(&blocked);
    for (size_t i = 0; i < TM_COUNT(faults); i++) sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    int failure = pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (failure != 0) return tm_fail_errno(err, failure, "could not start thread \"%s\"", name);

    char short_name[16]; /* The kernel's limit. */
    (void)snprintf(short_name, sizeof short_name, "%s", name);
    pthread_setname_np(*thread, short_name);
    return TM_OK;
}
