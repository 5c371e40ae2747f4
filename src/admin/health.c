#include "admin/health.h"

#include "admin/text.h"

static bool is_running(const admin_layout *layout, int32_t id) {
    return admin_node_runs(admin_layout_node(layout, id));
}

static int32_t count_in_sync(const admin_layout *layout, const admin_placement *partition) {
    int32_t count = 0;
    TM_EACH (id, partition->isr.ids, partition->isr.count) count += is_running(layout, *id);
    return count;
}

admin_condition admin_condition_of(const admin_layout *layout, const admin_placement *partition) {
    if (!is_running(layout, partition->leader)) return ADMIN_OFFLINE;
    if (count_in_sync(layout, partition) < partition->needed) return ADMIN_UNDER_MIN_ISR;
    TM_EACH (id, partition->replicas.ids, partition->replicas.count) {
        bool is_in_sync = admin_ids_find(partition->isr, *id) >= 0 && is_running(layout, *id);
        if (!is_in_sync && admin_ids_find(partition->adding, *id) < 0)
            return ADMIN_UNDER_REPLICATED;
    }
    return ADMIN_IN_SYNC;
}

const char *admin_name_partitions(const admin_placement *first, size_t count, tm_arena *arena) {
    const char *name =
        tm_arena_format(arena, "%s-%d", admin_printable(arena, first->topic), first->index).data;
    if (count == 1) return name;
    return tm_arena_format(arena, "%s and %zu more partition%s", name, count - 1,
                           admin_plural((int64_t)count - 1))
        .data;
}

static const char *risk_to_quorum(const admin_layout *layout, const admin_node *node,
                                  tm_arena *arena) {
    int voters = 0;
    int left = 0;
    TM_EACH (each, layout->nodes, layout->node_count) {
        voters += each->is_voter;
        left += each->is_voting && each != node;
    }
    if (!node->is_voter || left > voters / 2) return NULL;
    return tm_arena_format(arena, "the metadata quorum would have %d of its %d voter%s", left,
                           voters, admin_plural(voters))
        .data;
}

static const char *risk_to_partitions(const admin_layout *layout, const admin_node *node,
                                      tm_arena *arena) {
    enum { OFFLINE, REFUSING, UNKNOWN, RISKS };
    static const char *const outcomes[] = {"would go offline", "would refuse acks=all",
                                           "could not be checked"};
    const admin_placement *first[RISKS] = {0};
    size_t count[RISKS] = {0};
    TM_EACH (partition, layout->partitions, layout->partition_count) {
        if (admin_ids_find(partition->isr, node->id) < 0) continue;
        int32_t left = count_in_sync(layout, partition) - admin_node_runs(node);
        if (left > 0 && partition->needed >= 0 && left >= partition->needed) continue;
        int risk = partition->needed < 0 ? UNKNOWN : REFUSING;
        if (left == 0) risk = OFFLINE;
        if (count[risk]++ == 0) first[risk] = partition;
    }
    for (int risk = 0; risk < RISKS; risk++) {
        if (first[risk] == NULL) continue;
        const char *names = admin_name_partitions(first[risk], count[risk], arena);
        return tm_arena_format(arena, "%s %s", names, outcomes[risk]).data;
    }
    return NULL;
}

const char *admin_risk_of_stopping(const admin_layout *layout, const admin_node *node,
                                   tm_arena *arena) {
    if (layout->controller < 0) return "there is no controller to replace it";
    /* A broker that is fenced may still be voting. */
    const char *risk = risk_to_quorum(layout, node, arena);
    if (risk != NULL || node->state == ADMIN_NODE_DOWN) return risk;
    return risk_to_partitions(layout, node, arena);
}
