/* Preloaded into a node by sync_probe.py, to watch its syncs and to hold, fail or crash them.
 * The directory $SYNC_PROBE holds the record, "synced", and the orders. An order is a symbolic link
 * whose target is a pattern of the paths that it applies to. */
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { HOLD_POLL_US = 2000 };

static bool is_ordered(int probe, const char *order, const char *path) {
    char pattern[PATH_MAX] = {0};
    return readlinkat(probe, order, pattern, sizeof pattern - 1) > 0 &&
           fnmatch(pattern, path, 0) == 0;
}

/* For an order that applies once, even if threads race for it. */
static bool take_order(int probe, const char *order, const char *path) {
    return is_ordered(probe, order, path) && unlinkat(probe, order, 0) == 0;
}

static void record(int probe, const char *name, const char *path, off_t size) {
    int file = openat(probe, name, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
    if (file < 0 || dprintf(file, "%lld %s\n", (long long)size, path) < 0) abort();
    close(file);
}

static int probe_sync(long call, int descriptor) {
    char link[64];
    char path[PATH_MAX] = {0};
    struct stat before;
    (void)snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    const char *directory = getenv("SYNC_PROBE");
    if (directory == NULL || readlink(link, path, sizeof path - 1) < 0 ||
        fstat(descriptor, &before) != 0)
        return (int)syscall(call, descriptor);

    int probe = open(directory, O_PATH | O_CLOEXEC);
    if (probe < 0) abort();
    if (is_ordered(probe, "hold", path)) record(probe, "held", path, before.st_size);
    while (is_ordered(probe, "hold", path)) usleep(HOLD_POLL_US);
    if (take_order(probe, "crash", path)) kill(getpid(), SIGKILL);
    int number = EIO;
    if (!take_order(probe, "fail", path)) number = syscall(call, descriptor) == 0 ? 0 : errno;
    if (number == 0) record(probe, "synced", path, before.st_size);
    close(probe);
    errno = number;
    return number == 0 ? 0 : -1;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved. */
int fsync(int descriptor) {
    return probe_sync(SYS_fsync, descriptor);
}

int fdatasync(int descriptor) {
    return probe_sync(SYS_fdatasync, descriptor);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
