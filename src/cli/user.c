/* tidemark user: the users that the cluster stores. */
#include "admin/change.h"
#include "auth/scram.h"
#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/output.h"
#include "cli/password.h"
#include "wire/gen/users.h"

static const char *const scram_names[] = {"SCRAM-SHA-256", "SCRAM-SHA-512", NULL};
static const config_mechanism scrams[] = {CONFIG_SCRAM_SHA_256, CONFIG_SCRAM_SHA_512};

static const cli_option mechanism_option = {"mechanism", .value = "NAME", .choices = scram_names,
                                            .help = "Only this one, and not both."};
static const cli_option iterations_option = {"iterations",
                                             .value = "N",
                                             .initial = "4096",
                                             .min = META_ITERATIONS_MIN,
                                             .max = META_ITERATIONS_MAX,
                                             .help = "How often the password is hashed."};

static bool is_chosen(const cli_args *args, config_mechanism scram) {
    return !cli_has(args, &mechanism_option) ||
           scrams[cli_choice(args, &mechanism_option)] == scram;
}

static admin_verdict verdict_of(const void *answer) {
    const wire_alter_user_scram_credentials_response *response = answer;
    if (response->results_count != 1) return (admin_verdict){WIRE_UNKNOWN_SERVER_ERROR};
    return (admin_verdict){response->results[0].error_code, response->results[0].error_message};
}

static tm_rc name_operand(const cli_args *args, tm_str *name, tm_error *err) {
    *name = tm_str_of(args->operands.items[0]);
    const char *fault = config_user_fault(*name);
    return fault != NULL ? tm_fail(err, TM_INVALID, "the command %s", fault) : TM_OK;
}

static wire_credential_upsertion salt_password(cli_args *args, tm_str name, tm_str password,
                                               config_mechanism scram) {
    auth_random_text text = auth_random_text_new();
    tm_bytes salt = {tm_arena_copy(&args->arena, text.text, AUTH_RANDOM_TEXT_SIZE),
                     AUTH_RANDOM_TEXT_SIZE};
    int32_t iterations = (int32_t)cli_number(args, &iterations_option, META_ITERATIONS_MIN);
    auth_key salted = auth_scram_stretch(&(auth_recipe){scram, iterations, salt, password});
    size_t size = meta_key_size(scram);
    return (wire_credential_upsertion){name,
                                       (int8_t)scram,
                                       iterations,
                                       salt,
                                       {tm_arena_copy(&args->arena, salted.bytes, size), size}};
}

static tm_rc set(cli_args *args, admin_client *admin, tm_error *err) {
    tm_str name, password;
    TM_TRY(name_operand(args, &name, err));
    TM_TRY(cli_read_password(&args->arena, &password, err));
    wire_credential_upsertion changes[TM_COUNT(scrams)];
    wire_alter_user_scram_credentials_request request = {.upsertions = changes};
    TM_EACH (scram, scrams, TM_COUNT(scrams)) {
        if (is_chosen(args, *scram))
            changes[request.upsertions_count++] = salt_password(args, name, password, *scram);
    }
    admin_client later = cli_renew(args, admin, admin->arena); /* Typing took time. */
    admin_call call = {.api = &wire_alter_user_scram_credentials_api, .request = &request};
    const char *quoted = cli_quote(args, name.data);
    if (admin_require_change(&later, &call, NULL, verdict_of, err) != TM_OK)
        return tm_wrap(err, "could not set the password of user %s", quoted);
    printf("Set the password of user %s.\n", quoted);
    return TM_OK;
}

