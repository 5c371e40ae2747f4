#include "base/loop.h"

#include <utlist.h>

void tm_loop_init(tm_loop *loop, const tm_loop_driver *driver) {
    *loop = (tm_loop){.driver = driver};
    pthread_mutex_init(&loop->mutex, NULL);
}

void tm_loop_destroy(tm_loop *loop) {
    TM_VEC_FREE(&loop->timers);
    pthread_mutex_destroy(&loop->mutex);
}

static tm_link *own(tm_link *link, const tm_link_handler *handler, void *context,
                    size_t frame_bytes_max) {
    link->handler = handler;
    link->context = context;
    link->frame_bytes_max = frame_bytes_max;
    return link;
}

tm_link *tm_loop_dial(tm_loop *loop, tm_target target, const char *host, uint16_t port,
                      const tm_link_handler *handler, void *context, size_t frame_bytes_max) {
    return own(tm_dialer_dial(loop->dialers[target], loop, host, port), handler, context,
               frame_bytes_max);
}

tm_link *tm_loop_connect(tm_loop *loop, const char *host, uint16_t port,
                         const tm_link_handler *handler, void *context, size_t frame_bytes_max) {
    return own(loop->driver->connect(loop, host, port), handler, context, frame_bytes_max);
}

void tm_loop_post(tm_loop *loop, tm_task *task) {
    pthread_mutex_lock(&loop->mutex);
    bool was_empty = loop->tasks == NULL;
    if (task->prev == NULL) {
        DL_APPEND(loop->tasks, task);
        loop->task_count++;
    }
    pthread_mutex_unlock(&loop->mutex);
    if (was_empty) loop->driver->wake(loop);
}

static void unqueue(tm_loop *loop, tm_task *task) {
    DL_DELETE(loop->tasks, task);
    task->prev = task->next = NULL;
    loop->task_count--;
}

void tm_loop_cancel(tm_loop *loop, tm_task *task) {
    pthread_mutex_lock(&loop->mutex);
    if (task->prev != NULL) unqueue(loop, task);
    pthread_mutex_unlock(&loop->mutex);
}

bool tm_loop_run_tasks(tm_loop *loop) {
    pthread_mutex_lock(&loop->mutex);
    for (size_t left = loop->task_count; left > 0 && loop->tasks != NULL; left--) {
        tm_task *task = loop->tasks;
        unqueue(loop, task);
        pthread_mutex_unlock(&loop->mutex);
        task->run(task->context);
        pthread_mutex_lock(&loop->mutex);
    }
    bool more = loop->tasks != NULL;
    pthread_mutex_unlock(&loop->mutex);
    return more;
}

void tm_loop_schedule(tm_loop *loop, tm_timer *timer, int64_t due_ms) {
    tm_timers_schedule(&loop->timers, timer, due_ms);
}

int64_t tm_loop_next_due_ms(const tm_loop *loop) {
    return tm_timers_next_due_ms(&loop->timers);
}

void tm_loop_run_timers(tm_loop *loop) {
    int64_t now_ms = tm_loop_now_ms(loop);
    /* Bounded, so that a timer which sets itself for now cannot starve the sockets. */
    for (size_t left = loop->timers.count; left > 0 && tm_loop_next_due_ms(loop) <= now_ms;
         left--) {
        tm_timers_run_first(&loop->timers);
    }
}
