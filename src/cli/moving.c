#include "cli/moving.h"

#include <inttypes.h>

#include "cli/connect.h"
#include "cli/interrupt.h"
#include "cli/output.h"

enum { ANSWER_MS = 5000 };

/* clang-format off */
const cli_option cli_exclude_option = {"exclude", .value = "NODE", .min = 0, .max = INT32_MAX, .repeats = true,
    .help = "A broker that gets no replica, and loses one only to a lower replication factor."};
const cli_option cli_throttle_option = {"throttle", .value = "BYTES", .min = 1, .max = INT64_MAX,
    .help = "The most that each broker copies in a second. It is lifted when the moves are done."};
/* clang-format on */

tm_rc cli_read_layout(admin_client *admin, admin_layout *out, tm_error *err) {
    do {
        TM_TRY(admin_layout_read(admin, ANSWER_MS, out, err));
        if (out->controller >= 0) return TM_OK;
    } while (admin_may_retry(admin));
    return tm_fail(err, TM_IO,
                   "the cluster has no controller, which needs a majority of the voters");
}

static tm_rc check_brokers(const admin_layout *layout, admin_ids ids, tm_arena *arena,
                           tm_error *err) {
    TM_EACH (id, ids.ids, ids.count) {
        admin_node *node = NULL;
        TM_TRY(admin_layout_find(layout, *id, arena, &node, err));
        if (!node->is_broker) return tm_fail(err, TM_IO, "node %d is not a broker", *id);
    }
    return TM_OK;
}

tm_rc cli_plan_moves(cli_args *args, admin_client *admin, admin_goal goal, admin_layout *layout,
                     admin_moves *out, tm_error *err) {
    cli_texts given = cli_all(args, &cli_exclude_option);
    goal.excluded = (admin_ids){TM_ARENA_NEW(&args->arena, int32_t, given.count)};
    TM_EACH (text, given.items, given.count)
        goal.excluded.ids[goal.excluded.count++] = (int32_t)strtol(*text, NULL, 10);
    TM_TRY(cli_read_layout(admin, layout, err));
    TM_TRY(check_brokers(layout, goal.excluded, &args->arena, err));
    TM_TRY(check_brokers(layout, goal.leaving, &args->arena, err));
    TM_EACH (node, layout->nodes, layout->node_count) {
        if (!node->is_broker || (node->state == ADMIN_NODE_UP && !node->is_cordoned) ||
            admin_ids_find(goal.leaving, node->id) >= 0 ||
            admin_ids_find(goal.excluded, node->id) >= 0)
            continue;
        const char *why = admin_node_runs(node) ? "its disk is full" : "it is not up";
        cli_warn("node %d is left out, because %s", node->id,
                 node->is_cordoned ? "it is cordoned" : why);
    }
    return admin_moves_plan(layout, goal, &args->arena, out, err);
}

static void add_load(json_t *nodes, const admin_layout *layout, int32_t id, const char *key,
                     int sign) {
    const admin_node *node = admin_layout_node(layout, id);
    if (node == NULL) return;
    json_t *count = json_object_get(json_array_get(nodes, (size_t)(node - layout->nodes)), key);
    json_integer_set(count, json_integer_value(count) + sign);
}

static json_t *loads_json(const admin_layout *layout, admin_moves moves) {
    json_t *nodes = json_array();
    TM_EACH (node, layout->nodes, layout->node_count) {
        json_array_append_new(nodes,
                              json_pack("{si so si si si si}", "id", node->id, "rack",
                                        admin_json_text(tm_str_of(node->rack)), "replicas",
                                        node->replicas, "replicas_after", node->replicas, "leaders",
                                        node->leaders, "leaders_after", node->leaders));
    }
    TM_EACH (move, moves.items, moves.count) {
        admin_ids now = move->partition->replicas;
        TM_EACH (id, now.ids, now.count) add_load(nodes, layout, *id, "replicas_after", -1);
        TM_EACH (id, move->to.ids, move->to.count)
            add_load(nodes, layout, *id, "replicas_after", 1);
        add_load(nodes, layout, move->partition->leader, "leaders_after", -1);
        add_load(nodes, layout, move->to.ids[0], "leaders_after", 1);
    }
    for (size_t i = layout->node_count; i > 0; i--) {
        if (!layout->nodes[i - 1].is_broker) json_array_remove(nodes, i - 1);
    }
    return nodes;
}

