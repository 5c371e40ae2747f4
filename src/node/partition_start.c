/* A leader moves the log start, and learns how far its followers have come along. */
#include "node/partition_state.h"

void partition_raise_start(node_partition *p, int64_t offset) {
    TM_ASSERT(p->role == PARTITION_LEADER);
    if (offset <= log_start_offset(p->log)) return;
    TM_ASSERT(offset <= p->high_watermark);
    log_raise_start_offset(p->log, offset);
    node_raise_flag(&p->node->checkpoint_wanted);
    node_raise_flag(&p->node->deletion_wanted);
    /* It travels with the HW, and a reader that waits below it must be told. */
    partition_announce(p, NODE_HIGH_WATERMARK_MOVED);
}

static int64_t low_watermark(const node_partition *p) {
    const replica_leader *leader = p->leader;
    int64_t lowest = log_start_offset(p->log);
    for (int slot = 0; slot < leader->state.replica_count; slot++) {
        if (slot != leader->self && meta_slots_have(leader->healthy, slot))
            lowest = tm_min(lowest, leader->members[slot].log_start);
    }
    return lowest;
}

static wire_error delete_records(node_partition *p, int64_t *offset) {
    if (p->role != PARTITION_LEADER || p->node->sealed || p->node->failed)
        return WIRE_NOT_LEADER_OR_FOLLOWER;
    if ((p->config.cleanup_policy & (CONFIG_COMPACT | CONFIG_DELETE)) == CONFIG_COMPACT)
        return WIRE_POLICY_VIOLATION;
    bool beyond = *offset == NODE_HIGH_WATERMARK || *offset > p->high_watermark;
    if (beyond && !replica_high_watermark_current(p->leader) && !replica_below_minimum(p->leader))
        return WIRE_OFFSET_NOT_AVAILABLE;
    if (*offset == NODE_HIGH_WATERMARK) *offset = p->high_watermark;
    if (*offset < 0 || *offset > p->high_watermark) return WIRE_OFFSET_OUT_OF_RANGE;
    partition_raise_start(p, *offset);
    return WIRE_NONE;
}

wire_error node_partition_delete_records(node_partition *p, int64_t *offset,
                                         int64_t *lowest_start) {
    partition_lock(p);
    wire_error error = delete_records(p, offset);
    if (error == WIRE_NONE) *lowest_start = low_watermark(p);
    partition_unlock(p);
    return error;
}
