#include "base/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

enum { PLANNED_MAX = 1 << 20, OWN_MIN = 256, KEPT_MAX = 64, TABLE_AT_START = 1 << 14 };

static tm_descriptor_shares shares = {INT_MAX, INT_MAX, INT_MAX, INT_MAX, INT_MAX};

/* Once there are threads, each doubling of the kernel's table stalls whoever opens a file or a
 * socket, until every core has passed through the scheduler. */
static void grow_table(int size) {
    int highest = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, size - 1);
    if (highest >= 0) close(highest);
}

void tm_descriptors_hold_standard(void) {
    for (int number = STDIN_FILENO; number <= STDERR_FILENO; number++) {
        if (fcntl(number, F_GETFD) < 0)
            (void)open("/dev/null", number == STDIN_FILENO ? O_WRONLY : O_RDONLY);
    }
}

void tm_descriptors_plan(void) {
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    struct rlimit raised = {limit.rlim_max < PLANNED_MAX ? limit.rlim_max : PLANNED_MAX,
                            limit.rlim_max};
    if (raised.rlim_cur > limit.rlim_cur && setrlimit(RLIMIT_NOFILE, &raised) == 0) limit = raised;
    int all = limit.rlim_cur < PLANNED_MAX ? (int)limit.rlim_cur : PLANNED_MAX;
    grow_table((int)tm_min(all, TABLE_AT_START));
    /* For the loops, the links between nodes, HTTP and the metadata log. */
    int own = (int)tm_min(all / 2, tm_max(OWN_MIN, all / 10));
    int clients = (all - own) * 3 / 5;
    shares = (tm_descriptor_shares){.limit = all,
                                    .files = all - own - clients,
                                    .clients = clients,
                                    .newcomers = own / 8,
                                    .first_kept = all - (int)tm_min(own / 4, KEPT_MAX)};
}

const tm_descriptor_shares *tm_descriptors(void) {
    return &shares;
}

/* A new file, unlike a duplicate, also meets the limit of the whole system. */
bool tm_descriptors_are_free(int count) {
    int taken[KEPT_MAX];
    int got = 0;
    TM_ASSERT(count <= KEPT_MAX);
    while (got < count && (taken[got] = eventfd(0, EFD_CLOEXEC)) >= 0) got++;
    bool are_free = got == count || (errno != EMFILE && errno != ENFILE);
    while (got > 0) close(taken[--got]);
    return are_free;
}
