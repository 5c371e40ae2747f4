/* Changes to settings, as `config set` and the `topic` commands take them. */
#pragma once

#include "admin/settings.h"
#include "cli/command.h"

extern const cli_option cli_unset_option;

/* Fills the change from NAME=VALUE texts, and from --unset. */
TM_MUST_USE tm_rc cli_read_setting_changes(cli_args *args, cli_texts pairs,
                                           admin_resource_change *out, tm_error *err);
/* Before a change. `target` is such as "topic orders". A broker accepts any name for --unset, as
 * Kafka's does, so a slip would pass for a success. */
void cli_warn_of_idle_unsets(cli_args *args, admin_client *admin,
                             const admin_resource_change *change, const char *target);
/* If that setting is a topic's min.insync.replicas, and above its replicas. */
void cli_warn_of_too_few_replicas(tm_str name, tm_str value, int32_t replicas);

void cli_print_setting_changes(cli_args *args, const admin_resource_change *change,
                               const char *target, bool is_dry_run);
