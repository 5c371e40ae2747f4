#include "admin/change.h"
#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/output.h"
#include "cli/setting_changes.h"
#include "config/text.h"
#include "meta/topic_name.h"
#include "wire/gen/create_topics.h"

static const cli_option partitions_option = {
    "partitions",
    'p',
    "N",
    .min = 1,
    .max = INT32_MAX,
    .help = "How many partitions. (default: the broker's num.partitions)"};
static const cli_option factor_option = {
    "replication-factor",
    'r',
    "N",
    .min = 1,
    .max = INT16_MAX,
    .help = "Replicas of each partition. (default: the broker's default.replication.factor)"};
static const cli_option assignment_option = {
    "replica-assignment", .value = "LIST",
    .help = "The brokers of each partition, its preferred leader first, such as 1:2:3,2:3:1."};
static const cli_option config_option = {"config", 'c', "NAME=VALUE", .repeats = true,
                                         .help = "A setting of the topic."};
static const cli_option if_not_exists_option = {"if-not-exists",
                                                .help = "Succeeds if the topic is already there."};
static const cli_option dry_run_option = {"dry-run", .help = "Checks, and creates nothing."};

static bool parse_brokers(tm_str text, tm_arena *arena,
                          wire_create_topics_request_assignment *out) {
    out->broker_ids = TM_ARENA_NEW(arena, int32_t, text.size + 1);
    for (bool more = true; more;) {
        tm_str item = text;
        more = config_split(text, ':', &item, &text);
        int64_t id = 0;
        if (!config_parse_integer(config_trim(item), 0, INT32_MAX, &id)) return false;
        out->broker_ids[out->broker_ids_count++] = (int32_t)id;
    }
    return true;
}

static tm_rc read_assignment(cli_args *args, wire_create_topics_request_topic *topic,
                             tm_error *err) {
    const char *text = cli_text(args, &assignment_option);
    if (text == NULL) return TM_OK;
    TM_TRY(cli_at_most_one(args, CLI_OPTIONS(&assignment_option, &partitions_option), err));
    TM_TRY(cli_at_most_one(args, CLI_OPTIONS(&assignment_option, &factor_option), err));
    tm_str list = tm_str_of(text);
    topic->assignments = WIRE_NEW(&args->arena, wire_create_topics_request_assignment, list.size);
    bool valid = true;
    for (tm_str item; valid && config_next_item(&list, &item); topic->assignments_count++) {
        topic->assignments[topic->assignments_count].partition_index = topic->assignments_count;
        valid = parse_brokers(item, &args->arena, &topic->assignments[topic->assignments_count]);
    }
    if (valid && topic->assignments_count > 0) return TM_OK;
    return cli_reject(args, &assignment_option, text, "broker ids such as 1:2:3,2:3:1", err);
}

static tm_rc read_settings(cli_args *args, wire_create_topics_request_topic *topic, tm_error *err) {
    cli_texts pairs = cli_all(args, &config_option);
    topic->configs = WIRE_NEW(&args->arena, wire_create_topics_request_config, pairs.count);
    TM_EACH (pair, pairs.items, pairs.count) {
        tm_str name;
        tm_str value;
        if (!config_split(tm_str_of(*pair), '=', &name, &value))
            return cli_reject(args, &config_option, *pair, "NAME=VALUE", err);
        topic->configs[topic->configs_count++] =
            (wire_create_topics_request_config){config_trim(name), config_trim(value)};
    }
    return TM_OK;
}

static admin_verdict verdict_of(const void *answer) {
    const wire_create_topics_response *response = answer;
    if (response->topics_count != 1) return (admin_verdict){WIRE_UNKNOWN_SERVER_ERROR};
    return (admin_verdict){response->topics[0].error_code, response->topics[0].error_message};
}

static tm_rc create(cli_args *args, admin_client *admin, tm_error *err) {
    const char *name = args->operands.items[0];
    wire_create_topics_request_topic topic = {
        .name = tm_str_of(name),
        .num_partitions = (int32_t)cli_number(args, &partitions_option, -1),
        .replication_factor = (int16_t)cli_number(args, &factor_option, -1)};
    TM_TRY(meta_topic_name_check(topic.name, err));
    TM_TRY(read_assignment(args, &topic, err));
    TM_TRY(read_settings(args, &topic, err));
    wire_create_topics_request request = {
        .topics = &topic, .topics_count = 1, .validate_only = cli_has(args, &dry_run_option)};
    admin_call call = {.api = &wire_create_topics_api, .version = 7, .request = &request};
    admin_verdict verdict;
    if (admin_change(admin, &call, &request.timeout_ms, verdict_of, &verdict, err) != TM_OK)
        return tm_wrap(err, "could not create topic \"%s\"", name);
    if (verdict.code == WIRE_TOPIC_ALREADY_EXISTS && cli_has(args, &if_not_exists_option)) {
        printf("Topic %s already exists.\n", name);
        return TM_OK;
    }
    if (verdict.code != WIRE_NONE) {
        admin_refused(admin->arena, verdict.code, verdict.message, err);
        return tm_wrap(err, "could not create topic \"%s\"", name);
    }
    const wire_create_topics_response_topic *made =
        ((const wire_create_topics_response *)call.response)->topics;
    if (!request.validate_only) admin_await_topic(admin, name, made->num_partitions);
    printf("%s topic %s with %d partition%s and replication factor %d.\n",
           request.validate_only ? "Would create" : "Created", name, made->num_partitions,
           admin_plural(made->num_partitions), made->replication_factor);
    TM_EACH (each, made->configs, tm_max(made->configs_count, 0))
        cli_warn_of_too_few_replicas(each->name, each->value, made->replication_factor);
    return TM_OK;
}

const cli_command cli_topic_create = {
    .name = "create",
    .operands = "TOPIC",
    .operand_min = 1,
    .operand_max = 1,
    .summary = "Creates a topic.",
    .examples = CLI_TEXTS("tidemark topic create orders --partitions 6",
                          "tidemark topic create payments -r 3 --config min.insync.replicas=2"),
    .options = CLI_OPTIONS(&partitions_option, &factor_option, &assignment_option, &config_option,
                           &if_not_exists_option, &dry_run_option, CLI_CLUSTER_OPTIONS,
                           &cli_timeout_option),
    .run_connected = create,
};
