#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/moving.h"
#include "cli/output.h"

static const cli_option dry_run_option = {"dry-run", .help = "Shows the plan, and moves nothing."};

static tm_rc drain(cli_args *args, admin_client *admin, tm_error *err) {
    admin_ids leaving = {TM_ARENA_NEW(&args->arena, int32_t, args->operands.count)};
    for (size_t i = 0; i < args->operands.count; i++)
        TM_TRY(cli_node_operand(args, i, &leaving.ids[leaving.count++], err));
    bool executes = !cli_has(args, &dry_run_option);
    admin_layout layout;
    admin_moves moves;
    TM_TRY(cli_plan_moves(args, admin, (admin_goal){.leaving = leaving}, &layout, &moves, err));
    TM_TRY(cli_carry_out(args, admin, &layout, moves, executes, err));
    if (!executes) return TM_OK;
    admin_client later = cli_renew(args, admin, &args->arena);
    TM_TRY(cli_read_layout(&later, &layout, err));
    TM_EACH (id, leaving.ids, leaving.count) {
        const admin_node *node = admin_layout_node(&layout, *id);
        if (node != NULL && node->replicas > 0) {
            tm_fail(err, TM_BUSY, "node %d still has %d replica%s", *id, node->replicas,
                    admin_plural(node->replicas));
            return tm_hint(err, "New topics use it for as long as it runs. Drain it again.");
        }
        if (!cli_has(args, &cli_json_option))
            printf("Node %d is empty. Stop it, then run `tidemark node remove %d`.\n", *id, *id);
    }
    return TM_OK;
}

const cli_command cli_node_drain = {
    .name = "drain",
    .operands = "NODE...",
    .operand_min = 1,
    .operand_max = SIZE_MAX,
    .summary = "Moves every replica off a broker, running or dead, and nothing else.",
    .examples =
        CLI_TEXTS("tidemark node drain 4 --dry-run", "tidemark node drain 4 --throttle 50000000"),
    .options = CLI_OPTIONS(&dry_run_option, &cli_exclude_option, &cli_throttle_option,
                           &cli_json_option, &cli_bootstrap_option, &cli_timeout_option),
    .run_connected = drain,
};
