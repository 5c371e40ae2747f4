#include "admin/report.h"
#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/output.h"
#include "wire/protocol.h"

static void show_in_units(json_t *row, const char *key, tm_arena *arena) {
    int64_t bytes = cli_field_number(row, key);
    if (bytes >= 0) json_object_set_new(row, key, json_string(admin_bytes_text(arena, bytes)));
}

/* The version in use, and what the node speaks if that is more: "1/1-2". */
static void show_protocol(json_t *row, int64_t version) {
    wire_protocol_range range = {(int16_t)cli_field_number(row, "protocol_min"),
                                 (int16_t)cli_field_number(row, "protocol_max")};
    if (range.max < 0) return;
    json_object_set_new(row, "protocol",
                        range.min == range.max ? json_integer(version)
                                               : json_sprintf("%d/%s", (int)version,
                                                              wire_protocol_format(range).text));
}

static void print_text(cli_args *args, const json_t *report) {
    json_t *nodes = json_object_get(report, "nodes");
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        json_t *node = json_array_get(nodes, i);
        show_in_units(node, "size_bytes", &args->arena);
        show_in_units(node, "disk_free_bytes", &args->arena);
        show_protocol(node, cli_field_number(report, "protocol_version"));
        if (json_is_true(json_object_get(node, "cordoned"))) {
            const char *state = cli_show_field(&args->arena, node, "state");
            json_object_set_new(node, "state", json_sprintf("%s,cordoned", state));
        }
    }
    cli_print_table(&args->arena, nodes,
                    CLI_TEXTS("NODE", "id", "ADDRESS", "address", "RACK", "rack", "ROLES", "roles",
                              "STATE", "state", "REPLICAS", "replicas", "LEADERS", "leaders",
                              "SIZE", "size_bytes", "FREE", "disk_free_bytes", "PROTOCOL",
                              "protocol"));
}

static tm_rc list(cli_args *args, admin_client *admin, tm_error *err) {
    json_t *report = NULL;
    TM_TRY(admin_report_nodes(admin, &report, err));
    if (cli_field_number(report, "controller") < 0)
        cli_warn(
            "no controller answers, so the voters are unknown and the rest may be out of date");
    cli_print(args, report, print_text);
    return TM_OK;
}

const cli_command cli_node_list = {
    .name = "list",
    .summary = "Lists the nodes, with their roles, state, load and protocol version.",
    .examples = CLI_TEXTS("tidemark node list --json"),
    .options = CLI_OPTIONS(&cli_json_option, CLI_CLUSTER_OPTIONS, &cli_timeout_option),
    .run_connected = list,
};
