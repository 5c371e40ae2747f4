/* Syncs a log when log.flush.before.ack, flush.messages or flush.ms asks. One sync runs at a time,
 * and the next serves everything that arrived meanwhile. */
#include "node/partition_state.h"

static void run_flush(void *context) {
    node_partition *p = context;
    log_flush_run(p->flush);
}

static void finish_flush(void *context) {
    node_partition *p = context;
    tm_error err;
    partition_lock(p);
    tm_loop *loop = p->flush_loop;
    tm_rc rc = log_flush_finish(p->log, p->flush, &err);
    p->flush = NULL;
    if (rc != TM_OK) partition_disk_failed(p, loop, &err);
    partition_settle(p, loop);
    partition_unlock(p);
    node_partition_unref(p);
}

bool partition_syncs_each_write(const node_partition *p) {
    return p->node->config->log_flush_before_ack || p->config.flush_ms == 0;
}

static void end_round_wait(void *context) {
    node_partition *p = context;
    partition_lock(p);
    tm_loop *loop = p->round_loop;
    p->round_loop = NULL;
    if (p->role == PARTITION_LEADER &&
        replica_round_expire(&p->leader->round, tm_loop_now_ms(loop)))
        partition_announce(p, NODE_APPENDED); /* A slow sync must not starve the followers. */
    partition_settle(p, loop);
    partition_unlock(p);
    node_partition_unref(p);
}

/* On the writer's own loop, since the keeper may be waiting for the disk. */
void partition_time_round(node_partition *p, tm_loop *loop) {
    const replica_round *round = &p->leader->round;
    if (p->round_loop != NULL || !partition_syncs_each_write(p) || !round->withholds) return;
    p->round_loop = loop;
    p->round_timer = (tm_timer){.run = end_round_wait, .context = node_partition_ref(p)};
    tm_loop_schedule(loop, &p->round_timer, round->due_ms);
}

static bool begin_round(node_partition *p) {
    replica_round *round = &p->leader->round;
    if (!replica_round_may_begin(round)) return false;
    replica_round_begin(round, log_end(p->log).offset);
    partition_announce(p, NODE_APPENDED); /* The followers may have it now. */
    return true;
}

static void start_flush(node_partition *p, tm_loop *loop) {
    if (p->flush != NULL || p->retry_ms != 0) return;
    if (p->role == PARTITION_LEADER && partition_syncs_each_write(p) && !begin_round(p)) return;
    p->flush = log_flush_begin(p->log, LOG_FLUSH_DATA);
    p->flush_due_ms = TM_NEVER;
    if (p->flush == NULL) return;
    p->flush_loop = loop;
    p->flush_job = (tm_job){
        .work = run_flush, .done = finish_flush, .context = node_partition_ref(p), .urgent = true};
    tm_loop_offload(loop, &p->flush_job);
}

bool partition_flush_if_due(node_partition *p, tm_loop *loop) {
    const config_topic *config = &p->config;
    bool always = partition_syncs_each_write(p);
    if (!always && config->flush_messages == INT64_MAX && config->flush_ms == INT64_MAX)
        return true;
    if (!log_needs_flush(p->log, LOG_FLUSH_DATA)) return true;

    if (always ||
        log_end(p->log).offset - log_durable_end(p->log).offset >= config->flush_messages) {
        start_flush(p, loop);
        return false;
    }
    int64_t now_ms = tm_loop_now_ms(loop);
    if (p->flush_due_ms == TM_NEVER && config->flush_ms < TM_NEVER - now_ms)
        p->flush_due_ms = now_ms + config->flush_ms;
    if (now_ms >= p->flush_due_ms) {
        start_flush(p, loop);
    } else {
        partition_wake_at(p, p->flush_due_ms);
    }
    return true;
}
