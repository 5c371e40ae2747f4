#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/moving.h"
#include "cli/output.h"

static const cli_option dry_run_option = {"dry-run", .help = "Shows the plan, and moves nothing."};

/* Only those have settings. */
static admin_ids registered(const admin_layout *layout, admin_ids ids, tm_arena *arena) {
    admin_ids kept = {TM_ARENA_NEW(arena, int32_t, ids.count)};
    TM_EACH (id, ids.ids, ids.count) {
        const admin_node *node = admin_layout_node(layout, *id);
        if (node != NULL && node->is_registered) kept.ids[kept.count++] = *id;
    }
    return kept;
}

static tm_rc drain(cli_args *args, admin_client *admin, tm_error *err) {
    admin_ids leaving = {TM_ARENA_NEW(&args->arena, int32_t, args->operands.count)};
    for (size_t i = 0; i < args->operands.count; i++)
        TM_TRY(cli_node_operand(args, i, &leaving.ids[leaving.count++], err));
    bool executes = !cli_has(args, &dry_run_option);
    admin_layout layout;
    admin_moves moves;
    TM_TRY(cli_plan_moves(args, admin, (admin_goal){.leaving = leaving}, &layout, &moves, err));
    if (!executes) return cli_carry_out(args, admin, &layout, moves, false, err);
    /* Only now, so that a drain that cannot work changes nothing. */
    admin_client later = cli_renew(args, admin, &args->arena);
    TM_TRY(admin_moves_cordon(&later, registered(&layout, leaving, &args->arena), err));
    TM_TRY(cli_carry_out(args, &later, &layout, moves, true, err));
    later = cli_renew(args, admin, &args->arena);
    TM_TRY(cli_read_layout(&later, &layout, err));
    TM_EACH (id, leaving.ids, leaving.count) {
        const admin_node *node = admin_layout_node(&layout, *id);
        if (node != NULL && node->replicas > 0) {
            tm_fail(err, TM_BUSY, "node %d got %d more replica%s after the plan was made", *id,
                    node->replicas, admin_plural(node->replicas));
            return tm_hint(err, "Drain it again.");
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
    .details = "The broker is cordoned, so that new topics and `rebalance` leave it out. "
               "`tidemark config set --node NODE --unset broker.cordoned` undoes that.",
    .examples =
        CLI_TEXTS("tidemark node drain 4 --dry-run", "tidemark node drain 4 --throttle 50000000"),
    .options = CLI_OPTIONS(&dry_run_option, &cli_exclude_option, &cli_throttle_option,
                           &cli_json_option, CLI_CLUSTER_OPTIONS, &cli_timeout_option),
    .run_connected = drain,
};