static json_t *plan_json(const admin_layout *layout, admin_moves moves, bool executes) {
    json_t *list = json_array();
    json_int_t copies = 0;
    json_int_t elections = 0;
    TM_EACH (move, moves.items, moves.count) {
        TM_EACH (id, move->to.ids, move->to.count) copies += admin_ids_find(move->from, *id) < 0;
        elections += move->partition->leader != move->to.ids[0];
        /* clang-format off */
        json_array_append_new(list, json_pack("{so si si so so}",
            "topic", admin_json_text(move->partition->topic),
            "partition", move->partition->index,
            "leader", move->partition->leader,
            "from", admin_json_ids(move->from.ids, move->from.count),
            "to", admin_json_ids(move->to.ids, move->to.count)));
        /* clang-format on */
    }
    return json_pack("{sb sI sI so so}", "executed", executes, "copies", copies, "leader_changes",
                     elections, "moves", list, "nodes", loads_json(layout, moves));
}

static void print_plan(cli_args *args, const json_t *plan) {
    const json_t *moves = json_object_get(plan, "moves");
    if (json_array_size(moves) > 0) {
        cli_print_table(&args->arena, moves,
                        CLI_TEXTS("TOPIC", "topic", "PARTITION", "partition", "LEADER", "leader",
                                  "FROM", "from", "TO", "to"));
        putchar('\n');
    }
    cli_print_table(&args->arena, json_object_get(plan, "nodes"),
                    CLI_TEXTS("NODE", "id", "RACK", "rack", "REPLICAS", "replicas",
                              "REPLICAS-AFTER", "replicas_after", "LEADERS", "leaders",
                              "LEADERS-AFTER", "leaders_after"));
    int64_t copies = cli_field_number(plan, "copies");
    int64_t elections = cli_field_number(plan, "leader_changes");
    if (json_array_size(moves) == 0) {
        puts("\nNothing needs to move.");
    } else {
        printf("\nThe plan copies %" PRId64 " replica%s and changes %" PRId64 " leader%s.\n",
               copies, admin_plural(copies), elections, admin_plural(elections));
    }
}

static tm_rc execute(cli_args *args, admin_client *admin, admin_moves moves, tm_error *err) {
    int64_t rate = cli_number(args, &cli_throttle_option, 0);
    admin_client step = cli_renew(args, admin, &args->arena);
    if (rate > 0 && moves.count > 0) TM_TRY(admin_moves_throttle(&step, moves, rate, err));
    if (admin_moves_start(&step, moves, err) != TM_OK) {
        tm_wrap(err, "could not start every move");
        return tm_hint(err, "`tidemark rebalance --cancel` takes back any that did start.");
    }
    cli_interrupts_catch();
    if (moves.count > 0) TM_TRY(cli_await_moves(args, &step, moves, err));
    step = cli_renew(args, &step, &args->arena);
    if (rate > 0) TM_TRY(admin_moves_throttle(&step, moves, 0, err));
    size_t unavailable = 0;
    if (admin_moves_elect(&step, moves, &unavailable, err) != TM_OK)
        return tm_wrap(err, "the replicas have moved, but the leaders could not be changed");
    if (unavailable > 0) {
        cli_warn("the preferred leader of %zu partition%s is not ready to lead", unavailable,
                 admin_plural((int64_t)unavailable));
    }
    return TM_OK;
}

tm_rc cli_carry_out(cli_args *args, admin_client *admin, const admin_layout *layout,
                    admin_moves moves, bool executes, tm_error *err) {
    /* People see the plan before it runs, and programs get it once it has. */
    bool as_json = cli_has(args, &cli_json_option);
    if (!as_json) cli_print(args, plan_json(layout, moves, executes), print_plan);
    (void)fflush(stdout);
    if (executes) TM_TRY(execute(args, admin, moves, err));
    if (as_json) cli_print(args, plan_json(layout, moves, executes), print_plan);
    return TM_OK;
}
