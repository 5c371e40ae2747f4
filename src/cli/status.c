#include <ctype.h>
#include <inttypes.h>

#include "admin/report.h"
#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/output.h"

enum { EXIT_DEGRADED = 3, EXIT_CRITICAL = 4, EXIT_UNSAFE = 3 };

static const cli_option can_stop_option = {"can-stop", .value = "NODE", .min = 0, .max = INT32_MAX,
                                           .help =
                                               "Asks only whether this node is safe to stop now: "
                                               "the exit status is 0 if so, and 3 if not."};

static void print_text(cli_args *args, const json_t *status) {
    tm_arena *arena = &args->arena;
    const char *health = cli_show_field(arena, status, "health");
    printf("%c%s: %" PRId64 " of %" PRId64 " nodes up, %" PRId64 " of %" PRId64
           " partitions in sync",
           toupper((unsigned char)health[0]), health + 1, cli_field_number(status, "nodes_up"),
           cli_field_number(status, "nodes"), cli_field_number(status, "in_sync"),
           cli_field_number(status, "partitions"));
    if (cli_field_number(status, "moving") > 0)
        printf(", %" PRId64 " moving", cli_field_number(status, "moving"));
    if (cli_field_number(status, "controller") >= 0)
        printf(", controller %" PRId64, cli_field_number(status, "controller"));
    puts(".");
    size_t index = 0;
    json_t *item = NULL;
    json_array_foreach (json_object_get(status, "problems"), index, item)
        printf("  %s\n", cli_show(arena, item));
    const json_t *safe = json_object_get(status, "safe_to_stop");
    printf("Safe to stop%s: %s\n", json_array_size(safe) > 1 ? ", one at a time" : "",
           json_array_size(safe) > 0 ? cli_show(arena, safe) : "none");
    const char *node = NULL;
    json_object_foreach (json_object_get(status, "unsafe_to_stop"), node, item)
        printf("  not %s: %s\n", node, cli_show(arena, item));
}

static void print_verdict(cli_args *args, const json_t *verdict) {
    const json_t *reason = json_object_get(verdict, "reason");
    printf("Node %" PRId64 " is %s%s.\n", cli_field_number(verdict, "node"),
           json_is_null(reason) ? "safe to stop" : "not safe to stop: ",
           json_is_null(reason) ? "" : cli_show(&args->arena, reason));
}

static tm_rc judge_node(cli_args *args, const json_t *status, int64_t node, tm_error *err) {
    json_t *reason = json_object_get(json_object_get(status, "unsafe_to_stop"),
                                     tm_arena_format(&args->arena, "%" PRId64, node).data);
    bool is_safe = false;
    size_t index = 0;
    json_t *id = NULL;
    json_array_foreach (json_object_get(status, "safe_to_stop"), index, id)
        is_safe |= json_integer_value(id) == node;
    if (!is_safe && reason == NULL)
        return tm_fail(err, TM_NOT_FOUND, "no node %" PRId64 " is known", node);
    cli_print(args,
              json_pack("{sI sb sO?}", "node", (json_int_t)node, "safe", is_safe, "reason", reason),
              print_verdict);
    args->exit_status = is_safe ? 0 : EXIT_UNSAFE;
    return TM_OK;
}

static tm_rc run(cli_args *args, admin_client *admin, tm_error *err) {
    json_t *status = NULL;
    TM_TRY(admin_report_status(admin, &status, err));
    if (cli_has(args, &can_stop_option)) {
        tm_rc rc = judge_node(args, status, cli_number(args, &can_stop_option, 0), err);
        json_decref(status);
        return rc;
    }
    const char *health = cli_show_field(&args->arena, status, "health");
    if (strcmp(health, "degraded") == 0) args->exit_status = EXIT_DEGRADED;
    if (strcmp(health, "critical") == 0) args->exit_status = EXIT_CRITICAL;
    cli_print(args, status, print_text);
    return TM_OK;
}

const cli_command cli_status = {
    .name = "status",
    .summary = "Says whether the cluster is healthy, and which node is safe to stop.",
    .details = "The exit status is 0 if it is healthy; 3 if it is degraded, with every partition "
               "still served; 4 if a partition is offline or refuses acks=all, or there is no "
               "controller; and 1 if it cannot be reached.",
    .examples =
        CLI_TEXTS("tidemark status", "until tidemark status --can-stop 2; do sleep 1; done"),
    .options =
        CLI_OPTIONS(&can_stop_option, &cli_json_option, CLI_CLUSTER_OPTIONS, &cli_timeout_option),
    .run_connected = run,
};
