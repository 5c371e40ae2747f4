/* A blocking client of a cluster, for the commands and the HTTP API. One thread uses it at a time,
 * and it shares nothing with other clients. No call outlasts its deadline by much. */
#pragma once

#include "admin/call.h"
#include "wire/gen/metadata.h"

typedef struct {
    tm_arena *arena; /* Every answer lives there, so it grows with each call. */
    net_workers *workers;
    net_loop *loop;
    const admin_broker *seeds;
    size_t seed_count;
    int64_t deadline_ms;
    int64_t refusals_end_ms; /* Until then, a seed that refuses may just be starting. */
    admin_broker responder;  /* Who gave `metadata`. */
    /* The latest, or NULL. Topics are in order of name, and partitions of number. */
    const wire_metadata_response *metadata;
} admin_client;

/* Borrows the arena and the seeds. Close it even after a failure. */
TM_MUST_USE tm_rc admin_open(admin_client *out, tm_arena *arena, const admin_broker *seeds,
                             size_t seed_count, int64_t timeout_ms, tm_error *err);
void admin_use_dialer(admin_client *admin, const tm_dialer *dialer); /* Borrows it. */
void admin_close(admin_client *admin);
/* A client with its own arena and deadline, on the same loop. It needs no closing. */
admin_client admin_borrow(const admin_client *admin, tm_arena *arena, int64_t timeout_ms);

/* Pauses before another attempt. False once the time is up. */
bool admin_may_retry(const admin_client *admin);
/* Waits for one answer, at most `wait_ms` and not past the deadline. */
TM_MUST_USE tm_rc admin_ask(admin_client *admin, admin_call *call, int64_t wait_ms, tm_error *err);

/* Sets admin->metadata from whichever broker answers first. A negative count asks for all topics.
 */
TM_MUST_USE tm_rc admin_refresh(admin_client *admin, const char *const *topics, ptrdiff_t count,
                                tm_error *err);
/* The same for one topic, which must exist. With `create`, the cluster
 * may make it. */
TM_MUST_USE tm_rc admin_topic(admin_client *admin, const char *name, bool create,
                              const wire_metadata_response_topic **out, tm_error *err);
/* Repeats each call for a moment, until its answer shows a change, so that the user's next command
 * finds it so. */
void admin_await_spread(admin_client *admin, admin_exchange exchange,
                        bool (*shows)(const void *response, const void *wanted),
                        const void *wanted);
/* The same for a topic that has this many partitions, or with none is gone. */
void admin_await_topic(admin_client *admin, const char *name, int32_t partitions);
/* Fails with the name of the topic that was probably meant. */
tm_rc admin_no_such_topic(admin_client *admin, const char *name, tm_error *err);

/* From admin->metadata, or NULL. */
const wire_metadata_response_topic *admin_known_topic(const admin_client *admin, tm_str name);
/* A live broker of admin->metadata. */
bool admin_live_broker(admin_client *admin, int32_t id, admin_broker *out);

/* Fails with a broker's message, which may be null, and the name of its error code. */
tm_rc admin_refused(tm_arena *arena, int code, tm_str message, tm_error *err);
