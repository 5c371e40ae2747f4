/* Preloaded into a node by sync_probe.py, to watch its syncs and to hold, fail or crash them.
 * The directory $SYNC_PROBE holds the records and the orders. An order is a symbolic link whose
 * target is a pattern of the paths that it applies to. The record "durable" follows each file by
 * its inode, through renames and truncations, to tell what a power cut would have to spare. */
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <ftw.h>
#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { HOLD_POLL_US = 2000, WALK_DESCRIPTORS_MAX = 8 };

static _Thread_local FILE *walk_notes; /* nftw passes no context. */

/* -1 when this process is not probed. */
static int open_probe(void) {
    const char *directory = getenv("SYNC_PROBE");
    if (directory == NULL) return -1;
    int probe = open(directory, O_PATH | O_CLOEXEC);
    if (probe < 0) abort();
    return probe;
}

static bool is_ordered(int probe, const char *order, const char *path) {
    char pattern[PATH_MAX] = {0};
    return readlinkat(probe, order, pattern, sizeof pattern - 1) > 0 &&
           fnmatch(pattern, path, 0) == 0;
}

/* For an order that applies once, even if threads race for it. */
static bool take_order(int probe, const char *order, const char *path) {
    return is_ordered(probe, order, path) && unlinkat(probe, order, 0) == 0;
}

static int open_record(int probe, const char *name) {
    int file = openat(probe, name, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
    if (file < 0) abort();
    return file;
}

static void record(int probe, const char *name, const char *path, off_t size) {
    int file = open_record(probe, name);
    if (dprintf(file, "%lld %s\n", (long long)size, path) < 0) abort();
    close(file);
}

static int note_covered(const char *path, const struct stat *file, int kind, struct FTW *place) {
    (void)path;
    (void)place;
    if (kind != FTW_F) return 0;
    if (fprintf(walk_notes, "synced %llu %lld\n", (unsigned long long)file->st_ino,
                (long long)file->st_size) < 0)
        abort();
    return 0;
}

/* The lines for "durable" if the sync succeeds. The caller frees them. */
static char *list_covered(long call, const char *path, const struct stat *file, size_t *size) {
    char *lines = NULL;
    walk_notes = open_memstream(&lines, size);
    if (walk_notes == NULL) abort();
    if (call == SYS_syncfs) {
        /* Fails when a directory goes meanwhile. */
        while (nftw(path, note_covered, WALK_DESCRIPTORS_MAX, FTW_PHYS) != 0 && errno == ENOENT &&
               access(path, F_OK) == 0)
            continue;
    } else if (S_ISREG(file->st_mode)) {
        note_covered(path, file, FTW_F, NULL);
    }
    if (fclose(walk_notes) != 0) abort();
    return lines;
}

/* Returns 0 or an errno. */
static int sync_and_record(int probe, long call, int descriptor, const char *path,
                           const struct stat *before) {
    size_t size = 0;
    char *covered = list_covered(call, path, before, &size);
    int number = syscall(call, descriptor) == 0 ? 0 : errno;
    if (number == 0) {
        int file = open_record(probe, "durable");
        if (write(file, covered, size) != (ssize_t)size) abort();
        close(file);
        record(probe, "synced", path, before->st_size);
    }
    free(covered);
    return number;
}

static bool find_path(int descriptor, char path[static PATH_MAX]) {
    char link[64];
    (void)snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    return readlink(link, path, PATH_MAX - 1) >= 0;
}

static int probe_sync(long call, int descriptor) {
    char path[PATH_MAX] = {0};
    struct stat before;
    bool is_known = find_path(descriptor, path) && fstat(descriptor, &before) == 0;
    int probe = is_known ? open_probe() : -1;
    if (probe < 0) return (int)syscall(call, descriptor);

    if (is_ordered(probe, "hold", path)) record(probe, "held", path, before.st_size);
    while (is_ordered(probe, "hold", path)) usleep(HOLD_POLL_US);
    if (take_order(probe, "crash", path)) kill(getpid(), SIGKILL);
    int number = EIO;
    if (take_order(probe, "fail", path) || is_ordered(probe, "fail-all", path)) {
        record(probe, "failed", path, before.st_size);
    } else {
        number = sync_and_record(probe, call, descriptor, path, &before);
    }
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

int syncfs(int descriptor) {
    return probe_sync(SYS_syncfs, descriptor);
}

int sync_file_range(int descriptor, off64_t position, off64_t size, unsigned flags) {
    char path[PATH_MAX] = {0};
    int probe = find_path(descriptor, path) ? open_probe() : -1;
    if (probe >= 0) {
        int number = take_order(probe, "fail-step", path) ? EIO : 0;
        if (is_ordered(probe, "refuse-steps", path)) number = ENOSYS;
        record(probe, "steps", path, position);
        close(probe);
        errno = number;
        if (number != 0) return -1;
    }
    return (int)syscall(SYS_sync_file_range, descriptor, position, size, flags);
}

int ftruncate(int descriptor, off_t size) {
    if (syscall(SYS_ftruncate, descriptor, size) != 0) return -1;
    struct stat cut;
    int probe = fstat(descriptor, &cut) == 0 ? open_probe() : -1;
    if (probe < 0) return 0;
    int file = open_record(probe, "durable");
    if (dprintf(file, "cut %llu %lld\n", (unsigned long long)cut.st_ino, (long long)size) < 0)
        abort();
    close(file);
    close(probe);
    return 0;
}

int ftruncate64(int descriptor, off64_t size) {
    return ftruncate(descriptor, size);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
