#include "net/loop.h"

#include <signal.h>
#include <sys/random.h>
#include <time.h>

#include "base/random.h"
#include "base/thread.h"
#include "net/driver.h"
#include "net/outbox.h"
#include "net/tls/session.h"

enum {
    TASK_ROUNDS_MAX = 4, /* Tasks that post tasks share a turn, but cannot starve the sockets. */
    POLL_STALE_MS = 20,  /* After so long, timers wait for one more look at the sockets. */
};

static _Thread_local net_loop *running_here;

static net_loop *from_base(tm_loop *base) {
    return TM_CONTAINER_OF(base, net_loop, base);
}

static int64_t clock_ms(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void on_alarm(TM_UNUSED uv_timer_t *alarm) {}
static void on_doorbell(TM_UNUSED uv_async_t *doorbell) {}

/* A busy loop looks at has_tasks before it sleeps, so only a sleeping one needs a system call. */
static void wake(tm_loop *base) {
    net_loop *loop = from_base(base);
    atomic_store(&loop->has_tasks, true);
    if (atomic_load(&loop->busy_since_ms) != TM_NEVER) return;
    if (running_here == loop) {
        uv_timer_start(&loop->alarm, on_alarm, 0, 0);
    } else {
        uv_async_send(&loop->doorbell);
    }
}

static void offload(tm_loop *base, tm_job *job) {
    net_workers_submit(from_base(base)->workers, base, job);
}

static tm_link *connect_link(tm_loop *base, const char *host, uint16_t port) {
    return net_link_connect(from_base(base), host, port, NULL);
}

/* The clock stands still for timers, so that a pause among them is not taken for silence. */
static int64_t now_ms(tm_loop *base) {
    net_loop *loop = from_base(base);
    if (running_here == loop && loop->timers_ms != 0) return loop->timers_ms;
    return clock_ms(CLOCK_MONOTONIC);
}

static int64_t now_us(TM_UNUSED tm_loop *base) {
    return (int64_t)(uv_hrtime() / 1000);
}

static int64_t wall_ms(TM_UNUSED tm_loop *base) {
    return clock_ms(CLOCK_REALTIME);
}

static uint64_t next_random(tm_loop *base) {
    return tm_random_next(&from_base(base)->random_state);
}

static const tm_loop_driver driver = {
    .wake = wake,
    .offload = offload,
    .connect = connect_link,
    .now_ms = now_ms,
    .wall_ms = wall_ms,
    .random = next_random,
    .now_us = now_us,
};

void net_loop_note_awake(net_loop *loop) {
    if (atomic_load_explicit(&loop->busy_since_ms, memory_order_relaxed) == TM_NEVER)
        atomic_store_explicit(&loop->busy_since_ms, clock_ms(CLOCK_MONOTONIC),
                              memory_order_relaxed);
}

static void before_poll(uv_prepare_t *handle) {
    net_loop *loop = handle->data;
    loop->polled_from_ms = clock_ms(CLOCK_MONOTONIC);
    atomic_store(&loop->busy_since_ms, TM_NEVER);
    bool has_work =
        atomic_load(&loop->has_tasks) || atomic_load(&loop->stopping) || loop->unsent != NULL;
    int64_t due_ms = has_work ? 0 : tm_loop_next_due_ms(&loop->base);
    if (due_ms == TM_NEVER) {
        uv_timer_stop(&loop->alarm);
    } else {
        int64_t wait_ms = tm_max(due_ms, loop->polled_from_ms) - loop->polled_from_ms;
        uv_timer_start(&loop->alarm, on_alarm, (uint64_t)wait_ms, 0);
    }
}

/* A poll that a pause interrupts reports nothing, whatever waits in the sockets. So timers run only
 * after a poll that began when they were already due, and that is recent (R34). */
static void run_timers(net_loop *loop) {
    if (tm_loop_next_due_ms(&loop->base) > loop->polled_from_ms) return;
    int64_t now = clock_ms(CLOCK_MONOTONIC);
    loop->timers_put_off = !loop->timers_put_off && now - loop->polled_from_ms > POLL_STALE_MS;
    if (loop->timers_put_off) return;
    loop->timers_ms = now;
    tm_loop_run_timers(&loop->base);
    loop->timers_ms = 0;
}

static void after_poll(uv_check_t *handle) {
    net_loop *loop = handle->data;
    net_loop_note_awake(loop);
    run_timers(loop);
    for (int round = 0; round < TASK_ROUNDS_MAX && atomic_load(&loop->has_tasks); round++) {
        atomic_store(&loop->has_tasks, false);
        if (tm_loop_run_tasks(&loop->base)) atomic_store(&loop->has_tasks, true);
    }
    net_links_flush(loop);
    if (atomic_load(&loop->stopping)) uv_stop(&loop->uv);
}

tm_rc net_loop_new(const char *name, net_workers *workers, net_loop **out, tm_error *err) {
    net_loop *loop = TM_NEW(net_loop);
    int status = uv_loop_init(&loop->uv);
    if (status == 0) {
        status = uv_async_init(&loop->uv, &loop->doorbell, on_doorbell);
        if (status != 0) uv_loop_close(&loop->uv);
    }
    if (status != 0) {
        free(loop);
        return tm_fail_errno(err, -status, "could not create event loop \"%s\"", name);
    }
    (void)signal(SIGPIPE, SIG_IGN); /* sendfile has no flag against it. */
    tm_loop_init(&loop->base, &driver);
    loop->name = tm_strdup(name);
    loop->workers = workers;
    loop->busy_since_ms = TM_NEVER;
    loop->scratch = tm_realloc(NULL, NET_OUTBOX_SCRATCH_BYTES, 1);
    if (getrandom(&loop->random_state, sizeof loop->random_state, 0) < 0)
        loop->random_state = uv_hrtime() ^ ((uint64_t)uv_os_getpid() << 40) ^ (uintptr_t)loop;
    net_read_pool_init(&loop->read_pool, &loop->base);

    uv_timer_init(&loop->uv, &loop->alarm);
    uv_prepare_init(&loop->uv, &loop->before_poll);
    uv_check_init(&loop->uv, &loop->after_poll);
    loop->before_poll.data = loop->after_poll.data = loop;
    uv_prepare_start(&loop->before_poll, before_poll);
    uv_check_start(&loop->after_poll, after_poll);
    *out = loop;
    return TM_OK;
}

void net_loop_free(net_loop *loop) {
    if (loop == NULL) return;
    TM_ASSERT(!loop->has_thread);
    /* Their owners may be gone, so the queued tasks and timers must not be touched again. */
    loop->base.tasks = NULL;
    loop->base.task_count = 0;
    loop->base.timers.count = 0;
    loop->busy_since_ms = 0; /* Nobody is to ring the doorbell. */
    net_links_close_all(loop);
    tls_sessions_free_all(loop);
    net_dials_free_all(loop);
    net_prefetches_free_all(loop);
    uv_close((uv_handle_t *)&loop->before_poll, NULL);
    uv_close((uv_handle_t *)&loop->after_poll, NULL);
    uv_close((uv_handle_t *)&loop->alarm, NULL);
    uv_close((uv_handle_t *)&loop->doorbell, NULL);
    TM_EACH (entry, loop->signals, loop->signal_count)
        uv_close((uv_handle_t *)&entry->handle, NULL);
    uv_run(&loop->uv, UV_RUN_DEFAULT);
    TM_ASSERT(uv_loop_close(&loop->uv) == 0);
    net_read_pool_destroy(&loop->read_pool);
    tm_loop_destroy(&loop->base);
    free(loop->scratch);
    free(loop->name);
    free(loop);
}

tm_loop *net_loop_base(net_loop *loop) {
    return &loop->base;
}

struct uv_loop_s *net_loop_uv(net_loop *loop) {
    return &loop->uv;
}

void net_loop_run(net_loop *loop) {
    net_loop *outer = running_here;
    running_here = loop;
    uv_run(&loop->uv, UV_RUN_DEFAULT);
    running_here = outer;
    atomic_store(&loop->stopping, false);
    atomic_store(&loop->busy_since_ms, TM_NEVER);
}

static void *run_thread(void *loop) {
    net_loop_run(loop);
    return NULL;
}

tm_rc net_loop_start(net_loop *loop, tm_error *err) {
    TM_ASSERT(!loop->has_thread);
    TM_TRY(tm_thread_start(&loop->thread, loop->name, run_thread, loop, err));
    loop->has_thread = true;
    return TM_OK;
}

void net_loop_stop(net_loop *loop) {
    atomic_store(&loop->stopping, true);
    uv_async_send(&loop->doorbell);
}

void net_loop_join(net_loop *loop) {
    if (loop->has_thread) pthread_join(loop->thread, NULL);
    loop->has_thread = false;
}

static void on_signal(uv_signal_t *handle, TM_UNUSED int number) {
    tm_loop_post(handle->data, &TM_CONTAINER_OF(handle, net_signal, handle)->task);
}

void net_loop_on_signal(net_loop *loop, int signal, tm_callback *run, void *context) {
    TM_ASSERT(loop->signal_count < NET_SIGNALS_MAX);
    net_signal *entry = &loop->signals[loop->signal_count++];
    entry->task = (tm_task){.run = run, .context = context};
    TM_ASSERT(uv_signal_init(&loop->uv, &entry->handle) == 0);
    entry->handle.data = &loop->base;
    TM_ASSERT(uv_signal_start(&entry->handle, on_signal, signal) == 0);
}

int64_t net_loop_busy_since_ms(net_loop *loop) {
    return atomic_load_explicit(&loop->busy_since_ms, memory_order_relaxed);
}
