#include "admin/report.h"
#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/output.h"

static void print_text(cli_args *args, const json_t *report) {
    const json_t *groups = json_object_get(report, "groups");
    if (json_array_size(groups) > 0) {
        cli_print_table(&args->arena, groups,
                        CLI_TEXTS("GROUP", "name", "TYPE", "type", "STATE", "state", "MEMBERS",
                                  "member_count", "LAG", "lag"));
    } else if (json_is_null(json_object_get(report, "missing"))) {
        fputs("There are no groups yet.\n", stderr);
    }
}

static tm_rc list(cli_args *args, admin_client *admin, tm_error *err) {
    json_t *report = NULL;
    TM_TRY(admin_report_groups(admin, &report, err));
    const char *missing = json_string_value(json_object_get(report, "missing"));
    tm_rc rc = missing != NULL ? tm_fail(err, TM_IO, "groups may be missing: %s", missing) : TM_OK;
    cli_print(args, report, print_text);
    return rc;
}

const cli_command cli_group_list = {
    .name = "list",
    .summary = "Lists the groups, and how many records each has yet to read.",
    .examples = CLI_TEXTS("tidemark group list --json"),
    .options = CLI_OPTIONS(&cli_json_option, CLI_CLUSTER_OPTIONS, &cli_timeout_option),
    .run_connected = list,
};
