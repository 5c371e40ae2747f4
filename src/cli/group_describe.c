#include "admin/report.h"
#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/output.h"

static void print_text(cli_args *args, const json_t *group) {
    tm_arena *arena = &args->arena;
    const json_t *partitions = json_object_get(group, "partitions");
    const json_t *members = json_object_get(group, "members");
    printf("Group %s is %s: type %s, coordinator %s, lag %s\n",
           cli_show_field(arena, group, "name"), cli_show_field(arena, group, "state"),
           cli_show_field(arena, group, "type"), cli_show_field(arena, group, "coordinator"),
           cli_show_field(arena, group, "lag"));
    if (json_array_size(partitions) > 0) {
        putchar('\n');
        cli_print_table(arena, partitions,
                        CLI_TEXTS("TOPIC", "topic", "PARTITION", "partition", "COMMITTED",
                                  "committed", "HW", "high_watermark", "LAG", "lag", "MEMBER",
                                  "member"));
    }
    if (json_array_size(members) > 0) {
        putchar('\n');
        cli_print_table(arena, members,
                        CLI_TEXTS("MEMBER", "id", "INSTANCE", "instance_id", "CLIENT", "client_id",
                                  "HOST", "host", "PARTITIONS", "partition_count"));
    }
}

static tm_rc describe(cli_args *args, admin_client *admin, tm_error *err) {
    json_t *group = NULL;
    TM_TRY(admin_report_group(admin, args->operands.items[0], &group, err));
    cli_print(args, group, print_text);
    return TM_OK;
}

const cli_command cli_group_describe = {
    .name = "describe",
    .operands = "GROUP",
    .operand_min = 1,
    .operand_max = 1,
    .summary = "Shows a group's members, and its offset and lag in each partition.",
    .examples = CLI_TEXTS("tidemark group describe billing"),
    .options = CLI_OPTIONS(&cli_json_option, CLI_CLUSTER_OPTIONS, &cli_timeout_option),
    .run_connected = describe,
};
