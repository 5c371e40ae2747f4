/* Every command. Each is defined in the file of its name, and listed in commands.c. */
#pragma once

#include "cli/command.h"

extern const cli_command cli_tidemark; /* The root. */
extern const cli_command cli_serve, cli_cluster, cli_produce, cli_consume, cli_dump, cli_generate;
extern const cli_command cli_topic_create, cli_topic_list, cli_topic_describe, cli_topic_delete;
extern const cli_command cli_voter_list, cli_voter_add, cli_voter_remove, cli_voter_replace;
extern const cli_command cli_topic_alter, cli_config_get, cli_config_set, cli_status, cli_watch;
extern const cli_command cli_quota, cli_user;
extern const cli_command cli_bench_produce, cli_bench_consume;
extern const cli_command cli_log_import, cli_log_export;
extern const cli_command cli_rebalance, cli_node_list, cli_node_drain, cli_node_remove;
extern const cli_command cli_group_list, cli_group_describe, cli_group_reset, cli_group_delete;
extern const cli_command cli_acl_list, cli_acl_add, cli_acl_remove;
