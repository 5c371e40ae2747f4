#include "admin/report.h"
#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/output.h"

static const cli_option all_option = {"all", 'a', .help = "Includes internal topics."};
static const cli_option quiet_option = {"quiet", 'q', .help = "Prints only the names."};

static void print_text(cli_args *args, const json_t *report) {
    const json_t *topics = json_object_get(report, "topics");
    if (cli_has(args, &quiet_option)) {
        for (size_t i = 0; i < json_array_size(topics); i++)
            puts(cli_show_field(&args->arena, json_array_get(topics, i), "name"));
    } else if (json_array_size(topics) == 0) {
        fputs("There are no topics yet.\n", stderr);
    } else {
        cli_print_table(&args->arena, topics,
                        CLI_TEXTS("TOPIC", "name", "PARTITIONS", "partitions", "REPLICAS",
                                  "replication_factor", "UNDER-REPLICATED", "under_replicated",
                                  "OFFLINE", "offline"));
    }
}

static tm_rc list(cli_args *args, admin_client *admin, tm_error *err) {
    json_t *report = NULL;
    TM_TRY(cli_at_most_one(args, CLI_OPTIONS(&quiet_option, &cli_json_option), err));
    TM_TRY(admin_report_topics(admin, cli_has(args, &all_option), &report, err));
    cli_print(args, report, print_text);
    return TM_OK;
}

const cli_command cli_topic_list = {
    .name = "list",
    .summary = "Lists the topics, and counts their partitions that need attention.",
    .examples = CLI_TEXTS("tidemark topic list --json"),
    .options = CLI_OPTIONS(&all_option, &quiet_option, &cli_json_option, CLI_CLUSTER_OPTIONS,
                           &cli_timeout_option),
    .run_connected = list,
};
