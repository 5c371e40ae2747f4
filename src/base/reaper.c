#include "base/reaper.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <time.h>
#include <unistd.h>

#include "base/fs.h"
#include "base/thread.h"

enum {
    BYTES_PER_S_MIN = 4 << 20,
    STEPS_PER_S = 100,
    HURRIED_STEP_BYTES = 16 << 20,
    REST_NS_MAX = 500 * 1000 * 1000,
    SHORT_OF_SPACE_SHARE = 10, /* Under a tenth of the volume is free. */
    FOLIO_PAGES_MAX = 2048,
    NS_IN_MS = 1000 * 1000,
    NS_IN_S = 1000 * NS_IN_MS,
};

typedef struct {
    int descriptor;
    int64_t size, due_ns;
    bool may_cut;
} doomed_file;

struct reaper {
    disk_load *load;
    size_t files_max;
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    TM_VEC(doomed_file) files; /* The thread works on the first. */
    int waiters;
    bool started, stopping;
    pthread_t thread;
};

/* Cutting inside a folio zeroes the rest of it, which a socket may have yet to send. */
static int64_t largest_folio_bytes(void) {
    int64_t page = sysconf(_SC_PAGESIZE);
    return page * tm_min(page / (int64_t)sizeof(uint64_t), FOLIO_PAGES_MAX);
}

/* Only a file's one user gets this lease. Another, such as a backup, must be able to read it all.
 */
static bool is_ours_alone(int descriptor) {
    return fcntl(descriptor, F_SETSIG, SIGURG) == 0 && /* SIGIO would end the process. */
           fcntl(descriptor, F_SETLEASE, F_WRLCK) == 0 &&
           fcntl(descriptor, F_SETLEASE, F_UNLCK) == 0;
}

static bool is_short_of_space(int descriptor) {
    struct statvfs volume;
    return fstatvfs(descriptor, &volume) != 0 ||
           volume.f_bavail < volume.f_blocks / SHORT_OF_SPACE_SHARE;
}

/* The slowest pace at which every file is gone in time, or PACE_UNLIMITED. */
static int64_t pace_for_deadlines(const reaper *self, int64_t now_ns) {
    int64_t pace = BYTES_PER_S_MIN, bytes = 0;
    TM_EACH (file, self->files.items, self->files.count) {
        int64_t left_ms = (file->due_ns - now_ns) / NS_IN_MS;
        if (left_ms <= 0) return PACE_UNLIMITED;
        bytes += file->size;
        pace = tm_max(pace, bytes / left_ms * 1000);
    }
    return self->waiters > 0 ? PACE_UNLIMITED : pace;
}

/* Frees the end of the file, or closes it and sets its size to 0. Returns when to go on. */
static int64_t take_step(const reaper *self, doomed_file *file, int64_t pace, int64_t began_ns) {
    bool idle = disk_load_pace(self->load, (pace_rule){1, 0, PACE_IDLE_MS}) == PACE_UNLIMITED;
    bool hurried = idle || pace == PACE_UNLIMITED || is_short_of_space(file->descriptor);
    int64_t folio = largest_folio_bytes();
    int64_t wanted = hurried ? HURRIED_STEP_BYTES : tm_min(pace / STEPS_PER_S, HURRIED_STEP_BYTES);
    int64_t size = tm_max(0, (file->size + folio - 1) / folio - tm_max(1, wanted / folio)) * folio;
    int64_t freed = file->size - size;
    bool shrunk = size > 0 && file->may_cut && is_ours_alone(file->descriptor) &&
                  ftruncate(file->descriptor, size) == 0;
    if (!shrunk) close(file->descriptor);
    file->size = shrunk ? size : 0;
    if (idle) return began_ns;
    if (hurried) return 2 * disk_load_now_ns() - began_ns;
    return disk_load_next_step_ns(began_ns, freed, pace);
}

static void rest_until(reaper *self, int64_t until_ns) {
    until_ns = tm_min(until_ns, disk_load_now_ns() + REST_NS_MAX);
    struct timespec until = {until_ns / NS_IN_S, until_ns % NS_IN_S};
    while (!self->stopping && disk_load_now_ns() < until_ns)
        pthread_cond_timedwait(&self->changed, &self->mutex, &until);
}

static void *run(void *context) {
    reaper *self = context;
    pthread_mutex_lock(&self->mutex);
    while (!self->stopping) {
        if (self->files.count == 0) {
            pthread_cond_wait(&self->changed, &self->mutex);
            continue;
        }
        doomed_file file = self->files.items[0];
        int64_t began_ns = disk_load_now_ns(), pace = pace_for_deadlines(self, began_ns);
        pthread_mutex_unlock(&self->mutex);
        int64_t next_ns = take_step(self, &file, pace, began_ns);
        pthread_mutex_lock(&self->mutex);
        self->files.items[0] = file;
        if (file.size == 0) {
            TM_VEC_REMOVE(&self->files, 0, 1);
            pthread_cond_broadcast(&self->changed);
        }
        rest_until(self, next_ns);
    }
    pthread_mutex_unlock(&self->mutex);
    return NULL;
}

reaper *reaper_new(disk_load *load, int descriptors_max) {
    reaper *self = TM_NEW(reaper);
    *self = (reaper){.load = load, .files_max = (size_t)descriptors_max};
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&self->changed, &monotonic);
    pthread_condattr_destroy(&monotonic);
    pthread_mutex_init(&self->mutex, NULL);
    return self;
}

void reaper_free(reaper *self) {
    pthread_mutex_lock(&self->mutex);
    self->stopping = true;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->mutex);
    if (self->started) pthread_join(self->thread, NULL);
    TM_EACH (file, self->files.items, self->files.count) close(file->descriptor);
    TM_VEC_FREE(&self->files);
    pthread_cond_destroy(&self->changed);
    pthread_mutex_destroy(&self->mutex);
    free(self);
}

static bool enqueue(reaper *self, doomed_file file) {
    tm_error ignored;
    pthread_mutex_lock(&self->mutex);
    bool has_room = self->files.count < self->files_max;
    if (has_room && !self->started)
        self->started = tm_thread_start(&self->thread, "reaper", run, self, &ignored) == TM_OK;
    bool taken = has_room && self->started;
    if (taken) TM_VEC_PUSH(&self->files, file);
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->mutex);
    return taken;
}

void reaper_close(reaper *self, int descriptor, bool may_cut) {
    struct stat status;
    /* A file with another name is somebody's copy. */
    if (fstat(descriptor, &status) == 0 && status.st_nlink == 0 &&
        status.st_size >= TM_LARGE_FILE_BYTES) {
        int64_t allowed_ms = is_short_of_space(descriptor) ? 0 : REAPER_DEADLINE_MS;
        int64_t due_ns = disk_load_now_ns() + allowed_ms * NS_IN_MS;
        if (enqueue(self, (doomed_file){descriptor, status.st_size, due_ns, may_cut})) return;
    }
    close(descriptor);
}

void reaper_await_room(reaper *self) {
    pthread_mutex_lock(&self->mutex);
    self->waiters++;
    while (self->files.count > 0 && self->files.count >= self->files_max)
        pthread_cond_wait(&self->changed, &self->mutex);
    self->waiters--;
    pthread_mutex_unlock(&self->mutex);
}
