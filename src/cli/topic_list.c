#include "cli/admin.h"
#include "cli/commands.h"
#include "cli/output.h"

static const cli_option all_option = {"all", 'a', .help = "Includes internal topics."};
static const cli_option quiet_option = {"quiet", 'q', .help = "Prints only the names."};

typedef struct {
    tm_str name;
    bool is_internal;
    int32_t partitions, replication_factor, under_replicated, offline;
} summary;

static summary summarise(const wire_metadata_response_topic *topic) {
    summary total = {topic->name, topic->is_internal, topic->partitions_count};
    TM_EACH (partition, topic->partitions, topic->partitions_count) {
        total.replication_factor =
            (int32_t)tm_max(total.replication_factor, partition->replica_nodes_count);
        total.under_replicated += partition->isr_nodes_count < partition->replica_nodes_count;
        total.offline += partition->leader_id < 0;
    }
    return total;
}

static int compare_names(const void *a, const void *b) {
    return cli_compare_text(((const summary *)a)->name, ((const summary *)b)->name);
}

static void print_json(const summary *topics, size_t count) {
    json_t *list = json_array();
    TM_EACH (topic, topics, count) {
        json_array_append_new(
            list, json_pack("{so sb si si si si}", "name", cli_json_text(topic->name), "internal",
                            topic->is_internal, "partitions", topic->partitions,
                            "replication_factor", topic->replication_factor, "under_replicated",
                            topic->under_replicated, "offline", topic->offline));
    }
    cli_json_print(json_pack("{so}", "topics", list));
}

static void print_table(const summary *topics, size_t count, tm_arena *arena) {
    cli_table table = cli_table_new(
        arena, CLI_TEXTS("TOPIC", "PARTITIONS", "REPLICAS", "UNDER-REPLICATED", "OFFLINE"));
    TM_EACH (topic, topics, count) {
        cli_table_text(&table, topic->name);
        cli_table_number(&table, topic->partitions);
        cli_table_number(&table, topic->replication_factor);
        cli_table_number(&table, topic->under_replicated);
        cli_table_number(&table, topic->offline);
    }
    cli_table_print(&table);
}

static tm_rc list(cli_admin *admin, tm_error *err) {
    cli_args *args = admin->args;
    TM_TRY(cli_at_most_one(args, CLI_OPTIONS(&quiet_option, &cli_json_option), err));
    TM_TRY(cli_admin_refresh(admin, NULL, -1, err));
    summary *topics = TM_ARENA_NEW(admin->arena, summary, admin->metadata->topics_count);
    size_t count = 0;
    TM_EACH (topic, admin->metadata->topics, admin->metadata->topics_count) {
        if (!topic->is_internal || cli_has(args, &all_option)) topics[count++] = summarise(topic);
    }
    qsort(topics, count, sizeof *topics, compare_names);
    if (cli_has(args, &cli_json_option)) {
        print_json(topics, count);
    } else if (cli_has(args, &quiet_option)) {
        TM_EACH (topic, topics, count) puts(cli_printable(admin->arena, topic->name));
    } else if (count == 0) {
        fputs("There are no topics yet.\n", stderr);
    } else {
        print_table(topics, count, admin->arena);
    }
    return TM_OK;
}

static tm_rc run(cli_args *args, tm_error *err) {
    return cli_with_admin(args, &cli_timeout_option, list, err);
}

const cli_command cli_topic_list = {
    .name = "list",
    .summary = "Lists the topics, and counts their partitions that need attention.",
    .examples = CLI_TEXTS("tidemark topic list --json"),
    .options = CLI_OPTIONS(&all_option, &quiet_option, &cli_json_option, &cli_bootstrap_option,
                           &cli_timeout_option),
    .run = run,
};
