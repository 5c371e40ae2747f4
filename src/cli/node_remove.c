#include "admin/change.h"
#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/moving.h"
#include "cli/output.h"
#include "wire/gen/unregister_broker.h"

static admin_verdict verdict_of(const void *answer) {
    const wire_unregister_broker_response *response = answer;
    return (admin_verdict){response->error_code, response->error_message};
}

static tm_rc check_is_retired(const admin_node *node, tm_error *err) {
    if (!node->is_broker) {
        tm_fail(err, TM_IO, "it is not a broker");
        return tm_hint(err, "`tidemark voter remove` retires a voter.");
    }
    if (node->replicas > 0) {
        tm_fail(err, TM_BUSY, "it still has %d replica%s", node->replicas,
                admin_plural(node->replicas));
        return tm_hint(err, "Move them with `tidemark node drain %d`.", node->id);
    }
    if (!admin_node_runs(node)) return TM_OK;
    tm_fail(err, TM_BUSY, "it is running, and would register again");
    return tm_hint(err, "Stop it first.");
}

static tm_rc check_node(admin_client *admin, int32_t id, admin_node **node, tm_error *err) {
    admin_layout layout;
    TM_TRY(cli_read_layout(admin, &layout, err));
    TM_TRY(admin_layout_find(&layout, id, admin->arena, node, err));
    if (check_is_retired(*node, err) == TM_OK) return TM_OK;
    return tm_wrap(err, "could not remove node %d", id);
}

static tm_rc remove_node(cli_args *args, admin_client *admin, tm_error *err) {
    wire_unregister_broker_request request;
    admin_node *node = NULL;
    TM_TRY(cli_node_operand(args, 0, &request.broker_id, err));
    TM_TRY(check_node(admin, request.broker_id, &node, err));
    admin_client later = cli_renew(args, admin, admin->arena);
    /* New topics may use even a broker that is down, so only a cordoned one stays empty. */
    if (!node->is_cordoned) {
        TM_TRY(admin_moves_cordon(&later, (admin_ids){&request.broker_id, 1}, err));
        TM_TRY(check_node(&later, request.broker_id, &node, err));
    }
    admin_call call = {.api = &wire_unregister_broker_api, .request = &request};
    if (admin_require_change(&later, &call, NULL, verdict_of, err) != TM_OK)
        return tm_wrap(err, "could not remove node %d", node->id);
    printf("Removed broker %d.\n", node->id);
    if (node->has_seat)
        printf("It is still a voter: `tidemark voter remove %d` ends that.\n", node->id);
    return TM_OK;
}

const cli_command cli_node_remove = {
    .name = "remove",
    .operands = "NODE",
    .operand_min = 1,
    .operand_max = 1,
    .summary = "Makes the cluster forget a broker that has been drained and stopped.",
    .examples = CLI_TEXTS("tidemark node remove 4"),
    .options = CLI_OPTIONS(CLI_CLUSTER_OPTIONS, &cli_timeout_option),
    .run_connected = remove_node,
};
