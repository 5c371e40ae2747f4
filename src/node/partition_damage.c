/* A bad batch found in a running leader's log. Cutting the log there would break what a trusted
 * replica has promised, so the broker first registers anew as if it had crashed. A healthy replica
 * then wins the election, and this one copies the batch back. */
#include "node/control.h"
#include "node/partition_state.h"

static bool has_healthy_follower(const replica_leader *leader) {
    return (leader->healthy & ~meta_slot_bit(leader->self)) != 0;
}

void partition_check_batch(node_partition *p, tm_loop *loop, int64_t offset) {
    tm_error err;
    if (p->corrupt_offset >= 0 || offset >= log_end(p->log).offset) return;
    tm_rc rc = log_verify(p->log, offset, &err);
    if (rc == TM_OK) return;
    if (rc != TM_CORRUPT) {
        partition_disk_failed(p, loop, &err);
    } else if (has_healthy_follower(p->leader)) {
        TM_LOG_ERROR("corrupt batch; it will be copied again from a healthy replica",
                     PARTITION_FIELDS(p), TM_I64("offset", offset), TM_STR("cause", err.message));
        p->corrupt_offset = offset;
        p->corrupt_epoch = p->broker_epoch;
        CONTROL_TELL(p->node, register_unclean, true);
    } else {
        TM_LOG_ERROR("corrupt batch, and no other replica is in sync; the log is kept as it is",
                     PARTITION_FIELDS(p), TM_I64("offset", offset), TM_STR("cause", err.message));
    }
}

void node_partition_suspect(node_partition *p, tm_loop *loop, int64_t offset) {
    partition_lock(p);
    if (p->role == PARTITION_LEADER) partition_check_batch(p, loop, offset);
    partition_unlock(p);
}

bool partition_cut_damage(node_partition *p, tm_loop *loop, int64_t broker_epoch) {
    tm_error err;
    if (p->corrupt_offset < 0 || broker_epoch == p->corrupt_epoch) return true;
    bool still_there = p->corrupt_offset < log_end(p->log).offset || log_is_damaged(p->log);
    tm_rc rc = still_there ? log_quarantine(p->log, p->corrupt_offset, tm_loop_wall_ms(loop), &err)
                           : TM_OK;
    p->high_watermark = tm_min(p->high_watermark, log_end(p->log).offset);
    if (rc != TM_OK) {
        partition_disk_failed(p, loop, &err);
        return false;
    }
    p->corrupt_offset = -1;
    return true;
}
