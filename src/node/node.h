/* One node's part in the cluster: its membership and, on a broker, its partitions and their
 * replication. It reaches the world only through tm_loop and tm_fs.
 *
 * Three kinds of loop share the work. The control loop talks to the controller and never waits for
 * a partition. The keeper applies metadata to the partitions and runs their timers. Each data loop
 * has a lane (node/lane.h), on which records are written, read and replicated. */
#pragma once

#include "base/fs.h"
#include "base/loop.h"
#include "config/server.h"
#include "meta/image.h"

typedef struct node node;

/* All but on_fatal are called on the control loop. */
typedef struct {
    void (*on_ready)(void *context);   /* Once: it has current metadata and may serve clients. */
    void (*on_stopped)(void *context); /* After node_stop: everything is on disk. */
    /* On any loop. The process must end now, uncleanly. */
    void (*on_fatal)(void *context, const tm_error *err);
    bool (*is_healthy)(void *context); /* False while a loop is stuck (R33). */
    void (*on_image)(void *context, const meta_image *image); /* Optional. Borrowed. */
} node_handler;

typedef struct {
    const config_server *config; /* Borrowed, as are the file system and the loops. */
    const uint16_t *bound_ports; /* As for membership_options. */
    tm_fs *fs;
    tm_loop *control, *keeper;
    tm_loop *const *data_loops;
    size_t data_loop_count;
    const node_handler *handler;
    void *context;
} node_options;

/* Locks the data directories; the logs are recovered on the keeper. Call it before the loops run.
 */
TM_MUST_USE tm_rc node_open(const node_options *options, node **out, tm_error *err);
/* In any state, once the loops have stopped and the lanes' users are gone. Writes nothing. */
void node_free(node *n);

/* The cluster that the data directories belonged to at the start, or zero. */
tm_uuid node_stored_cluster_id(const node *n);

/* These are called on the control loop. */
void node_allow_registration(node *n); /* A voter is a broker only once it votes. */
void node_stop(node *n);               /* Hands over, leaves the cluster and syncs (R31). */
const meta_image *node_image(const node *n);
bool node_has_controller(const node *n);
