#include <errno.h>

#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/output.h"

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

static const cli_command tidemark = {
    .name = "tidemark",
    .summary = "A replicated commit log that speaks the Kafka protocol.",
    .subcommands =
        CLI_COMMANDS(&cli_serve, &cli_cluster, &topic, &cli_produce, &cli_consume, &group,
                     &cli_status, &cli_watch, &config, &cli_user, &cli_quota, &cli_rebalance, &node,
                     &voter, &acl, &bench, &cli_dump, &logs, &cli_generate, &version),
    .examples = CLI_TEXTS("tidemark cluster", "echo hello | tidemark produce greetings",
                          "tidemark consume greetings --until-end"),
};

static tm_rc run_connected(cli_args *args, tm_error *err) {
    admin_client admin = {0};
    tm_rc rc = cli_connect(args, &admin, err);
    if (rc == TM_OK) rc = args->command->run_connected(args, &admin, err);
    cli_disconnect(args, &admin);
    return rc;
}

static tm_rc run(cli_texts words, cli_args *args, tm_error *err) {
    if (words.count == 1 && strcmp(words.items[0], "--version") == 0) words.items = &version.name;
    TM_TRY(cli_parse(&tidemark, words, args, err));
    if (args->wants_help) {
        cli_print_help(args, stdout);
    } else if (args->command->run_connected != NULL) {
        TM_TRY(run_connected(args, err));
    } else if (args->command->run == NULL) {
        cli_print_help(args, stderr);
        args->exit_status = CLI_EXIT_USAGE;
    } else {
        TM_TRY(args->command->run(args, err));
    }
    if (fflush(stdout) == 0 && !ferror(stdout)) return TM_OK;
    return cli_output_failed(args, errno, err);
}

int main(int argc, const char **argv) {
    cli_args args = {0};
    tm_error err = {0};
    tm_rc rc = run((cli_texts){argv + 1, (size_t)argc - 1}, &args, &err);
    int status = args.exit_status;
    if (rc != TM_OK) {
        (void)fflush(stdout);
        fprintf(stderr, "tidemark: %s\n", admin_printable(&args.arena, tm_str_of(err.message)));
        if (err.hint[0] != '\0') fprintf(stderr, "%s\n", err.hint);
        if (status == 0) status = rc == TM_INVALID ? CLI_EXIT_USAGE : CLI_EXIT_FAILED;
    }
    cli_args_free(&args);
    return status;
}
