#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/moving.h"
#include "cli/output.h"

static const cli_option execute_option = {
    "execute", .help = "Makes the moves, and waits for them. Without it, only shows them."};
static const cli_option cancel_option = {
    "cancel", .help = "Takes back every move that is under way, and lifts the throttle."};

static tm_rc cancel(cli_args *args, admin_client *admin, tm_error *err) {
    admin_layout layout;
    TM_TRY(cli_read_layout(admin, &layout, err));
    admin_moves moves = admin_moves_to_undo(&layout, admin->arena);
    admin_client later = cli_renew(args, admin, admin->arena);
    if (admin_moves_cancel(&later, moves, err) != TM_OK)
        return tm_wrap(err, "could not cancel every move");
    TM_TRY(admin_moves_throttle(&later, moves, 0, err));
    if (cli_has(args, &cli_json_option)) {
        printf("{\"cancelled\": %zu}\n", moves.count);
    } else {
        printf("Cancelled %zu move%s.\n", moves.count, admin_plural((int64_t)moves.count));
    }
    return TM_OK;
}

static tm_rc rebalance(cli_args *args, admin_client *admin, tm_error *err) {
    const cli_option *planning[] = {&execute_option, &cli_exclude_option, &cli_throttle_option};
    TM_EACH (option, planning, TM_COUNT(planning))
        TM_TRY(cli_at_most_one(args, CLI_OPTIONS(&cancel_option, *option), err));
    if (cli_has(args, &cancel_option)) return cancel(args, admin, err);
    bool executes = cli_has(args, &execute_option);
    admin_layout layout;
    admin_moves moves;
    TM_TRY(cli_plan_moves(args, admin, (admin_goal){.evens_out = true}, &layout, &moves, err));
    TM_TRY(cli_carry_out(args, admin, &layout, moves, executes, err));
    if (!executes && moves.count > 0 && !cli_has(args, &cli_json_option))
        puts("Nothing has changed: add --execute to make these moves.");
    return TM_OK;
}

const cli_command cli_rebalance = {
    .name = "rebalance",
    .summary = "Evens out replicas and leaders over brokers and racks, in few moves.",
    .details = "Partitions serve all the while: a new replica catches up before the old one goes. "
               "After Ctrl-C the moves go on, and the same command follows them again.",
    .examples = CLI_TEXTS("tidemark rebalance", "tidemark rebalance --execute --throttle 50000000"),
    .options =
        CLI_OPTIONS(&execute_option, &cli_exclude_option, &cli_throttle_option, &cancel_option,
                    &cli_json_option, CLI_CLUSTER_OPTIONS, &cli_timeout_option),
    .run_connected = rebalance,
};
