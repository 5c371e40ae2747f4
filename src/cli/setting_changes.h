/* Changes to settings, as `config set` and `topic alter` take them. */
#pragma once

#include "admin/settings.h"
#include "cli/command.h"

extern const cli_option cli_unset_option;

/* Fills the change from NAME=VALUE texts, and from --unset. */
TM_MUST_USE tm_rc cli_read_setting_changes(cli_args *args, cli_texts pairs,
                                           admin_resource_change *out, tm_error *err);
/* `target` is such as "topic orders". */
void cli_print_setting_changes(cli_args *args, const admin_resource_change *change,
                               const char *target, bool is_dry_run);
