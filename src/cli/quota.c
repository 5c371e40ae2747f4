/* tidemark quota list and set. */
#include <inttypes.h>

#include "admin/change.h"
#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/output.h"
#include "config/text.h"
#include "meta/quota.h"
#include "wire/gen/client_quotas.h"

#define DEFAULT_NAME "<default>"

static const cli_option user_option = {"user", .value = "NAME", .help = "For this user."};
static const cli_option client_option = {"client-id", .value = "ID", .help = "For this client id."};
static const cli_option default_user_option = {
    "default-user", .help = "For each user that has no quota of its own."};
static const cli_option default_client_option = {
    "default-client-id", .help = "For each client id that has no quota of its own."};
static const cli_option unset_option = {"unset", .value = "RATE", .repeats = true,
                                        .help = "Removes a rate."};
static const cli_option dry_run_option = {"dry-run", .help = "Checks, and changes nothing."};

static json_t *json_of(const wire_describe_client_quotas_entry *entry) {
    json_t *row = json_pack("{s:n, s:b, s:n, s:b, s:n, s:n}", "user", "default_user", false,
                            "client_id", "default_client_id", false,
                            meta_rate_keys[META_PRODUCER_RATE], meta_rate_keys[META_CONSUMER_RATE]);
    TM_EACH (part, entry->entity, entry->entity_count) {
        bool is_user = tm_str_is(part->entity_type, "user");
        if (!is_user && !tm_str_is(part->entity_type, "client-id")) continue;
        json_object_set_new(row, is_user ? "user" : "client_id",
                            admin_json_text(part->entity_name));
        json_object_set_new(row, is_user ? "default_user" : "default_client_id",
                            json_boolean(part->entity_name.data == NULL));
    }
    TM_EACH (value, entry->values, entry->values_count) {
        TM_EACH (key, meta_rate_keys, META_RATE_COUNT) {
            if (!tm_str_is(value->key, *key) || !(value->value >= 0)) continue;
            json_object_set_new(
                row, *key,
                json_integer(value->value < 0x1p63 ? (json_int_t)value->value : INT64_MAX));
        }
    }
    return row;
}

static void print_text(cli_args *args, const json_t *report) {
    json_t *rows = json_deep_copy(json_object_get(report, "quotas"));
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);
        if (json_is_true(json_object_get(row, "default_user")))
            json_object_set_new(row, "user", json_string(DEFAULT_NAME));
        if (json_is_true(json_object_get(row, "default_client_id")))
            json_object_set_new(row, "client_id", json_string(DEFAULT_NAME));
    }
    if (json_array_size(rows) == 0) {
        fputs("There are no quotas.\n", stderr);
    } else {
        cli_print_table(&args->arena, rows,
                        CLI_TEXTS("USER", "user", "CLIENT-ID", "client_id", "PRODUCE-BYTES/S",
                                  meta_rate_keys[META_PRODUCER_RATE], "CONSUME-BYTES/S",
                                  meta_rate_keys[META_CONSUMER_RATE]));
    }
    json_decref(rows);
}

static tm_rc list(cli_args *args, admin_client *admin, tm_error *err) {
    TM_TRY(admin_refresh(admin, NULL, 0, err));
    admin_call call = {admin->responder, &wire_describe_client_quotas_api, 1,
                       &wire_describe_client_quotas_request_defaults};
    TM_TRY(admin_ask(admin, &call, TM_NEVER, err));
    const wire_describe_client_quotas_response *response = call.response;
    if (response->error_code != WIRE_NONE) {
        admin_refused(&args->arena, response->error_code, response->error_message, err);
        return tm_wrap(err, "could not list the quotas");
    }
    json_t *rows = json_array();
    TM_EACH (entry, response->entries, response->entries_count)
        json_array_append_new(rows, json_of(entry));
    cli_print(args, json_pack("{s:o}", "quotas", rows), print_text);
    return TM_OK;
}

static tm_rc read_part(cli_args *args, meta_quota_part part, const cli_option *named,
                       const cli_option *by_default, wire_alter_client_quotas_entry *entry,
                       tm_error *err) {
    TM_TRY(cli_at_most_one(args, CLI_OPTIONS(named, by_default), err));
    if (cli_has(args, named) || cli_has(args, by_default)) {
        entry->entity[entry->entity_count++] = (wire_client_quota_entity){
            tm_str_of(meta_quota_entity_types[part]), tm_str_of(cli_text(args, named))};
    }
    return TM_OK;
}

static tm_rc check_key(cli_args *args, tm_str key, tm_error *err) {
    TM_EACH (known, meta_rate_keys, META_RATE_COUNT) {
        if (tm_str_is(key, *known)) return TM_OK;
    }
    return tm_fail(err, TM_INVALID, "%s is not producer_byte_rate or consumer_byte_rate",
                   config_quote(&args->arena, key));
}

