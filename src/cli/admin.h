/* A command's view of a cluster: how to reach it, what it holds, and how long to keep trying. */
#pragma once

#include "cli/call.h"
#include "cli/command.h"
#include "wire/gen/metadata.h"

enum { CLI_BOOTSTRAP_MAX = 64, CLI_TIMEOUT_MS_MAX = 24 * 60 * 60 * 1000 };

extern const cli_option cli_bootstrap_option, cli_timeout_option;

typedef struct {
    cli_args *args;
    tm_arena *arena; /* The command's: every answer lives there. */
    net_workers *workers;
    net_loop *loop;
    cli_broker seeds[CLI_BOOTSTRAP_MAX];
    size_t seed_count;
    int64_t deadline_ms;
    int64_t refusals_end_ms; /* Until then, a broker that refuses may just be starting. */
    cli_broker responder;    /* Who gave `metadata`. */
    const wire_metadata_response *metadata; /* The latest, or NULL. */
} cli_admin;

/* Takes the addresses from --bootstrap-server and the time limit from `timeout`, and runs `work`.
 */
TM_MUST_USE tm_rc cli_with_admin(cli_args *args, const cli_option *timeout,
                                 tm_rc (*work)(cli_admin *admin, tm_error *err), tm_error *err);
/* For a caller that sets the seeds and the deadline itself. Close even after a failure. */
TM_MUST_USE tm_rc cli_admin_open(cli_args *args, cli_admin *out, tm_error *err);
void cli_admin_close(cli_admin *admin);

/* Pauses before another attempt. False once the time is up. */
bool cli_admin_may_retry(const cli_admin *admin);
/* Waits for one answer, at most `wait_ms` and not past the deadline. */
TM_MUST_USE tm_rc cli_admin_call(cli_admin *admin, cli_call *call, int64_t wait_ms, tm_error *err);

/* Sets admin->metadata from whichever broker answers first. A negative count asks for all topics.
 */
TM_MUST_USE tm_rc cli_admin_refresh(cli_admin *admin, const char *const *topics, ptrdiff_t count,
                                    tm_error *err);
/* The same for one topic, which must exist. Its partitions are in order. With `create`, the cluster
 * may make it. */
TM_MUST_USE tm_rc cli_admin_topic(cli_admin *admin, const char *name, bool create,
                                  const wire_metadata_response_topic **out, tm_error *err);
/* Gives every broker a moment to learn that the topic is there, or gone, so that the user's next
 * command finds it so. */
void cli_admin_await_topic(cli_admin *admin, const char *name, bool exists);
/* Fails with the name of the topic that was probably meant. */
tm_rc cli_admin_no_such_topic(cli_admin *admin, const char *name, tm_error *err);

/* A live broker of admin->metadata. */
bool cli_admin_broker(cli_admin *admin, int32_t id, cli_broker *out);

/* Fails with a broker's message, which may be null, and the name of its error code. */
tm_rc cli_refused(tm_arena *arena, int code, tm_str message, tm_error *err);
