/* A node's tie to the controller: finds it, registers, heartbeats, follows the metadata log and
 * carries requests. Every node has one; on a node that is no broker it only follows the log and
 * tells the controller not to expect a broker of that id.
 *
 * Used on the control loop only (but see membership_call.h). No handler is called from inside one
 * of these functions, and a handler may call any of them but membership_free. */
#pragma once

#include "base/loop.h"
#include "config/server.h"
#include "meta/image.h"

typedef struct membership membership;

typedef struct {
    tm_uuid topic;
    int32_t partition;
    meta_proposal proposal;
} membership_proposal;

/* An answer to the poll of an election (R23). */
typedef struct {
    tm_uuid topic;
    int32_t partition;
    int32_t leader_epoch; /* Of the state with no leader. */
    meta_log_end log_end;
    bool damaged; /* The log was cut at a corrupt batch, and the rest is in quarantine. */
} membership_answer;

/* Repeated for as long as the controller wants it. */
typedef struct {
    tm_uuid topic;
    int32_t partition;
    int32_t leader_epoch;
    int32_t target;
} membership_hand_over;

/* All but on_image and on_fatal are optional. */
typedef struct {
    /* A newer image, borrowed for the call. `broker_epoch` is this process's registration in it, or
     * META_NO_EPOCH: then the node must not fetch, lead or answer polls (R20). When the epoch
     * changes, all that was done under the old one ends. */
    void (*on_image)(void *context, const meta_image *image, int64_t broker_epoch);
    /* A session with a controller has begun, and the node is registered. What was sent earlier may
     * be lost, so repeat pending proposals and poll answers. */
    void (*on_session)(void *context);
    /* Who the controller is, or META_NO_BROKER when its link has closed or been silent for a
     * session timeout. Called on changes; at first there is none. */
    void (*on_controller)(void *context, int32_t controller_id);
    /* The newest image holds all that was committed before `as_of_ms`, on the loop's clock (R37).
     * Follows membership_confirm, and any pause of this loop for half a session timeout. */
    void (*on_current)(void *context, int64_t as_of_ms);
    void (*on_hand_over)(void *context, const membership_hand_over *requests, size_t count);
    /* After membership_set_stopped: the image shows this broker fenced. */
    void (*on_stopped)(void *context);
    /* The controller will not have this node. Nothing more happens; end the process. */
    void (*on_fatal)(void *context, const tm_error *err);
    /* Asked before each heartbeat, which is left out on false (R33). */
    bool (*is_healthy)(void *context);
} membership_handler;

typedef struct {
    const config_server *config; /* Borrowed. */
    /* The port that each of config->listeners is bound to. Copied. NULL if none was zero. */
    const uint16_t *bound_ports;
    tm_uuid cluster_id; /* What the data directories say, or zero if they are new. */
    const membership_handler *handler;
    void *context;
} membership_options;

/* Connects, and follows the log, but does not register until membership_register. The listeners
 * must already be bound: the controller takes a refused connection for a dead process. */
membership *membership_new(tm_loop *loop, const membership_options *options);
/* In any state, once no other loop runs. Calls nothing, and frees the calls still open. */
void membership_free(membership *m);

/* Registers, with the epoch that the clean-shutdown file names or META_NO_EPOCH (R19). Called again
 * with META_NO_EPOCH while running, it gives up the present epoch at once and registers as unclean.
 * A node that is no broker need not call it. */
void membership_register(membership *m, int64_t clean_epoch);

/* Each is dropped unless there is a session and `broker_epoch` is still this process's. */
void membership_propose(membership *m, int64_t broker_epoch, const membership_proposal *proposals,
                        size_t count);
void membership_answer_polls(membership *m, int64_t broker_epoch, const membership_answer *answers,
                             size_t count);

/* These reach the image through the controller, whichever it is. */
void membership_set_storage_full(membership *m, bool full);
void membership_set_stopping(membership *m);
/* The broker appends no more: fence it, and mark the partitions that it still leads (R31). */
void membership_set_stopped(membership *m);

void membership_confirm(membership *m); /* Asks for on_current. It costs a commit. */

const meta_image *membership_image(const membership *m); /* Borrowed; empty at first. */
int32_t membership_controller(const membership *m);      /* As on_controller last said. */