static tm_rc read_ops(cli_args *args, wire_alter_client_quotas_entry *entry, tm_error *err) {
    cli_texts unset = cli_all(args, &unset_option);
    entry->ops =
        WIRE_NEW(&args->arena, wire_alter_client_quotas_op, args->operands.count + unset.count);
    TM_EACH (pair, args->operands.items, args->operands.count) {
        tm_str key, value;
        int64_t rate = 0;
        if (!config_split(tm_str_of(*pair), '=', &key, &value) ||
            !config_parse_integer(value, 1, INT64_MAX, &rate))
            return tm_fail(err, TM_INVALID, "%s is not RATE=BYTES, with a whole number above 0",
                           cli_quote(args, *pair));
        entry->ops[entry->ops_count++] = (wire_alter_client_quotas_op){key, (double)rate};
    }
    TM_EACH (key, unset.items, unset.count)
        entry->ops[entry->ops_count++] = (wire_alter_client_quotas_op){tm_str_of(*key), 0, true};
    TM_EACH (op, entry->ops, entry->ops_count) TM_TRY(check_key(args, op->key, err));
    if (entry->ops_count > 0) return TM_OK;
    return tm_fail(err, TM_INVALID, "give RATE=BYTES, or --unset RATE");
}

static admin_verdict verdict_of(const void *answer) {
    const wire_alter_client_quotas_response *response = answer;
    if (response->entries_count < 1) return (admin_verdict){WIRE_UNKNOWN_SERVER_ERROR};
    return (admin_verdict){response->entries[0].error_code, response->entries[0].error_message};
}

static void print_changes(cli_args *args, const wire_alter_client_quotas_entry *entry,
                          bool is_dry_run) {
    TM_EACH (op, entry->ops, entry->ops_count) {
        if (op->remove) {
            printf("%s %.*s for", is_dry_run ? "Would unset" : "Unset", TM_STR_ARGS(op->key));
        } else {
            printf("%s %.*s=%.0f for", is_dry_run ? "Would set" : "Set", TM_STR_ARGS(op->key),
                   op->value);
        }
        TM_EACH (part, entry->entity, entry->entity_count) {
            printf("%s %s %s", part > entry->entity ? " with" : "", part->entity_type.data,
                   part->entity_name.data != NULL ? admin_printable(&args->arena, part->entity_name)
                                                  : DEFAULT_NAME);
        }
        puts(".");
    }
}

static tm_rc set(cli_args *args, admin_client *admin, tm_error *err) {
    wire_client_quota_entity entity[META_QUOTA_PART_COUNT];
    wire_alter_client_quotas_entry entry = {.entity = entity};
    TM_TRY(read_part(args, META_QUOTA_USER, &user_option, &default_user_option, &entry, err));
    TM_TRY(read_part(args, META_QUOTA_CLIENT, &client_option, &default_client_option, &entry, err));
    if (entry.entity_count == 0)
        return tm_fail(err, TM_INVALID,
                       "give --user, --client-id, --default-user or --default-client-id");
    TM_TRY(read_ops(args, &entry, err));
    wire_alter_client_quotas_request request = {&entry, 1, cli_has(args, &dry_run_option)};
    admin_call call = {.api = &wire_alter_client_quotas_api, .version = 1, .request = &request};
    if (admin_require_change(admin, &call, NULL, verdict_of, err) != TM_OK)
        return tm_wrap(err, "could not change the quota");
    print_changes(args, &entry, request.validate_only);
    return TM_OK;
}

static const cli_command quota_list = {
    .name = "list",
    .summary = "Lists the quotas.",
    .examples = CLI_TEXTS("tidemark quota list --json"),
    .options = CLI_OPTIONS(&cli_json_option, CLI_CLUSTER_OPTIONS, &cli_timeout_option),
    .run_connected = list,
};

static const cli_command quota_set = {
    .name = "set",
    .operands = "[RATE=BYTES]...",
    .operand_max = META_RATE_COUNT,
    .summary = "Sets or removes the quota of a user, a client id, or the two together.",
    .details = "RATE is producer_byte_rate or consumer_byte_rate: bytes a second, on each broker.",
    .examples = CLI_TEXTS("tidemark quota set --default-user producer_byte_rate=10000000",
                          "tidemark quota set --client-id backfill --unset consumer_byte_rate"),
    .options =
        CLI_OPTIONS(&user_option, &default_user_option, &client_option, &default_client_option,
                    &unset_option, &dry_run_option, CLI_CLUSTER_OPTIONS, &cli_timeout_option),
    .run_connected = set,
};

const cli_command cli_quota = {
    .name = "quota",
    .summary = "Lists and sets the byte rates that clients are held to.",
    .subcommands = CLI_COMMANDS(&quota_list, &quota_set),
};
