/* Salts passwords off the loops. The process has one thread for it, so a flood of logins takes at
 * most one core and delays no disk work. Right passwords are remembered, and cost that only once.
 */
#pragma once

#include "auth/scram.h"
#include "base/loop.h"

enum { AUTH_STRETCHES_MAX = 1024 }; /* Waiting at once, for passwords that strangers sent. */

/* It lives inside its owner, who sets the first three. */
typedef struct auth_stretch {
    tm_loop *loop;
    tm_task done;
    const auth_recipe *recipe; /* Borrowed until it is done or cancelled. */
    auth_key salted;
    struct auth_stretch *prev, *next;
} auth_stretch;

/* Posts `done` once `salted` is set. False if too many wait, which needs recipe->expected. */
bool auth_stretch_start(auth_stretch *stretch);
/* On its loop, in any state. It does not wait, and `done` will not run. */
void auth_stretch_cancel(auth_stretch *stretch);
/* For a thread that may block. Such threads take turns. */
auth_key auth_stretch_now(const auth_recipe *recipe);
