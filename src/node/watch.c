#include "node/watch.h"

#include <utlist.h>

#include "node/partition_state.h"

void node_watcher_init(node_watcher *watcher, tm_loop *loop, tm_callback *run, void *context) {
    *watcher = (node_watcher){.loop = loop, .task = {.run = run, .context = context}};
    pthread_mutex_init(&watcher->mutex, NULL);
}

void node_watcher_destroy(node_watcher *watcher) {
    tm_loop_cancel(watcher->loop, &watcher->task);
    pthread_mutex_destroy(&watcher->mutex);
}

static void unlink_fired(node_watch *watch) {
    DL_DELETE2(watch->watcher->fired, watch, fired_prev, fired_next);
    watch->fired_prev = watch->fired_next = NULL;
}

node_watch *node_watcher_take(node_watcher *watcher, node_partition **partition) {
    pthread_mutex_lock(&watcher->mutex);
    node_watch *watch = watcher->fired;
    if (watch != NULL) {
        unlink_fired(watch);
        if (partition != NULL) *partition = node_partition_ref(watch->partition);
    }
    pthread_mutex_unlock(&watcher->mutex);
    return watch;
}

void node_watch_fire(node_watch *watch) {
    node_watcher *watcher = watch->watcher;
    pthread_mutex_lock(&watcher->mutex);
    if (watch->fired_prev == NULL) DL_APPEND2(watcher->fired, watch, fired_prev, fired_next);
    pthread_mutex_unlock(&watcher->mutex);
    tm_loop_post(watcher->loop, &watcher->task);
}

void node_watch_unfire(node_watch *watch) {
    pthread_mutex_lock(&watch->watcher->mutex);
    if (watch->fired_prev != NULL) unlink_fired(watch);
    pthread_mutex_unlock(&watch->watcher->mutex);
}

void node_watch_attach(node_watch *watch, node_partition *partition) {
    TM_ASSERT(watch->partition == NULL);
    watch->partition = node_partition_ref(partition);
    partition_lock(partition);
    DL_APPEND(partition->watches, watch);
    partition_unlock(partition);
}

void node_watch_detach(node_watch *watch) {
    node_partition *partition = watch->partition;
    if (partition != NULL) {
        partition_lock(partition);
        DL_DELETE(partition->watches, watch);
        partition_unlock(partition);
        watch->partition = NULL;
        node_partition_unref(partition);
    }
    node_watch_unfire(watch);
}

void partition_announce(node_partition *p, unsigned event) {
    node_watch *watch = NULL;
    DL_FOREACH (p->watches, watch) {
        if (event == NODE_ROLE_CHANGED || (watch->events & event) != 0) node_watch_fire(watch);
    }
}
