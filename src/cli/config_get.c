#include "admin/report.h"
#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/output.h"
#include "config/text.h"

static const cli_option topic_option = {"topic", 't', "TOPIC", .help = "Shows this topic's."};
static const cli_option node_option = {
    "node", 'n', "NODE", .min = 0, .max = INT32_MAX, .help = "Shows this broker's alone."};
static const cli_option all_option = {"all", 'a', .help = "Includes those at their defaults."};

static const char *text_of(const json_t *row, const char *key) {
    return json_string_value(json_object_get(row, key));
}

static tm_rc pick_named(cli_args *args, const json_t *rows, const char *name, json_t *picked,
                        tm_error *err) {
    config_nearest nearest = {.typed = tm_str_of(name)};
    size_t before = json_array_size(picked);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);
        config_nearest_offer(&nearest, text_of(row, "name"));
        if (strcmp(text_of(row, "name"), name) == 0) json_array_append(picked, row);
    }
    if (json_array_size(picked) > before) return TM_OK;
    tm_fail(err, TM_NOT_FOUND, "a %s has no setting %s",
            cli_has(args, &topic_option) ? "topic" : "broker", cli_quote(args, name));
    if (nearest.best == NULL) return tm_hint(err, "--all lists them.");
    return tm_hint(err, "Did you mean %s?", admin_printable(&args->arena, tm_str_of(nearest.best)));
}

static tm_rc pick(cli_args *args, const json_t *rows, json_t *picked, tm_error *err) {
    TM_EACH (name, args->operands.items, args->operands.count)
        TM_TRY(pick_named(args, rows, *name, picked, err));
    for (size_t i = 0; args->operands.count == 0 && i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);
        if (cli_has(args, &all_option) || strcmp(text_of(row, "source"), "default") != 0)
            json_array_append(picked, row);
    }
    return TM_OK;
}

static void print_text(cli_args *args, const json_t *report) {
    const json_t *rows = json_object_get(report, "settings");
    if (json_array_size(rows) == 0) {
        fputs("Every setting is at its default; --all shows them.\n", stderr);
    } else if (cli_has(args, &topic_option)) {
        cli_print_table(&args->arena, rows,
                        CLI_TEXTS("SETTING", "name", "SOURCE", "source", "VALUE", "value"));
    } else {
        cli_print_table(&args->arena, rows,
                        CLI_TEXTS("SETTING", "name", "NODES", "nodes", "SOURCE", "source", "LIVE",
                                  "live", "VALUE", "value"));
    }
}

static tm_rc get(cli_args *args, admin_client *admin, tm_error *err) {
    TM_TRY(cli_at_most_one(args, CLI_OPTIONS(&topic_option, &node_option), err));
    const char *topic = cli_text(args, &topic_option);
    int32_t node = (int32_t)cli_number(args, &node_option, -1);
    json_t *report = NULL;
    TM_TRY(topic != NULL ? admin_report_topic_settings(admin, topic, &report, err)
                         : admin_report_node_settings(admin, node, &report, err));
    json_t *picked = json_array();
    tm_rc rc = pick(args, json_object_get(report, "settings"), picked, err);
    json_object_set_new(report, "settings", picked);
    if (rc == TM_OK) cli_print(args, json_incref(report), print_text);
    json_decref(report);
    return rc;
}

const cli_command cli_config_get = {
    .name = "get",
    .operands = "[NAME]...",
    .operand_max = SIZE_MAX,
    .summary = "Shows the settings in effect on the brokers or a topic, and their sources.",
    .details = "LIVE says whether `config set` can change it; the others need a restart.",
    .examples = CLI_TEXTS("tidemark config get", "tidemark config get retention.ms --topic orders"),
    .options = CLI_OPTIONS(&topic_option, &node_option, &all_option, &cli_json_option,
                           CLI_CLUSTER_OPTIONS, &cli_timeout_option),
    .run_connected = get,
};
