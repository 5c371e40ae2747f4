#include "base/page_cache.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/core.h"

#ifndef SYS_cachestat
#define SYS_cachestat 451 /* Linux 6.5. */
#endif

enum {
    STEP_BYTES = 2 << 20, /* The largest folio, which is dropped only whole. */
    REST_NS_MIN = 30 * 1000,
    CPU_REST_NS_MAX = 1000 * 1000,
    DISK_REST_NS_MAX = 20 * 1000 * 1000,
};

static int64_t read_ns(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static void rest(int64_t spent_ns, int64_t limit_ns) {
    if (spent_ns >= REST_NS_MIN)
        nanosleep(&(struct timespec){.tv_nsec = tm_min(spent_ns, limit_ns)}, NULL);
}

/* Dropping dirty pages would first write them, to no purpose. False if the kernel does not say. */
static bool is_dirty(int descriptor, off_t position) {
    uint64_t range[] = {(uint64_t)position, STEP_BYTES};
    struct {
        uint64_t cached, dirty, under_write_back, evicted, recently_evicted;
    } pages = {0};
    return syscall(SYS_cachestat, descriptor, range, &pages, 0) == 0 && pages.dirty > 0;
}

void page_cache_evict(int descriptor) {
    struct stat status;
    if (fstat(descriptor, &status) != 0) return;
    for (off_t position = 0; status.st_size - position >= STEP_BYTES; position += STEP_BYTES) {
        if (is_dirty(descriptor, position)) continue;
        int64_t began_ns = read_ns(CLOCK_THREAD_CPUTIME_ID);
        if (posix_fadvise(descriptor, position, STEP_BYTES, POSIX_FADV_DONTNEED) != 0) return;
        rest(read_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns, CPU_REST_NS_MAX);
    }
}

page_cache_trickle page_cache_trickle_new(int descriptor) {
    struct stat status;
    int64_t size = fstat(descriptor, &status) == 0 ? status.st_size : 0;
    return (page_cache_trickle){.descriptor = descriptor, .end = size - size % STEP_BYTES};
}

bool page_cache_trickle_rest(const page_cache_trickle *trickle) {
    rest(trickle->spent_ns, DISK_REST_NS_MAX);
    return trickle->position < trickle->end;
}

bool page_cache_trickle_step(page_cache_trickle *trickle) {
    int64_t began_ns = read_ns(CLOCK_MONOTONIC);
    bool ok = sync_file_range(trickle->descriptor, trickle->position, STEP_BYTES,
                              SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER) == 0;
    /* A sandbox or a file system may refuse the call, and then the sync does it all. */
    bool refused = !ok && (errno == ENOSYS || errno == EPERM || errno == EINVAL ||
                           errno == ESPIPE || errno == EOPNOTSUPP);
    if (!ok && !refused) return false;
    trickle->position = refused ? trickle->end : trickle->position + STEP_BYTES;
    trickle->spent_ns = read_ns(CLOCK_MONOTONIC) - began_ns;
    return true;
}
