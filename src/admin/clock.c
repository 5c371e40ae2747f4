#include "admin/clock.h"

#include <time.h>

static int64_t read_us(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000 * 1000 + now.tv_nsec / 1000;
}

int64_t admin_now_ms(void) {
    return admin_now_us() / 1000;
}

int64_t admin_now_us(void) {
    return read_us(CLOCK_MONOTONIC);
}

int64_t admin_wall_us(void) {
    return read_us(CLOCK_REALTIME);
}
