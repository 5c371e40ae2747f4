/* Whole nodes in the simulator's world, driven by an input's steps. One cluster runs at a time. */
#pragma once

#include "fuzz/engine/message.h"
#include "fuzz/engine/target.h"
#include "meta/image.h"

enum {
    /* As the first step, its argument says which cluster to start. */
    CLUSTER_SHAPE,
    /* `key:int16 version:int16 body`. Its argument names a connection. */
    CLUSTER_REQUEST,
    CLUSTER_FRAME,   /* The same for any bytes, header included. */
    CLUSTER_HANG_UP, /* Ends a connection. */
    CLUSTER_WAIT,    /* For so many of CLUSTER_WAIT_UNIT_MS. */
    CLUSTER_AGE,     /* Puts the wall clocks forward by so many hours. */
    CLUSTER_RESTART, /* The node is the argument's lowest bit, and the manner is the rest. */
    CLUSTER_KIND_COUNT,
};

enum { CLUSTER_TWO_NODES = 1, CLUSTER_AUTHORIZES = 2, CLUSTER_LOGS_IN = 4 }; /* Bits of a shape. */
/* A connection goes to the node of its lowest bit. The next step may follow before the answer. */
enum { CLUSTER_CONNECTIONS = 8, CLUSTER_AT_ONCE = 0x80 };
enum { CLUSTER_KILL = 0, CLUSTER_STOP = 2, CLUSTER_POWER_CUT = 4, CLUSTER_MANNERS = 6 };
enum { CLUSTER_WAIT_UNIT_MS = 10 };

typedef struct {
    /* Nodes may then give up, and disagree. Otherwise either is a fault. */
    bool peers_lie;
    /* Each is optional. */
    void (*on_entry)(tm_bytes entry, const meta_image *image);
    void (*on_response)(const wire_api *api, tm_bytes version_and_body);
    void (*on_peer_frame)(tm_buf *frame); /* It may change the frame. */
} cluster_options;

/* Returns once the nodes are ready. */
void cluster_begin(cluster_options options, uint8_t shape);
void cluster_perform(fuzz_step step); /* Ignores kinds that are not its own. */
void cluster_end(void);

uint8_t cluster_shape_in(const fuzz_step *steps, size_t count);
fuzz_shape cluster_payload_shape(fuzz_step step);
