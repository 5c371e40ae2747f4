/* A password never comes as an argument, which other users of the machine could read. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

/* Asks twice on a terminal, unseen. Otherwise it is the first line of standard input. */
TM_MUST_USE tm_rc cli_read_password(tm_arena *arena, tm_str *out, tm_error *err);
