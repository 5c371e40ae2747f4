#include "admin/change.h"
#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/moving.h"
#include "cli/output.h"
#include "cli/setting_changes.h"
#include "meta/partition.h"
#include "wire/gen/create_partitions.h"

/* clang-format off */
static const cli_option partitions_option = {"partitions", 'p', "N", .min = 1, .max = INT32_MAX,
    .help = "Adds partitions until there are this many. Keys may then go to other partitions than before."};
static const cli_option factor_option = {"replication-factor", 'r', "N", .min = 1, .max = META_REPLICAS_MAX,
    .help = "Adds or drops replicas until each partition has this many, and waits for them."};
static const cli_option config_option = {"config", 'c', "NAME=VALUE", .repeats = true,
    .help = "A setting of the topic."};
static const cli_option dry_run_option = {"dry-run", .help = "Checks, and changes nothing."};
/* clang-format on */

typedef struct {
    const char *name;
    int32_t partitions, factor; /* Zero leaves it as it is. */
    admin_resource_change settings;
} alteration;

static admin_verdict verdict_of(const void *answer) {
    const wire_create_partitions_response *response = answer;
    if (response->results_count != 1) return (admin_verdict){WIRE_UNKNOWN_SERVER_ERROR};
    return (admin_verdict){response->results->error_code, response->results->error_message};
}

static tm_rc add_partitions(admin_client *admin, const alteration *a, bool only_checks,
                            tm_error *err) {
    wire_create_partitions_request_topic topic = {tm_str_of(a->name), a->partitions, NULL, -1};
    wire_create_partitions_request request = {&topic, 1, .validate_only = only_checks};
    admin_call call = {.api = &wire_create_partitions_api, .version = 3, .request = &request};
    TM_TRY(admin_require_change(admin, &call, &request.timeout_ms, verdict_of, err));
    if (!only_checks) admin_await_topic(admin, a->name, a->partitions);
    return TM_OK;
}

/* Fewer replicas than acks=all needs would stop every such write. */
static tm_rc check_factor(admin_client *admin, const alteration *a, tm_error *err) {
    static const char *const floors[] = {"min.insync.replicas", "quorum.required.acks"};
    const admin_settings *settings = NULL;
    TM_TRY(admin_settings_read(admin, a->name, &settings, err));
    TM_EACH (name, floors, TM_COUNT(floors)) {
        int64_t floor = admin_settings_number(settings, *name, 0);
        TM_EACH (change, a->settings.configs, a->settings.configs_count) {
            if (!tm_str_is(change->name, *name)) continue;
            floor = change->value.data != NULL ? strtol(change->value.data, NULL, 10) : 0;
        }
        if (a->factor >= floor) continue;
        tm_fail(err, TM_IO, "a replication factor of %d is below its %s, %d", a->factor, *name,
                (int)floor);
        return tm_hint(err, "Lower that too, with --config %s=N.", *name);
    }
    return TM_OK;
}

static tm_rc change_factor(cli_args *args, admin_client *admin, const alteration *a,
                           bool only_checks, tm_error *err) {
    admin_client step = cli_renew(args, admin, admin->arena);
    admin_layout layout;
    admin_moves moves;
    admin_goal goal = {.topic = a->name, .factor = a->factor};
    if (only_checks) TM_TRY(check_factor(&step, a, err));
    TM_TRY(cli_plan_moves(args, &step, goal, &layout, &moves, err));
    if (only_checks && !cli_has(args, &dry_run_option)) return TM_OK;
    return cli_carry_out(args, &step, &layout, moves, !only_checks, err);
}

static tm_rc apply(cli_args *args, admin_client *admin, alteration *a, bool only_checks,
                   tm_error *err) {
    bool tells = !only_checks || cli_has(args, &dry_run_option);
    admin_client step = cli_renew(args, admin, admin->arena);
    const char *target = tm_arena_format(&args->arena, "topic %s", a->name).data;
    if (a->settings.configs_count > 0) {
        TM_TRY(admin_settings_change(&step, &a->settings, 1, only_checks, err));
        if (only_checks) cli_warn_of_idle_unsets(args, &step, &a->settings, target);
        if (tells) cli_print_setting_changes(args, &a->settings, target, only_checks);
    }
    if (a->partitions > 0) {
        TM_TRY(add_partitions(&step, a, only_checks, err));
        if (tells)
            printf("Topic %s %s %d partitions.\n", a->name, only_checks ? "would have" : "now has",
                   a->partitions);
    }
    return a->factor > 0 ? change_factor(args, admin, a, only_checks, err) : TM_OK;
}

static tm_rc alter(cli_args *args, admin_client *admin, tm_error *err) {
    const char *name = args->operands.items[0];
    alteration a = {name,
                    (int32_t)cli_number(args, &partitions_option, 0),
                    (int32_t)cli_number(args, &factor_option, 0),
                    {ADMIN_TOPIC_RESOURCE, tm_str_of(name)}};
    TM_TRY(cli_read_setting_changes(args, cli_all(args, &config_option), &a.settings, err));
    if (a.partitions == 0 && a.factor == 0 && a.settings.configs_count == 0)
        return tm_fail(err, TM_INVALID,
                       "give --partitions, --replication-factor, --config or --unset");
    if (a.factor == 0 &&
        (cli_has(args, &cli_throttle_option) || cli_has(args, &cli_exclude_option)))
        return tm_fail(err, TM_INVALID, "--throttle and --exclude need --replication-factor");
    const wire_metadata_response_topic *topic = NULL;
    TM_TRY(admin_topic(admin, name, false, &topic, err));
    if (a.partitions == topic->partitions_count) {
        printf("Topic %s already has %d partition%s.\n", name, a.partitions,
               admin_plural(a.partitions));
        a.partitions = 0;
    }
    /* Everything is checked first, so that a mistake in one part changes nothing. */
    if (apply(args, admin, &a, true, err) != TM_OK ||
        (!cli_has(args, &dry_run_option) && apply(args, admin, &a, false, err) != TM_OK))
        return tm_wrap(err, "could not alter topic \"%s\"", name);
    TM_EACH (each, a.settings.configs, a.factor == 0 ? a.settings.configs_count : 0)
        cli_warn_of_too_few_replicas(each->name, each->value,
                                     topic->partitions->replica_nodes_count);
    return TM_OK;
}

const cli_command cli_topic_alter = {
    .name = "alter",
    .operands = "TOPIC",
    .operand_min = 1,
    .operand_max = 1,
    .summary = "Changes a topic's partitions, replication factor or settings.",
    .examples = CLI_TEXTS("tidemark topic alter orders --partitions 12",
                          "tidemark topic alter orders -r 3 --config min.insync.replicas=2"),
    .options = CLI_OPTIONS(&partitions_option, &factor_option, &config_option, &cli_unset_option,
                           &cli_exclude_option, &cli_throttle_option, &dry_run_option,
                           CLI_CLUSTER_OPTIONS, &cli_timeout_option),
    .run_connected = alter,
};
