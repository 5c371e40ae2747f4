#include "admin/report.h"
#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/output.h"

static const cli_option all_settings_option = {
    "all-settings", .help = "Shows every setting, and not only those that the topic overrides."};

static void print_text(cli_args *args, const json_t *topic) {
    tm_arena *arena = &args->arena;
    printf("Topic %s (id %s)\n", cli_show_field(arena, topic, "name"),
           cli_show_field(arena, topic, "id"));
    const char *name = NULL;
    json_t *item = NULL;
    json_object_foreach (json_object_get(topic, "settings"), name, item) {
        printf("  %s=%s\n", name, json_string_length(item) > 0 ? cli_show(arena, item) : "");
    }
    putchar('\n');
    const json_t *partitions = json_object_get(topic, "partitions");
    cli_print_table(arena, partitions,
                    CLI_TEXTS("PARTITION", "partition", "LEADER", "leader", "EPOCH", "leader_epoch",
                              "AR", "replicas", "ISR", "isr", "OSR", "osr", "START",
                              "log_start_offset", "HW", "high_watermark", "LEO", "log_end_offsets",
                              "STATUS", "status"));
    const char *gap = "\n";
    size_t index = 0;
    json_array_foreach (partitions, index, item) {
        const json_t *trouble = json_object_get(item, "trouble");
        json_t *diagnosis = NULL;
        json_object_foreach (json_object_get(item, "out_of_sync"), name, diagnosis) {
            printf("%spartition %zu on broker %s is %s\n", gap, index, name,
                   cli_show_field(arena, diagnosis, "text"));
            gap = "";
        }
        if (json_is_null(trouble)) continue;
        printf("%s%s\n", gap, cli_show(arena, trouble));
        gap = "";
    }
}

static tm_rc describe(cli_args *args, admin_client *admin, tm_error *err) {
    json_t *topic = NULL;
    TM_TRY(admin_report_topic(admin, args->operands.items[0], cli_has(args, &all_settings_option),
                              &topic, err));
    cli_print(args, topic, print_text);
    return TM_OK;
}

const cli_command cli_topic_describe = {
    .name = "describe",
    .operands = "TOPIC",
    .operand_min = 1,
    .operand_max = 1,
    .summary = "Shows each partition's leader, replicas and offsets.",
    .details =
        "AR is the assigned replicas, ISR those in sync and OSR the rest. Consumers can read "
        "from START up to HW, the high watermark. LEO is where each replica's log ends.",
    .examples = CLI_TEXTS("tidemark topic describe orders", "watch tidemark topic describe orders"),
    .options = CLI_OPTIONS(&all_settings_option, &cli_json_option, CLI_CLUSTER_OPTIONS,
                           &cli_timeout_option),
    .run_connected = describe,
};
