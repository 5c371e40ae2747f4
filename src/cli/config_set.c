#include <inttypes.h>

#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/setting_changes.h"

static const cli_option topic_option = {"topic", 't', "TOPIC", .help = "Changes this topic."};
static const cli_option node_option = {
    "node", 'n', "NODE", .min = 0, .max = INT32_MAX, .help = "Changes this broker alone."};
static const cli_option dry_run_option = {"dry-run", .help = "Checks, and changes nothing."};

static tm_rc set(cli_args *args, admin_client *admin, tm_error *err) {
    admin_resource_change change = {ADMIN_BROKER_RESOURCE, tm_str_of("")};
    TM_TRY(cli_at_most_one(args, CLI_OPTIONS(&topic_option, &node_option), err));
    TM_TRY(cli_read_setting_changes(args, args->operands, &change, err));
    if (change.configs_count == 0)
        return tm_fail(err, TM_INVALID, "give NAME=VALUE, or --unset NAME");
    const char *target = "every broker";
    const char *topic = cli_text(args, &topic_option);
    const wire_metadata_response_topic *known = NULL;
    if (topic == NULL) TM_TRY(admin_refresh(admin, NULL, 0, err));
    if (topic != NULL) {
        TM_TRY(admin_topic(admin, topic, false, &known, err));
        change.resource_type = ADMIN_TOPIC_RESOURCE;
        change.resource_name = tm_str_of(topic);
        target = tm_arena_format(&args->arena, "topic %s", topic).data;
    } else if (cli_has(args, &node_option)) {
        change.resource_name =
            tm_arena_format(&args->arena, "%" PRId64, cli_number(args, &node_option, 0));
        target = tm_arena_format(&args->arena, "node %s", change.resource_name.data).data;
    }
    bool is_dry_run = cli_has(args, &dry_run_option);
    cli_warn_of_idle_unsets(args, admin, &change, target);
    if (admin_settings_change(admin, &change, 1, is_dry_run, err) != TM_OK)
        return tm_wrap(err, "could not change the settings of %s", target);
    cli_print_setting_changes(args, &change, target, is_dry_run);
    TM_EACH (each, change.configs, known != NULL ? change.configs_count : 0)
        cli_warn_of_too_few_replicas(each->name, each->value,
                                     known->partitions->replica_nodes_count);
    return TM_OK;
}

const cli_command cli_config_set = {
    .name = "set",
    .operands = "[NAME=VALUE]...",
    .operand_max = SIZE_MAX,
    .summary = "Changes settings of every broker, of one, or of a topic, with no restart.",
    .details = "The changes are made together or not at all. They outlast restarts, and win over "
               "the settings files.",
    .examples = CLI_TEXTS("tidemark config set min.insync.replicas=2",
                          "tidemark config set --topic orders retention.ms=86400000",
                          "tidemark config set --node 2 --unset logger.level"),
    .options = CLI_OPTIONS(&topic_option, &node_option, &cli_unset_option, &dry_run_option,
                           CLI_CLUSTER_OPTIONS, &cli_timeout_option),
    .run_connected = set,
};
