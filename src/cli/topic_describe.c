#include <inttypes.h>

#include "cli/commands.h"
#include "cli/output.h"
#include "cli/survey.h"
#include "cli/topic_settings.h"
#include "config/describe.h"

static const cli_option all_settings_option = {
    "all-settings", .help = "Shows every setting, and not only those that the topic overrides."};

static bool is_shown(const cli_args *args, const wire_describe_configs_response_config *setting) {
    return setting->config_source == CONFIG_FROM_TOPIC || cli_has(args, &all_settings_option);
}

static const char *status_of(const cli_partition *partition) {
    switch (partition->status) {
    case CLI_PARTITION_SERVED: return partition->osr.count > 0 ? "under-replicated" : "ok";
    case CLI_PARTITION_SILENT: return "leader-silent";
    case CLI_PARTITION_OFFLINE: return "offline";
    }
    TM_UNREACHABLE();
}

static json_t *ids_json(cli_ids list) {
    return cli_json_ids(list.ids, list.count);
}

static json_t *partition_json(const cli_partition *partition, tm_arena *arena) {
    json_t *ends = json_object();
    for (int32_t i = 0; i < partition->replicas.count; i++) {
        json_object_set_new(ends, tm_arena_format(arena, "%d", partition->replicas.ids[i]).data,
                            cli_json_offset(partition->log_end_offsets[i]));
    }
    /* clang-format off */
    return json_pack("{si si si so so so so so so ss so}",
        "partition", partition->index,
        "leader", partition->leader,
        "leader_epoch", partition->leader_epoch,
        "replicas", ids_json(partition->replicas),
        "isr", ids_json(partition->isr),
        "osr", ids_json(partition->osr),
        "high_watermark", cli_json_offset(partition->high_watermark),
        "log_end_offsets", ends,
        "log_start_offset", cli_json_offset(partition->log_start_offset),
        "status", status_of(partition),
        "awaited_brokers", ids_json(partition->awaited));
    /* clang-format on */
}

static void print_json(cli_args *args, const cli_survey *survey,
                       const cli_topic_settings *settings) {
    json_t *shown = json_object();
    TM_EACH (setting, settings->configs, settings->configs_count) {
        if (!is_shown(args, setting)) continue;
        json_object_set_new(shown, cli_printable(&args->arena, setting->name),
                            cli_json_text(setting->value));
    }
    json_t *partitions = json_array();
    TM_EACH (partition, survey->partitions, survey->count)
        json_array_append_new(partitions, partition_json(partition, &args->arena));
    cli_json_print(json_pack("{so ss so so}", "name", cli_json_text(survey->topic->name), "id",
                             tm_uuid_format(survey->topic->topic_id).text, "settings", shown,
                             "partitions", partitions));
}

static void add_log_ends(cli_table *table, const cli_partition *partition) {
    tm_buf text = {0};
    for (int32_t i = 0; i < partition->replicas.count; i++) {
        tm_buf_format(&text, "%s%d:", i > 0 ? " " : "", partition->replicas.ids[i]);
        if (partition->log_end_offsets[i] < 0) {
            tm_buf_format(&text, "?");
        } else {
            tm_buf_format(&text, "%" PRId64, partition->log_end_offsets[i]);
        }
    }
    cli_table_text(table, (tm_str){(const char *)text.data, text.size});
    tm_buf_free(&text);
}

static void print_text(cli_args *args, const cli_survey *survey,
                       const cli_topic_settings *settings) {
    tm_arena *arena = &args->arena;
    printf("Topic %s (id %s)\n", cli_printable(arena, survey->topic->name),
           tm_uuid_format(survey->topic->topic_id).text);
    TM_EACH (setting, settings->configs, settings->configs_count) {
        if (!is_shown(args, setting)) continue;
        printf("  %s=%s\n", cli_printable(arena, setting->name),
               cli_printable(arena, setting->value));
    }
    putchar('\n');
    cli_table table = cli_table_new(arena, CLI_TEXTS("PARTITION", "LEADER", "EPOCH", "AR", "ISR",
                                                     "OSR", "START", "HW", "LEO", "STATUS"));
    TM_EACH (partition, survey->partitions, survey->count) {
        cli_table_number(&table, partition->index);
        cli_table_number(&table, partition->leader);
        cli_table_number(&table, partition->leader_epoch);
        const cli_ids lists[] = {partition->replicas, partition->isr, partition->osr};
        TM_EACH (list, lists, TM_COUNT(lists))
            cli_table_text(&table, cli_join_ids(arena, list->ids, list->count));
        cli_table_number(&table, partition->log_start_offset);
        cli_table_number(&table, partition->high_watermark);
        add_log_ends(&table, partition);
        cli_table_text(&table, tm_str_of(status_of(partition)));
    }
    cli_table_print(&table);
    const char *gap = "\n";
    TM_EACH (partition, survey->partitions, survey->count) {
        const char *trouble = cli_partition_trouble(partition, arena);
        if (trouble == NULL) continue;
        printf("%sP%s.\n", gap, trouble + 1);
        gap = "";
    }
}

static tm_rc describe(cli_admin *admin, tm_error *err) {
    cli_args *args = admin->args;
    const char *name = args->operands.items[0];
    const wire_metadata_response_topic *topic = NULL;
    const cli_topic_settings *settings = NULL;
    cli_survey survey;
    TM_TRY(cli_admin_topic(admin, name, false, &topic, err));
    TM_TRY(cli_topic_settings_read(admin, name, &settings, err));
    TM_TRY(cli_survey_topic(admin, name, &survey, err));
    (cli_has(args, &cli_json_option) ? print_json : print_text)(args, &survey, settings);
    return TM_OK;
}

static tm_rc run(cli_args *args, tm_error *err) {
    return cli_with_admin(args, &cli_timeout_option, describe, err);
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
    .options = CLI_OPTIONS(&all_settings_option, &cli_json_option, &cli_bootstrap_option,
                           &cli_timeout_option),
    .run = run,
};
