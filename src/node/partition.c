#include "node/control.h"
#include "node/keeper.h"
#include "node/partition_state.h"

enum { DISK_RETRY_MS = 500 };

static void on_timer(void *context) {
    node_partition *p = context;
    partition_lock(p);
    p->due_ms = TM_NEVER;
    partition_settle(p, p->node->keeper_loop);
    partition_unlock(p);
}

static void rearm(void *context) {
    node_partition *p = context;
    partition_lock(p);
    tm_loop_schedule(p->node->keeper_loop, &p->timer, p->due_ms);
    partition_unlock(p);
}

node_partition *partition_new(node *n, log_dir *dir, log_name name, log_partition *log,
                              int64_t high_watermark) {
    node_partition *p = TM_NEW(node_partition);
    *p = (node_partition){
        .node = n,
        .key = {name.topic_id, name.partition},
        .topic = tm_strdup(name.topic),
        .dir = dir,
        .log = log,
        .config = n->config->topic_defaults,
        .leader_epoch = -1,
        .broker_epoch = META_NO_EPOCH,
        .high_watermark =
            tm_max(log_start_offset(log), tm_min(high_watermark, log_end(log).offset)),
        .fetch = {.partition = p},
        .feeds_due_ms = TM_NEVER,
        .flush_due_ms = TM_NEVER,
        .corrupt_offset = -1,
        .due_ms = TM_NEVER,
        .rearm = {.run = rearm, .context = p},
        .timer = {.run = on_timer, .context = p},
    };
    pthread_mutex_init(&p->mutex, NULL);
    return p;
}

void partition_free(node_partition *p) {
    tm_error ignored;
    if (p->flush != NULL) {
        tm_loop_cancel(p->flush_loop, &p->flush_job.completion);
        (void)!log_flush_finish(NULL, p->flush, &ignored);
    }
    if (p->round_loop != NULL) tm_loop_schedule(p->round_loop, &p->round_timer, TM_NEVER);
    tm_loop_cancel(p->node->keeper_loop, &p->rearm);
    tm_loop_schedule(p->node->keeper_loop, &p->timer, TM_NEVER);
    log_close(p->log);
    pthread_mutex_destroy(&p->mutex);
    free(p->leader);
    free(p->topic);
    free(p);
}

node_partition *node_partition_ref(node_partition *p) {
    atomic_fetch_add_explicit(&p->references, 1, memory_order_relaxed);
    return p;
}

void node_partition_unref(node_partition *p) {
    p->references--;
}

/* Only an earlier time moves the timer, so a busy partition seldom disturbs the keeper. */
void partition_wake_at(node_partition *p, int64_t due_ms) {
    if (due_ms >= p->due_ms) return;
    p->due_ms = due_ms;
    tm_loop_post(p->node->keeper_loop, &p->rearm);
}

void partition_disk_failed(node_partition *p, tm_loop *loop, const tm_error *err) {
    if (err->code == TM_SYNC_FAILED) {
        node_fail(p->node, err);
    } else {
        TM_LOG_ERROR("disk error", PARTITION_FIELDS(p), TM_STR("cause", err->message));
    }
    if (err->code == TM_NO_SPACE) keeper_check_space(p->node->keeper);
    p->retry_ms = tm_loop_now_ms(loop) + DISK_RETRY_MS;
}

void partition_send_proposal(node_partition *p) {
    control_propose(p->node, p->broker_epoch,
                    &(membership_proposal){p->key.topic, p->key.index, p->leader->proposal});
}

static void log_removals(const node_partition *p) {
    const replica_leader *leader = p->leader;
    for (int slot = 0; slot < leader->state.replica_count; slot++) {
        if (!meta_slots_have(leader->state.isr & ~leader->proposal.isr, slot)) continue;
        TM_LOG_INFO("removing a follower from the ISR", PARTITION_FIELDS(p),
                    TM_I64("broker", leader->state.replicas[slot].broker),
                    TM_STR("why", replica_health_text(leader->members[slot].health)));
    }
}

static void settle_leader(node_partition *p, tm_loop *loop, bool reportable) {
    meta_log_end stored = reportable ? log_end(p->log) : log_durable_end(p->log);
    if (stored.epoch == p->leader_epoch) replica_stored(p->leader, stored.offset);

    replica_time time = node_time(p->node, loop);
    replica_effects effects = replica_settle(p->leader, time);
    p->high_watermark = p->leader->high_watermark;
    log_note_high_watermark(p->log, p->high_watermark);
    partition_answer_writes(effects.answered);
    if (effects.high_watermark_moved) partition_announce(p, NODE_HIGH_WATERMARK_MOVED);
    if (effects.proposed) {
        log_removals(p);
        partition_send_proposal(p);
    }
    if (effects.round_answered) partition_flush_if_due(p, loop);
    partition_time_round(p, loop);
    if (effects.resumed) node_wake_lanes(p->node);
    if (time.now_ms >= p->feeds_due_ms) {
        p->feeds_due_ms = TM_NEVER;
        partition_announce(p, NODE_APPENDED);
    }
    partition_wake_at(p, tm_min(effects.due_ms, p->feeds_due_ms));
}

static bool awaits_turn(node_partition *p, tm_loop *loop) {
    if (!p->fetch_throttled || p->fetch_is_near) return false;
    int64_t now_ms = tm_loop_now_ms(loop);
    int64_t due_ms = throttle_book(&p->node->follower_throttle, &p->fetch_ticket, 0, now_ms);
    if (due_ms > now_ms) partition_wake_at(p, due_ms);
    return due_ms > now_ms;
}

static void answer_poll(node_partition *p) {
    membership_answer answer = {p->key.topic, p->key.index, p->leader_epoch, log_end(p->log),
                                log_is_damaged(p->log)};
    control_answer_poll(p->node, p->broker_epoch, &answer);
    p->report_due = false;
}

void partition_settle(node_partition *p, tm_loop *loop) {
    node_raise_flag(&p->node->checkpoint_wanted);
    if (p->role == PARTITION_IDLE || p->node->failed) return;
    if (p->retry_ms != 0 && tm_loop_now_ms(loop) >= p->retry_ms) p->retry_ms = 0;
    if (p->retry_ms != 0) partition_wake_at(p, p->retry_ms);

    bool reportable = partition_flush_if_due(p, loop);
    if (p->role == PARTITION_LEADER) {
        settle_leader(p, loop, reportable);
    } else if (p->report_due && reportable && p->role == PARTITION_POLLED) {
        answer_poll(p);
    } else if (p->report_due && reportable && p->retry_ms == 0 && !awaits_turn(p, loop)) {
        node_watch_fire(&p->fetch);
    }
}
