#include "node/partition_role.h"

#include "node/fetcher.h"

log_config partition_log_config(const node *n, const config_topic *config) {
    log_config settings = log_config_default();
    settings.producers_max = n->config->limits.partition_producers;
    settings.segment_bytes = config->segment_bytes;
    settings.segment_ms = config->segment_ms;
    settings.index_interval_bytes = config->index_interval_bytes;
    settings.index_bytes_max = config->segment_index_bytes;
    return settings;
}

static void leave_role(node_partition *p) {
    if (p->role == PARTITION_LEADER) {
        partition_answer_writes(replica_resign(p->leader));
        if (p->leader->phase != REPLICA_SERVING) node_wake_lanes(p->node);
        free(p->leader);
        p->leader = NULL;
    } else if (p->role == PARTITION_FOLLOWER) {
        node_watch_unfire(&p->fetch);
        fetcher_count(p->fetch.watcher, -1);
        p->fetch.watcher = NULL;
    }
    p->role = PARTITION_IDLE;
    p->report_due = p->received_corrupt = false;
    partition_announce(p, NODE_ROLE_CHANGED);
}

static bool begin_leading(node_partition *p, const partition_assignment *assignment) {
    node *n = p->node;
    tm_error err;
    if (log_add_marker(p->log, p->leader_epoch, &err) != TM_OK) {
        partition_disk_failed(p, n->keeper_loop, &err);
        return false;
    }
    p->leader = TM_NEW(replica_leader);
    replica_lead(p->leader, n->config->node_id, assignment->state, assignment->brokers,
                 log_end(p->log).offset, p->high_watermark, tm_loop_now_ms(n->keeper_loop));
    p->role = PARTITION_LEADER;
    return true;
}

static bool take_role(node_partition *p, const partition_assignment *assignment) {
    leave_role(p);
    p->leader_epoch = assignment->state->leader_epoch;
    p->broker_epoch = assignment->broker_epoch;
    if (!partition_cut_damage(p, p->node->keeper_loop, p->broker_epoch)) return false;
    if (assignment->state->leader == p->node->config->node_id) return begin_leading(p, assignment);

    p->role = assignment->fetcher != NULL ? PARTITION_FOLLOWER : PARTITION_POLLED;
    p->report_due = true;
    p->fetch.watcher = assignment->fetcher;
    if (p->role == PARTITION_FOLLOWER) fetcher_count(assignment->fetcher, +1);
    return true;
}

static void update_leader(node_partition *p, const partition_assignment *assignment) {
    const config_topic *config = &assignment->config;
    const meta_partition *state = assignment->state;
    replica_leader *leader = p->leader;
    int32_t factor = meta_partition_factor(state);
    bool was_below_minimum = replica_below_minimum(leader);
    leader->options = (replica_options){
        .min_insync = assignment->internal ? (int32_t)tm_min(config->min_insync_replicas, factor)
                                           : config->min_insync_replicas,
        .required_acks =
            assignment->internal ? 0 : (int32_t)tm_min(config->quorum_required_acks, factor),
        .available_first = config->unclean_leader_election_enable,
        .lag_ms_max = assignment->lag_ms_max,
        .throttled = assignment->leader_throttled,
        .self_throttled = assignment->followers_throttled,
        .silence_ms_max = node_silence_ms_max(p->node),
    };
    replica_update(leader, state, assignment->brokers, tm_loop_now_ms(p->node->keeper_loop));
    if (assignment->must_hand_over) {
        replica_hand_over(leader, REPLICA_ANY_SUCCESSOR);
    } else if (leader->successor == REPLICA_ANY_SUCCESSOR) {
        replica_hand_over(leader, META_NO_BROKER);
    }
    /* Readers that waited for a new leader's HW need wait no longer. */
    if (replica_below_minimum(leader) && !was_below_minimum)
        partition_announce(p, NODE_HIGH_WATERMARK_MOVED);
}

/* A replica that has been admitted or elected since it was cut is whole again. */
static bool clear_damage(node_partition *p, const partition_assignment *assignment) {
    const meta_partition *state = assignment->state;
    int slot = meta_partition_slot(state, p->node->config->node_id);
    tm_error err;
    if (!log_is_damaged(p->log) || !meta_slots_have(state->isr, slot)) return true;
    if (state->replicas[slot].stamp < assignment->broker_epoch) return true;
    if (log_clear_damage(p->log, &err) == TM_OK) return true;
    partition_disk_failed(p, p->node->keeper_loop, &err);
    return false;
}

static void update_throttles(node_partition *p, const partition_assignment *assignment) {
    const meta_partition *state = assignment->state;
    int slot = meta_partition_slot(state, p->node->config->node_id);
    p->fetch_throttled = meta_slots_have(assignment->followers_throttled, slot) &&
                         !meta_slots_have(state->isr, slot);
    p->fetch_bytes_max = assignment->fetch_bytes_max;
    if (!p->fetch_throttled) p->fetch_ticket = (throttle_ticket){0};
    if (p->feeds_due_ms != TM_NEVER) p->feeds_due_ms = 0; /* Their turn may have come sooner. */
}

bool partition_assume(node_partition *p, const partition_assignment *assignment) {
    log_config settings = partition_log_config(p->node, &assignment->config);
    partition_lock(p);
    p->config = assignment->config;
    log_configure(p->log, &settings);
    bool leads = assignment->state->leader == p->node->config->node_id;
    bool same_role = p->role != PARTITION_IDLE && leads == (p->role == PARTITION_LEADER) &&
                     assignment->fetcher == p->fetch.watcher &&
                     p->leader_epoch == assignment->state->leader_epoch &&
                     p->broker_epoch == assignment->broker_epoch;
    bool done = (same_role || take_role(p, assignment)) && clear_damage(p, assignment);
    if (p->role == PARTITION_LEADER) update_leader(p, assignment);
    update_throttles(p, assignment);
    node_raise_flag(&p->node->deletion_wanted); /* The cleaner passes over idle partitions. */
    partition_settle(p, p->node->keeper_loop);
    partition_unlock(p);
    return done;
}

void partition_make_idle(node_partition *p) {
    partition_lock(p);
    leave_role(p);
    partition_unlock(p);
}

static void report_again(node_partition *p) {
    p->report_due = true;
    partition_settle(p, p->node->keeper_loop);
}

void partition_repeat_to_controller(node_partition *p) {
    partition_lock(p);
    if (p->role == PARTITION_LEADER && p->leader->pending) partition_send_proposal(p);
    if (p->role == PARTITION_POLLED) report_again(p);
    partition_unlock(p);
}

void partition_repeat_to_leader(node_partition *p, const node_watcher *fetcher) {
    partition_lock(p);
    if (p->fetch.watcher == fetcher) report_again(p);
    partition_unlock(p);
}

void partition_hand_over(node_partition *p, int32_t leader_epoch, int32_t successor) {
    partition_lock(p);
    if (p->role == PARTITION_LEADER && p->leader_epoch == leader_epoch && successor >= 0) {
        replica_hand_over(p->leader, successor);
        partition_settle(p, p->node->keeper_loop);
    }
    partition_unlock(p);
}
