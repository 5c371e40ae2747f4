/* What `log import` and `log export` share. */
#pragma once

#include "cli/command.h"
#include "log/transplant.h"

extern const cli_option cli_abort_open_option;

/* Reads the whole of the directory, so that nothing is moved unless all of it can be. */
TM_MUST_USE tm_rc cli_check_transplant(cli_args *args, const char *path,
                                       log_transplant_summary *out, tm_error *err);
/* `verb` is such as "Imported", and `target` where to. */
void cli_print_transplant(cli_args *args, const char *verb, const char *target,
                          const log_transplant_summary *summary);
