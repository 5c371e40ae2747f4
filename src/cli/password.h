/* Keeps passwords out of the arguments, which other users of the machine can read. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "cli/command.h"

/* Asks twice on a terminal, unseen. Otherwise it is the first line of standard input. */
TM_MUST_USE tm_rc cli_read_password(tm_arena *arena, tm_str *out, tm_error *err);

/* Writes over each secret among these NAME=VALUE arguments, once they have been copied. */
void cli_hide_secrets(cli_texts overrides);
