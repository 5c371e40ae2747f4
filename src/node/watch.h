/* How a reader on one loop learns that a partition has changed on another, at no cost while nothing
 * does. A watcher collects its watches that have fired, and runs its task once for all of them.
 *
 * A watch fires under its partition's lock, so it is detached from the partition before it or its
 * watcher is freed. */
#pragma once

#include "base/loop.h"

typedef struct node_partition node_partition;
typedef struct node_watcher node_watcher;

enum {
    NODE_APPENDED = 1 << 0,
    NODE_HIGH_WATERMARK_MOVED = 1 << 1,
    NODE_ROLE_CHANGED = 1 << 2, /* Every watch fires on this. */
};

typedef struct node_watch {
    node_watcher *watcher;
    unsigned events;
    node_partition *partition;                  /* NULL while it is detached. */
    struct node_watch *prev, *next;             /* Among the partition's watches. */
    struct node_watch *fired_prev, *fired_next; /* Among the watcher's that have fired. */
} node_watch;

struct node_watcher {
    tm_loop *loop;
    tm_task task;
    pthread_mutex_t mutex; /* Guards `fired`. No other lock is taken under it. */
    node_watch *fired;
};

void node_watcher_init(node_watcher *watcher, tm_loop *loop, tm_callback *run, void *context);
void node_watcher_destroy(node_watcher *watcher);
/* The watch that fired first, or NULL. With `partition`, also gives a reference to its partition,
 * for watches that another thread may detach. */
node_watch *node_watcher_take(node_watcher *watcher, node_partition **partition);

void node_watch_fire(node_watch *watch);
void node_watch_unfire(node_watch *watch);

/* An attached watch holds a reference to its partition. Detaching one that is not does nothing. */
void node_watch_attach(node_watch *watch, node_partition *partition);
void node_watch_detach(node_watch *watch);