static tm_rc remove_user(cli_args *args, admin_client *admin, tm_error *err) {
    tm_str name;
    TM_TRY(name_operand(args, &name, err));
    wire_credential_deletion changes[TM_COUNT(scrams)];
    wire_alter_user_scram_credentials_request request = {.deletions = changes};
    TM_EACH (scram, scrams, TM_COUNT(scrams)) {
        if (is_chosen(args, *scram))
            changes[request.deletions_count++] = (wire_credential_deletion){name, (int8_t)*scram};
    }
    const char *what = tm_arena_format(&args->arena, "user %s", cli_quote(args, name.data)).data;
    if (cli_has(args, &mechanism_option)) {
        what = tm_arena_format(&args->arena, "the %s password of %s",
                               cli_text(args, &mechanism_option), what)
                   .data;
    }
    admin_call call = {.api = &wire_alter_user_scram_credentials_api, .request = &request};
    if (admin_require_change(admin, &call, NULL, verdict_of, err) == TM_OK) {
        printf("Deleted %s.\n", what);
        return TM_OK;
    }
    if (call.response != NULL && verdict_of(call.response).code == WIRE_RESOURCE_NOT_FOUND) {
        tm_hint(err, "`tidemark user list` shows the stored users. Those of sasl.jaas.config are "
                     "removed there.");
    }
    return tm_wrap(err, "could not delete %s", what);
}

static void print_users(cli_args *args, const json_t *report) {
    const json_t *users = json_object_get(report, "users");
    if (json_array_size(users) == 0) {
        fputs("The cluster stores no users yet.\n", stderr);
        return;
    }
    cli_print_table(&args->arena, users, CLI_TEXTS("USER", "name", "ITERATIONS", "iterations"));
}

static json_t *report_user(const wire_described_user *user) {
    json_t *iterations = json_object();
    TM_EACH (info, user->credential_infos, user->credential_infos_count) {
        if (!meta_is_scram(info->mechanism)) continue;
        json_object_set_new(iterations, config_mechanism_names[info->mechanism],
                            json_integer(info->iterations));
    }
    return json_pack("{so so}", "name", admin_json_text(user->user), "iterations", iterations);
}

static tm_rc list(cli_args *args, admin_client *admin, tm_error *err) {
    TM_TRY(admin_refresh(admin, NULL, 0, err));
    wire_describe_user_scram_credentials_request request = {.users_count = -1};
    admin_call call = {admin->responder, &wire_describe_user_scram_credentials_api, 0, &request};
    TM_TRY(admin_ask(admin, &call, TM_NEVER, err));
    const wire_describe_user_scram_credentials_response *response = call.response;
    if (response->error_code != WIRE_NONE) {
        admin_refused(admin->arena, response->error_code, response->error_message, err);
        return tm_wrap(err, "could not list the users");
    }
    json_t *users = json_array();
    TM_EACH (user, response->results, response->results_count)
        json_array_append_new(users, report_user(user));
    cli_print(args, json_pack("{so}", "users", users), print_users);
    return TM_OK;
}

static const cli_command user_list = {
    .name = "list",
    .summary = "Lists the stored users, and the mechanisms that each has a password for.",
    .examples = CLI_TEXTS("tidemark user list --json"),
    .options = CLI_OPTIONS(&cli_json_option, CLI_CLUSTER_OPTIONS, &cli_timeout_option),
    .run_connected = list,
};

static const cli_command user_set = {
    .name = "set",
    .operands = "USER",
    .operand_min = 1,
    .operand_max = 1,
    .summary = "Creates a user, or changes a user's password.",
    .details = "It asks for the password on a terminal, and otherwise reads one line of standard "
               "input.",
    .examples = CLI_TEXTS("tidemark user set alice", "tidemark user set alice < password.txt"),
    .options = CLI_OPTIONS(&mechanism_option, &iterations_option, CLI_CLUSTER_OPTIONS,
                           &cli_timeout_option),
    .run_connected = set,
};

static const cli_command user_delete = {
    .name = "delete",
    .operands = "USER",
    .operand_min = 1,
    .operand_max = 1,
    .summary = "Deletes a user.",
    .details = "Its open connections last until connections.max.reauth.ms ends their sessions.",
    .examples = CLI_TEXTS("tidemark user delete alice"),
    .options = CLI_OPTIONS(&mechanism_option, CLI_CLUSTER_OPTIONS, &cli_timeout_option),
    .run_connected = remove_user,
};

const cli_command cli_user = {
    .name = "user",
    .summary = "Lists, sets and deletes the users who may log in.",
    .subcommands = CLI_COMMANDS(&user_list, &user_set, &user_delete),
};
