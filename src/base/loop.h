/* An event loop as the rest of the code sees it: time, tasks, timers, workers and links. A driver
 * supplies the outside world, from libuv in the server and from a seed in the simulator, so code
 * written against this header runs unchanged in both.
 *
 * Tasks, timers and jobs live inside their owners. Only tm_loop_post is safe on other threads. */
#pragma once

#include <pthread.h>

#include "base/link.h"
#include "base/timers.h"

typedef struct tm_loop tm_loop;

typedef struct tm_task {
    tm_callback *run;
    void *context;
    struct tm_task *prev, *next; /* The loop's; prev is set while it is queued. */
} tm_task;

typedef struct tm_job {
    tm_callback *work; /* Runs on a worker thread, and may block. */
    tm_callback *done; /* Runs afterwards on the loop. */
    void *context;
    bool urgent; /* Someone waits for it, so it must not queue behind long work. */
    /* The driver's. */
    tm_loop *loop;
    tm_task completion;
    struct tm_job *prev, *next;
} tm_job;

typedef struct {
    void (*wake)(tm_loop *loop); /* The task queue is no longer empty. Called on any thread. */
    void (*offload)(tm_loop *loop, tm_job *job);
    tm_link *(*connect)(tm_loop *loop, const char *host, uint16_t port);
    int64_t (*now_ms)(tm_loop *loop);
    int64_t (*wall_ms)(tm_loop *loop);
    uint64_t (*random)(tm_loop *loop);
    int64_t (*now_us)(tm_loop *loop); /* Optional. */
} tm_loop_driver;

/* Makes links that are protected, as by TLS or a login. on_open comes once they are. A dialer may
 * wrap another, and may be used on any loop. */
typedef struct tm_dialer tm_dialer;
struct tm_dialer {
    tm_link *(*dial)(const tm_dialer *dialer, tm_loop *loop, const char *host, uint16_t port);
};

typedef enum { TM_TO_BROKER, TM_TO_CONTROLLER, TM_TARGET_COUNT } tm_target;

struct tm_loop {
    const tm_loop_driver *driver;
    const tm_dialer *dialers[TM_TARGET_COUNT]; /* Set before it runs. NULL is bare TCP. */
    pthread_mutex_t mutex;                     /* Guards the tasks. */
    tm_task *tasks;
    size_t task_count;
    tm_timers timers;
};

/* Runs the task once, after the input at hand has been handled; posting it again before then adds
 * nothing. That is how work is batched. */
void tm_loop_post(tm_loop *loop, tm_task *task);
void tm_loop_cancel(tm_loop *loop, tm_task *task);
/* Sets or moves the timer. TM_NEVER stops it. */
void tm_loop_schedule(tm_loop *loop, tm_timer *timer, int64_t due_ms);
/* Connects with the protection that this kind of listener asks for. Never fails at once: the
 * handler's on_close reports a failure. */
tm_link *tm_loop_dial(tm_loop *loop, tm_target target, const char *host, uint16_t port,
                      const tm_link_handler *handler, void *context, size_t frame_bytes_max);
/* The same with no protection, which is enough to learn whether anything listens. */
tm_link *tm_loop_connect(tm_loop *loop, const char *host, uint16_t port,
                         const tm_link_handler *handler, void *context, size_t frame_bytes_max);

static inline void tm_loop_offload(tm_loop *loop, tm_job *job) {
    loop->driver->offload(loop, job);
}
/* Monotonic, and comparable between the loops of one process. */
static inline int64_t tm_loop_now_ms(tm_loop *loop) {
    return loop->driver->now_ms(loop);
}
/* The same clock, for measuring. */
static inline int64_t tm_loop_now_us(tm_loop *loop) {
    return loop->driver->now_us != NULL ? loop->driver->now_us(loop) : tm_loop_now_ms(loop) * 1000;
}
static inline int64_t tm_loop_wall_ms(tm_loop *loop) {
    return loop->driver->wall_ms(loop);
}
static inline uint64_t tm_loop_random(tm_loop *loop) {
    return loop->driver->random(loop);
}

/* For dialers: the link of the one that they wrap, which may be NULL. It has no handler yet. */
static inline tm_link *tm_dialer_dial(const tm_dialer *dialer, tm_loop *loop, const char *host,
                                      uint16_t port) {
    return dialer != NULL ? dialer->dial(dialer, loop, host, port)
                          : loop->driver->connect(loop, host, port);
}

/* For drivers. In each turn: deliver input, run the timers, then run the tasks. */
void tm_loop_init(tm_loop *loop, const tm_loop_driver *driver);
void tm_loop_destroy(tm_loop *loop);
void tm_loop_run_timers(tm_loop *loop);
bool tm_loop_run_tasks(tm_loop *loop); /* Those queued at the call. True if more are queued now. */
int64_t tm_loop_next_due_ms(const tm_loop *loop);
