/* The `voter` commands. Each ends by printing the voters. */
#include "admin/voters.h"
#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/output.h"

static const cli_option change_timeout_option = {"timeout-ms",
                                                 .value = "MS",
                                                 .initial = "60000",
                                                 .min = 1,
                                                 .max = CLI_TIMEOUT_MS_MAX,
                                                 .help = "How long to wait for the change."};

static void print_voters(cli_args *args, const json_t *report) {
    cli_print_table(&args->arena, json_object_get(report, "voters"),
                    CLI_TEXTS("VOTER", "id", "ADDRESS", "address", "ROLE", "role", "LAG", "lag",
                              "SILENT-MS", "silent_ms"));
}

static void print_voters_and_setting(cli_args *args, const json_t *report) {
    print_voters(args, report);
    fputs("\nChange this on every node, for its next start:\ncontroller.quorum.voters=", stdout);
    size_t at;
    const json_t *voter;
    json_array_foreach (json_object_get(report, "voters"), at, voter) {
        printf("%s%s@%s", at > 0 ? "," : "", cli_show_field(&args->arena, voter, "id"),
               cli_show_field(&args->arena, voter, "address"));
    }
    putchar('\n');
}

static tm_rc list(cli_args *args, admin_client *admin, tm_error *err) {
    json_t *report = NULL;
    TM_TRY(admin_report_voters(admin, &report, err));
    cli_print(args, report, print_voters);
    return TM_OK;
}

static tm_rc list_after_change(cli_args *args, admin_client *admin, tm_error *err) {
    json_t *report = NULL;
    if (admin_report_voters(admin, &report, err) != TM_OK)
        return tm_hint(err, "The change itself was made.");
    cli_print(args, report, print_voters_and_setting);
    return TM_OK;
}

static tm_rc add(cli_args *args, admin_client *admin, tm_error *err) {
    int32_t node = 0;
    TM_TRY(cli_node_operand(args, 0, &node, err));
    TM_TRY(admin_add_voter(admin, node, err));
    return list_after_change(args, admin, err);
}

static tm_rc remove_voter(cli_args *args, admin_client *admin, tm_error *err) {
    int32_t node = 0;
    TM_TRY(cli_node_operand(args, 0, &node, err));
    TM_TRY(admin_remove_voter(admin, node, err));
    return list_after_change(args, admin, err);
}

static tm_rc check_is_voter(admin_client *admin, int32_t node, tm_error *err) {
    json_t *report = NULL;
    TM_TRY(admin_report_voters(admin, &report, err));
    bool is_listed = false;
    size_t at;
    const json_t *voter;
    json_array_foreach (json_object_get(report, "voters"), at, voter)
        is_listed |= cli_field_number(voter, "id") == node;
    json_decref(report);
    return is_listed ? TM_OK : tm_fail(err, TM_NOT_FOUND, "node %d is not a voter", node);
}

static tm_rc replace(cli_args *args, admin_client *admin, tm_error *err) {
    int32_t old_node = 0, new_node = 0;
    TM_TRY(cli_node_operand(args, 0, &old_node, err));
    TM_TRY(cli_node_operand(args, 1, &new_node, err));
    if (old_node == new_node) {
        tm_fail(err, TM_INVALID, "OLD and NEW are the same node");
        return tm_hint(err, "A voter that starts with an empty disk gets a copy by itself.");
    }
    TM_TRY(check_is_voter(admin, old_node, err));
    tm_rc rc = admin_add_voter(admin, new_node, err);
    if (rc != TM_OK && rc != TM_EXISTS) return rc;
    if (admin_remove_voter(admin, old_node, err) != TM_OK)
        return tm_hint(err, "Node %d is a voter now. Run the command again to finish.", new_node);
    return list_after_change(args, admin, err);
}

static const cli_option *const change_options[] = {&cli_json_option, CLI_CLUSTER_OPTIONS,
                                                   &change_timeout_option, NULL};

const cli_command cli_voter_list = {
    .name = "list",
    .summary = "Lists the voters, which of them leads, and how far behind each is.",
    .examples = CLI_TEXTS("tidemark voter list --json"),
    .options = CLI_OPTIONS(&cli_json_option, CLI_CLUSTER_OPTIONS, &cli_timeout_option),
    .run_connected = list,
};

const cli_command cli_voter_add = {
    .name = "add",
    .operands = "NODE",
    .operand_min = 1,
    .operand_max = 1,
    .summary = "Copies the metadata log to a node, and gives it a vote.",
    .details = "First start the node with the controller role, and with itself and every voter in "
               "controller.quorum.voters.",
    .examples = CLI_TEXTS("tidemark voter add 4"),
    .options = change_options,
    .run_connected = add,
};

const cli_command cli_voter_remove = {
    .name = "remove",
    .operands = "NODE",
    .operand_min = 1,
    .operand_max = 1,
    .summary = "Takes a node's vote away. If it is a broker too, it stays one.",
    .details = "It is refused unless a majority of the other voters are running.",
    .examples = CLI_TEXTS("tidemark voter remove 3"),
    .options = change_options,
    .run_connected = remove_voter,
};

const cli_command cli_voter_replace = {
    .name = "replace",
    .operands = "OLD NEW",
    .operand_min = 2,
    .operand_max = 2,
    .summary = "Adds one voter, then removes another, which may be down.",
    .details = "Start NEW first, as for `tidemark voter add`. If the command is interrupted, run "
               "it again.",
    .examples = CLI_TEXTS("tidemark voter replace 3 4"),
    .options = change_options,
    .run_connected = replace,
};
