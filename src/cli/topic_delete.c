#include "admin/change.h"
#include "cli/commands.h"
#include "cli/connect.h"
#include "meta/topic_name.h"
#include "wire/gen/delete_topics.h"

static const cli_option if_exists_option = {"if-exists",
                                            .help = "Succeeds if the topic is not there."};

static const cli_option internal_option = {
    "internal", .help = "Allows a topic that holds the state of groups or transactions."};

static admin_verdict verdict_of(const void *answer) {
    const wire_delete_topics_response *response = answer;
    if (response->responses_count != 1) return (admin_verdict){WIRE_UNKNOWN_SERVER_ERROR};
    return (admin_verdict){response->responses[0].error_code, response->responses[0].error_message};
}

static tm_rc delete_topic(cli_args *args, admin_client *admin, tm_error *err) {
    const char *name = args->operands.items[0];
    tm_str topic = tm_str_of(name);
    TM_TRY(meta_topic_name_check(topic, err));
    if (meta_topic_is_internal(topic) && !cli_has(args, &internal_option)) {
        tm_fail(err, TM_INVALID, "%s holds the state of every group or transaction", name);
        return tm_hint(err, "To lose all of that, add --internal.");
    }
    wire_delete_topics_request request = {.topic_names = &topic, .topic_names_count = 1};
    admin_call call = {.api = &wire_delete_topics_api, .version = 5, .request = &request};
    admin_verdict verdict;
    if (admin_change(admin, &call, &request.timeout_ms, verdict_of, &verdict, err) != TM_OK)
        return tm_wrap(err, "could not delete topic \"%s\"", name);
    if (verdict.code == WIRE_UNKNOWN_TOPIC_OR_PARTITION) {
        if (!cli_has(args, &if_exists_option)) return admin_no_such_topic(admin, name, err);
        printf("Topic %s does not exist.\n", name);
        return TM_OK;
    }
    if (verdict.code != WIRE_NONE) {
        admin_refused(admin->arena, verdict.code, verdict.message, err);
        return tm_wrap(err, "could not delete topic \"%s\"", name);
    }
    admin_await_topic(admin, name, 0);
    printf("Deleted topic %s.\n", name);
    return TM_OK;
}

const cli_command cli_topic_delete = {
    .name = "delete",
    .operands = "TOPIC",
    .operand_min = 1,
    .operand_max = 1,
    .summary = "Deletes a topic and all its records, for good.",
    .examples = CLI_TEXTS("tidemark topic delete orders"),
    .options =
        CLI_OPTIONS(&if_exists_option, &internal_option, CLI_CLUSTER_OPTIONS, &cli_timeout_option),
    .run_connected = delete_topic,
};
