#include "base/page_cache.h"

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
    REST_NS_MAX = 1000 * 1000,
};

static int64_t thread_cpu_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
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
        int64_t began_ns = thread_cpu_ns();
        if (posix_fadvise(descriptor, position, STEP_BYTES, POSIX_FADV_DONTNEED) != 0) return;
        int64_t spent_ns = thread_cpu_ns() - began_ns;
        if (spent_ns >= REST_NS_MIN)
            nanosleep(&(struct timespec){.tv_nsec = tm_min(spent_ns, REST_NS_MAX)}, NULL);
    }
}
