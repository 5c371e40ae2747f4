/* Gives a command its client, from --bootstrap-server, --command-config and a time limit. */
#pragma once

#include "admin/client.h"
#include "cli/command.h"

enum { CLI_BOOTSTRAP_MAX = 64, CLI_TIMEOUT_MS_MAX = 24 * 60 * 60 * 1000 };

extern const cli_option cli_bootstrap_option, cli_command_config_option, cli_timeout_option;
#define CLI_CLUSTER_OPTIONS &cli_bootstrap_option, &cli_command_config_option

/* Reads the option named timeout-ms that the command has. Disconnect even after a failure. */
TM_MUST_USE tm_rc cli_connect(cli_args *args, admin_client *out, tm_error *err);
void cli_disconnect(cli_args *args, admin_client *admin);
/* A client with the whole time limit again, for a command's next step. It needs no closing. */
admin_client cli_renew(const cli_args *args, const admin_client *admin, tm_arena *arena);
