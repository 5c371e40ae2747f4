#include "cli/commands.h"

static tm_rc print_version(TM_UNUSED cli_args *args, TM_UNUSED tm_error *err) {
    puts("tidemark " TM_VERSION);
    return TM_OK;
}

static const cli_command version = {
    .name = "version", .summary = "Prints the version.", .run = print_version};

static const cli_command topic = {
    .name = "topic",
    .summary = "Creates, lists, describes, alters and deletes topics.",
    .subcommands = CLI_COMMANDS(&cli_topic_create, &cli_topic_list, &cli_topic_describe,
                                &cli_topic_alter, &cli_topic_delete),
};

static const cli_command config = {
    .name = "config",
    .summary = "Shows and changes settings while the cluster runs.",
    .subcommands = CLI_COMMANDS(&cli_config_get, &cli_config_set),
};

static const cli_command node = {
    .name = "node",
    .summary = "Lists the nodes, and retires a broker.",
    .subcommands = CLI_COMMANDS(&cli_node_list, &cli_node_drain, &cli_node_remove),
};

static const cli_command voter = {
    .name = "voter",
    .summary = "Lists, adds, removes and replaces the voters of the metadata quorum.",
    .subcommands =
        CLI_COMMANDS(&cli_voter_list, &cli_voter_add, &cli_voter_remove, &cli_voter_replace),
};

static const cli_command group = {
    .name = "group",
    .summary = "Lists, describes, resets and deletes consumer groups.",
    .subcommands =
        CLI_COMMANDS(&cli_group_list, &cli_group_describe, &cli_group_reset, &cli_group_delete),
};

static const cli_command logs = {
    .name = "log",
    .summary = "Moves partitions from and to Apache Kafka.",
    .subcommands = CLI_COMMANDS(&cli_log_import, &cli_log_export),
};

static const cli_command acl = {
    .name = "acl",
    .summary = "Lists, adds and removes the rules for who may do what.",
    .subcommands = CLI_COMMANDS(&cli_acl_list, &cli_acl_add, &cli_acl_remove),
};

static const cli_command bench = {
    .name = "bench",
    .summary = "Measures a cluster's throughput and latency.",
    .subcommands = CLI_COMMANDS(&cli_bench_produce, &cli_bench_consume),
};

const cli_command cli_tidemark = {
    .name = "tidemark",
    .summary = "A replicated commit log that speaks the Kafka protocol.",
    .subcommands =
        CLI_COMMANDS(&cli_serve, &cli_cluster, &topic, &cli_produce, &cli_consume, &group,
                     &cli_status, &cli_watch, &config, &cli_user, &cli_quota, &cli_rebalance, &node,
                     &voter, &acl, &bench, &cli_dump, &logs, &cli_generate, &version),
    .examples = CLI_TEXTS("tidemark cluster", "echo hello | tidemark produce greetings",
                          "tidemark consume greetings --until-end"),
};
