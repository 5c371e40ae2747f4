#include "net/workers.h"

#include <utlist.h>
#include <uv.h>

#include "base/logger.h"
#include "base/thread.h"

enum { LOOKUP_THREADS_MAX = 4, READ_THREADS_MAX = 8, HANDSHAKE_THREADS_MAX = 8 };
enum {
    LANE_LONG,
    LANE_URGENT,
    LANE_LOOKUP,
    LANE_READ,
    LANE_HANDSHAKE,
    LANE_URGENT_HANDSHAKE,
    LANE_COUNT
};

typedef struct {
    const char *name;
    pthread_mutex_t mutex;
    pthread_cond_t wanted;
    tm_job *jobs;
    size_t job_count, idle_count, threads_max;
    TM_VEC(pthread_t) threads;
    bool ending;
} lane;

struct net_workers {
    lane lanes[LANE_COUNT];
};

static void *serve(void *argument) {
    lane *l = argument;
    pthread_mutex_lock(&l->mutex);
    while (!l->ending) {
        tm_job *job = l->jobs;
        if (job == NULL) {
            pthread_cond_wait(&l->wanted, &l->mutex);
            continue;
        }
        DL_DELETE(l->jobs, job);
        l->job_count--;
        l->idle_count--;
        pthread_mutex_unlock(&l->mutex);
        job->work(job->context);
        tm_loop_post(job->loop, &job->completion);
        pthread_mutex_lock(&l->mutex);
        l->idle_count++;
    }
    pthread_mutex_unlock(&l->mutex);
    return NULL;
}

static void add_thread(lane *l) {
    pthread_t thread;
    tm_error err;
    if (tm_thread_start(&thread, l->name, serve, l, &err) == TM_OK) {
        TM_VEC_PUSH(&l->threads, thread);
        l->idle_count++;
        return;
    }
    TM_LOG_ERROR("could not add a worker", TM_STR("cause", err.message));
    if (l->threads.count == 0) abort(); /* As with memory: the job could never run. */
}

static void enqueue(lane *l, tm_loop *loop, tm_job *job) {
    job->loop = loop;
    job->completion = (tm_task){.run = job->done, .context = job->context};
    pthread_mutex_lock(&l->mutex);
    DL_APPEND(l->jobs, job);
    l->job_count++;
    if (!l->ending && l->job_count > l->idle_count && l->threads.count < l->threads_max)
        add_thread(l);
    pthread_mutex_unlock(&l->mutex);
    pthread_cond_signal(&l->wanted);
}

static void lane_init(lane *l, const char *name, int threads_max) {
    TM_ASSERT(threads_max > 0);
    *l = (lane){.name = name, .threads_max = (size_t)threads_max};
    pthread_mutex_init(&l->mutex, NULL);
    pthread_cond_init(&l->wanted, NULL);
}

net_workers *net_workers_new(int threads_max, int urgent_threads_max) {
    net_workers *workers = TM_NEW(net_workers);
    lane_init(&workers->lanes[LANE_LONG], "worker", threads_max);
    lane_init(&workers->lanes[LANE_URGENT], "worker-urgent", urgent_threads_max);
    lane_init(&workers->lanes[LANE_LOOKUP], "worker-lookup", LOOKUP_THREADS_MAX);
    lane_init(&workers->lanes[LANE_READ], "worker-read", READ_THREADS_MAX);
    lane_init(&workers->lanes[LANE_HANDSHAKE], "worker-tls",
              (int)tm_min(tm_max(uv_available_parallelism() / 2, 1), HANDSHAKE_THREADS_MAX));
    lane_init(&workers->lanes[LANE_URGENT_HANDSHAKE], "worker-tls-node", 1);
    return workers;
}

void net_workers_submit(net_workers *workers, tm_loop *loop, tm_job *job) {
    enqueue(&workers->lanes[job->urgent ? LANE_URGENT : LANE_LONG], loop, job);
}

void net_workers_submit_lookup(net_workers *workers, tm_loop *loop, tm_job *job) {
    enqueue(&workers->lanes[LANE_LOOKUP], loop, job);
}

void net_workers_submit_read(net_workers *workers, tm_loop *loop, tm_job *job) {
    enqueue(&workers->lanes[LANE_READ], loop, job);
}

void net_workers_submit_handshake(net_workers *workers, tm_loop *loop, tm_job *job) {
    enqueue(&workers->lanes[job->urgent ? LANE_URGENT_HANDSHAKE : LANE_HANDSHAKE], loop, job);
}

void net_workers_free(net_workers *workers) {
    if (workers == NULL) return;
    TM_EACH (l, workers->lanes, LANE_COUNT) {
        pthread_mutex_lock(&l->mutex);
        l->ending = true;
        pthread_cond_broadcast(&l->wanted);
        pthread_mutex_unlock(&l->mutex);
    }
    TM_EACH (l, workers->lanes, LANE_COUNT) {
        TM_EACH (thread, l->threads.items, l->threads.count) pthread_join(*thread, NULL);
    }
    TM_EACH (l, workers->lanes, LANE_COUNT) {
        TM_VEC_FREE(&l->threads);
        pthread_cond_destroy(&l->wanted);
        pthread_mutex_destroy(&l->mutex);
    }
    free(workers);
}
