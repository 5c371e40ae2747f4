/* The libuv driver of base/loop.h. A loop runs on its own thread or on the caller's. While it does
 * not run, any one thread may use it and its links.
 *
 * The order of ending: stop and join every loop, free the workers, free the listeners and whatever
 * else uses the loops, free the loops. */
#pragma once

#include "base/error.h"
#include "base/loop.h"
#include "net/workers.h"

typedef struct net_loop net_loop;

/* `name` names the thread. Borrows `workers`, which also resolve host names for links. Makes the
 * process ignore SIGPIPE. */
TM_MUST_USE tm_rc net_loop_new(const char *name, net_workers *workers, net_loop **out,
                               tm_error *err);
/* Closes the links that are still open without calling their handlers, and drops queued tasks. */
void net_loop_free(net_loop *loop);

tm_loop *net_loop_base(net_loop *loop);
struct uv_loop_s *net_loop_uv(net_loop *loop); /* For libraries that are built on libuv. */

void net_loop_run(net_loop *loop); /* On this thread, until it is stopped. It may be run again. */
TM_MUST_USE tm_rc net_loop_start(net_loop *loop, tm_error *err); /* On a thread of its own. */
void net_loop_stop(net_loop *loop); /* Ends the run after the current turn. Safe on any thread. */
void net_loop_join(net_loop *loop); /* Waits for the loop's own thread, if it was started. */

/* Calls `run` on the loop whenever the process gets the signal. For at most four signals. */
void net_loop_on_signal(net_loop *loop, int signal, tm_callback *run, void *context);
/* When the loop began the turn that it is in, or TM_NEVER while it waits for input. Safe on any
 * thread: this is how a stuck loop is noticed (R33). */
int64_t net_loop_busy_since_ms(net_loop *loop);
