#include "admin/balance.h"
#include "admin/health.h"
#include "admin/moves.h"
#include "admin/text.h"

static admin_ids origin_of(const admin_placement *partition, tm_arena *arena) {
    admin_ids origin = {TM_ARENA_NEW(arena, int32_t, partition->replicas.count)};
    TM_EACH (id, partition->replicas.ids, partition->replicas.count) {
        if (admin_ids_find(partition->adding, *id) < 0) origin.ids[origin.count++] = *id;
    }
    return origin;
}

admin_moves admin_moves_to_undo(const admin_layout *layout, tm_arena *arena) {
    admin_moves moves = {TM_ARENA_NEW(arena, admin_move, layout->partition_count)};
    TM_EACH (each, layout->partitions, layout->partition_count) {
        if (each->is_moving)
            moves.items[moves.count++] = (admin_move){each, each->target, origin_of(each, arena)};
    }
    return moves;
}

static admin_balance_broker broker_for(const admin_node *node, const admin_goal *goal) {
    admin_balance_broker broker = {node->id, node->rack, ADMIN_BROKER_CLOSED};
    if (node->is_broker && node->state == ADMIN_NODE_UP && !node->is_cordoned &&
        admin_ids_find(goal->excluded, node->id) < 0)
        broker.part = ADMIN_BROKER_OPEN;
    if (admin_ids_find(goal->leaving, node->id) >= 0) broker.part = ADMIN_BROKER_LEAVING;
    return broker;
}

static bool is_concerned(const admin_placement *partition, const admin_goal *goal) {
    TM_EACH (id, goal->leaving.ids, goal->leaving.count) {
        if (admin_ids_find(partition->replicas, *id) >= 0) return true;
    }
    return goal->evens_out || (goal->topic != NULL && tm_str_is(partition->topic, goal->topic));
}

static tm_rc state_problem(const admin_layout *layout, const admin_goal *goal, tm_arena *arena,
                           admin_balance *out, tm_error *err) {
    admin_balance_broker *brokers = TM_ARENA_NEW(arena, admin_balance_broker, layout->node_count);
    for (size_t i = 0; i < layout->node_count; i++)
        brokers[i] = broker_for(&layout->nodes[i], goal);
    *out = (admin_balance){brokers, (int32_t)layout->node_count,
                           TM_ARENA_NEW(arena, admin_balance_partition, layout->partition_count),
                           .evens_out = goal->evens_out};
    TM_EACH (each, layout->partitions, layout->partition_count) {
        if (each->target.count < 1 || each->target.count > META_REPLICAS_MAX) {
            return tm_fail(err, TM_UNSUPPORTED, "%s has %d replicas",
                           admin_name_partitions(each, 1, arena), each->target.count);
        }
        if (each->leader < 0 && !goal->evens_out && is_concerned(each, goal)) {
            return tm_fail(err, TM_IO, "%s is offline, so there is nobody to copy it from",
                           admin_name_partitions(each, 1, arena));
        }
        out->topic_count +=
            each == layout->partitions || !tm_str_equal(each->topic, each[-1].topic);
        bool is_resized = goal->topic != NULL && is_concerned(each, goal);
        admin_balance_partition *planned = &out->partitions[out->partition_count++];
        planned->topic = out->topic_count - 1;
        planned->wanted_count = is_resized ? goal->factor : each->target.count;
        planned->is_pinned = each->leader < 0;
        TM_EACH (id, each->target.ids, each->target.count) {
            planned->before.brokers[planned->before.count++] =
                (int16_t)(admin_layout_node(layout, *id) - layout->nodes);
        }
    }
    return TM_OK;
}

static tm_rc fail_stranded(const admin_balance *problem, const admin_placement *partition,
                           int32_t wanted, tm_arena *arena, tm_error *err) {
    int32_t available = 0;
    TM_EACH (broker, problem->brokers, problem->broker_count) {
        bool keeps = broker->part == ADMIN_BROKER_CLOSED &&
                     admin_ids_find(partition->target, broker->id) >= 0;
        available += broker->part == ADMIN_BROKER_OPEN || keeps;
    }
    tm_fail(err, TM_IO, "%s needs %d replica%s, but only %d broker%s can hold one",
            admin_name_partitions(partition, 1, arena), wanted, admin_plural(wanted), available,
            admin_plural(available));
    return tm_hint(err,
                   "Start another broker, or give the topic fewer replicas with `tidemark topic "
                   "alter --replication-factor`.");
}

static bool are_equal(admin_ids a, admin_ids b) {
    return a.count == b.count && memcmp(a.ids, b.ids, (size_t)a.count * sizeof *a.ids) == 0;
}

tm_rc admin_moves_plan(const admin_layout *layout, admin_goal goal, tm_arena *arena,
                       admin_moves *out, tm_error *err) {
    admin_balance problem;
    TM_TRY(state_problem(layout, &goal, arena, &problem, err));
    const admin_balance_partition *stranded = admin_balance_plan(&problem);
    if (stranded != NULL) {
        return fail_stranded(&problem, &layout->partitions[stranded - problem.partitions],
                             stranded->wanted_count, arena, err);
    }
    *out = (admin_moves){TM_ARENA_NEW(arena, admin_move, layout->partition_count)};
    for (size_t i = 0; i < layout->partition_count; i++) {
        const admin_placement *each = &layout->partitions[i];
        const admin_replica_set *after = &problem.partitions[i].after;
        admin_ids to = {TM_ARENA_NEW(arena, int32_t, after->count)};
        TM_EACH (at, after->brokers, after->count) to.ids[to.count++] = problem.brokers[*at].id;
        bool needs_election = goal.evens_out && each->leader >= 0 && each->leader != to.ids[0] &&
                              problem.brokers[after->brokers[0]].part == ADMIN_BROKER_OPEN &&
                              admin_ids_find(each->isr, to.ids[0]) >= 0;
        if (!are_equal(to, each->target) || needs_election ||
            (each->is_moving && is_concerned(each, &goal)))
            out->items[out->count++] = (admin_move){each, origin_of(each, arena), to};
    }
    return TM_OK;
}
