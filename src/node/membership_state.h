/* What the membership's files share. membership_links.c keeps a link to every voter, so that a new
 * controller can announce itself at once; membership.c holds the session with that controller. */
#pragma once

#include "node/membership_call.h"
#include "quorum/roster.h"
#include "wire/gen/controller.h"
#include "wire/peer.h"

enum { MEMBERSHIP_SEED = -2 }; /* The id of a bootstrap server that has not said who it is. */

typedef struct {
    membership *m;
    int32_t id;                       /* META_NO_BROKER in a free slot. */
    quorum_address configured, named; /* By our settings, and by a voter. One may be unknown. */
    bool tries_named;
    tm_link *link;
    int64_t dial_ms;            /* With no link: when to try again. */
    int64_t heard_ms, asked_ms; /* On the running clock. */
} membership_voter;

typedef struct {
    pthread_mutex_t mutex; /* Guards the rest, and each call's `stage`. */
    membership_call *list;
    size_t open_count, open_bytes;
    tm_task send;
} membership_calls;

struct membership {
    tm_loop *loop;
    const config_server *config;
    const membership_handler *handler;
    void *context;
    tm_uuid cluster_id;
    bool failed;

    tm_timer tick;
    int64_t ticked_ms;
    int64_t running_ms; /* All but stands still while the process does. */

    membership_voter voters[4 * CONFIG_VOTERS_MAX]; /* Also seeds, and those of stale lists. */
    int64_t voters_index, warned_voters_index;
    uint16_t own_controller_port;
    membership_voter *controller; /* The one with which there is a session, or NULL. */
    int64_t controller_epoch;     /* The highest heard of. */
    int64_t alone_since_ms;       /* When the last session ended. */
    int64_t complained_ms;

    const meta_image *image;
    tm_buf record; /* The pieces of the next one so far. */

    meta_broker self; /* Its attempt is zero until membership_register. */
    meta_listener listeners[CONFIG_LISTENERS_MAX];
    int64_t clean_epoch, broker_epoch;
    bool stopping, stopped, storage_full;
    int64_t heartbeat_due_ms;
    int64_t confirm_ms; /* Of the newest request that has no answer, or TM_NEVER. */

    /* What the handler has yet to hear, or heard last. */
    tm_task publish;
    bool image_is_news, session_is_news, told_stopped;
    int32_t told_controller;

    membership_calls calls;
};

/* membership.c */
void membership_session_begin(membership *m);
void membership_session_end(membership *m);
/* A message of the session, other than controller_status. */
TM_MUST_USE tm_rc membership_session_receive(membership *m, tm_bytes frame, tm_arena *arena,
                                             tm_error *err);
void membership_fail(membership *m, const tm_error *err);

/* membership_links.c */
void membership_links_start(membership *m, uint16_t own_controller_port);
int64_t membership_links_tend(membership *m); /* Returns when it is next due. */
void membership_links_close(membership *m);
bool membership_controller_is_heard(const membership *m);
/* To the controller. Dropped unless there is a session. */
void membership_send(membership *m, const wire_type *type, const void *message);

/* membership_voters.c */
void membership_voters_start(membership *m);
/* False if that voter has a slot already: the seed's is then closed. */
bool membership_voters_identify(membership_voter *seed, int32_t id);
void membership_voters_take(membership_voter *sender, const wire_controller_voters *list);
const quorum_address *membership_voter_next_address(membership_voter *voter);

/* membership_call.c */
void membership_calls_start(membership *m);
void membership_calls_free(membership *m);
void membership_calls_repeat(membership *m); /* A session has begun. */
void membership_calls_tend(membership *m);   /* Sends the new ones, and ends those that are late. */
void membership_calls_complete(membership *m, const wire_controller_result *result);
