#include "base/disk_load.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <time.h>

#include "base/memory.h"

enum { METERS = 64, CACHE_LINE_BYTES = 64, NS_IN_S = 1000 * 1000 * 1000 };

struct disk_load {
    struct {
        pace_meter meter;
        char padding[CACHE_LINE_BYTES];
    } cores[METERS]; /* So that loops on different cores share no memory. */
    pthread_mutex_t mutex;
    pace_estimate estimate;
};

static int64_t read_ns(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * NS_IN_S + now.tv_nsec;
}

static int64_t coarse_ms(void) {
    return read_ns(CLOCK_MONOTONIC_COARSE) / 1000000;
}

disk_load *disk_load_new(void) {
    disk_load *load = TM_NEW(disk_load);
    pthread_mutex_init(&load->mutex, NULL);
    return load;
}

void disk_load_free(disk_load *load) {
    pthread_mutex_destroy(&load->mutex);
    free(load);
}

void disk_load_count(disk_load *load, size_t bytes) {
    pace_count(&load->cores[(unsigned)sched_getcpu() % METERS].meter, bytes, coarse_ms());
}

int64_t disk_load_pace(disk_load *load, pace_rule rule) {
    pace_reading sum = {0};
    pthread_mutex_lock(&load->mutex);
    for (int i = 0; i < METERS; i++) pace_read(&load->cores[i].meter, &sum);
    int64_t pace = pace_decide(&load->estimate, sum, rule, coarse_ms());
    pthread_mutex_unlock(&load->mutex);
    return pace;
}

int64_t disk_load_now_ns(void) {
    return read_ns(CLOCK_MONOTONIC);
}

int64_t disk_load_next_step_ns(int64_t began_ns, int64_t bytes, int64_t bytes_per_s) {
    return began_ns + (bytes_per_s == PACE_UNLIMITED ? 0 : bytes * NS_IN_S / bytes_per_s);
}
