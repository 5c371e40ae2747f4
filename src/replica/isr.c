/* Who leaves and joins the ISR, and when that may be proposed (R12, R14 to R18). */
#include "replica/rules.h"

enum { QUORUM_IDLE_MS = 5 * 60 * 1000, JOIN_PAUSE_MS = 50, JOIN_PAUSE_INTERVAL_MS = 1000 };

const char *replica_health_text(replica_health health) {
    switch (health) {
    case REPLICA_HEALTHY: return "in sync";
    case REPLICA_FENCED: return "its broker is fenced";
    case REPLICA_STOPPING: return "its broker is stopping";
    case REPLICA_STORAGE_FULL: return "its disk is full";
    case REPLICA_UNREACHABLE: return "it has stopped fetching";
    case REPLICA_LAGGING: return "it has not caught up within replica.lag.time.max.ms";
    case REPLICA_SUSPECT: return "it restarted uncleanly and may have lost records";
    case REPLICA_REASSIGNED: return "the partition was reassigned";
    }
    TM_UNREACHABLE();
}

static replica_health broker_health(const replica_broker *broker) {
    if (broker->fenced) return REPLICA_FENCED;
    if (broker->stopping) return REPLICA_STOPPING;
    return broker->storage_full ? REPLICA_STORAGE_FULL : REPLICA_HEALTHY;
}

static replica_health judge(const replica_leader *leader, int slot, replica_time time,
                            replica_effects *effects) {
    const replica_member *member = &leader->members[slot];
    replica_health health = broker_health(&member->broker);
    if (health != REPLICA_HEALTHY) return health;

    /* A pause of ours restarts the clocks of those in the ISR, but lets nobody in. */
    bool in_isr = meta_slots_have(leader->state.isr, slot);
    int64_t start_ms = tm_max(leader->elected_ms, in_isr ? time.awake_since_ms : 0);
    if (member->broker.link_lost_ms != TM_NEVER) {
        int64_t due_ms =
            tm_max(member->broker.link_lost_ms, start_ms) + leader->options.silence_ms_max;
        if (!in_isr || time.now_ms >= due_ms) return REPLICA_UNREACHABLE;
        replica_wake_at(effects, due_ms);
    }
    if (member->position < leader->log_end) {
        int64_t due_ms = tm_max(member->caught_up_ms, start_ms) + leader->options.lag_ms_max;
        if (time.now_ms >= due_ms) return REPLICA_LAGGING;
        if (in_isr) replica_wake_at(effects, due_ms);
    }
    bool suspect = in_isr && leader->state.replicas[slot].stamp < member->broker.loss_epoch;
    return suspect ? REPLICA_SUSPECT : REPLICA_HEALTHY;
}

/* The old replicas serve on until those that stay can do without them, and until one of those
 * leads (R32). Then they leave like any other follower, which keeps R17. */
static void retire_replaced(replica_leader *leader) {
    meta_slots removing = leader->state.move.removing, staying = leader->healthy & ~removing;
    bool can_do_without = (meta_move_required(&leader->state) & ~staying) == 0 &&
                          meta_slots_count(staying) >= tm_max(1, replica_minimum(leader));
    leader->retiring = can_do_without ? removing : 0;
    if (leader->retiring == 0 || meta_slots_have(removing, leader->self)) return;
    leader->healthy = staying;
    for (int slot = 0; slot < leader->state.replica_count; slot++) {
        if (meta_slots_have(removing, slot)) leader->members[slot].health = REPLICA_REASSIGNED;
    }
}

void replica_judge_members(replica_leader *leader, replica_time time, replica_effects *effects) {
    leader->healthy = 0;
    for (int slot = 0; slot < leader->state.replica_count; slot++) {
        replica_member *member = &leader->members[slot];
        member->health =
            slot == leader->self ? REPLICA_HEALTHY : judge(leader, slot, time, effects);
        if (member->health == REPLICA_HEALTHY)
            leader->healthy |= meta_slot_bit(slot) & leader->state.isr;
    }
    leader->retiring = 0;
    if (leader->state.move.removing != 0) retire_replaced(leader);
}

static bool admissible(const replica_leader *leader, int slot) {
    const replica_member *member = &leader->members[slot];
    return (member->health == REPLICA_HEALTHY || member->health == REPLICA_SUSPECT) &&
           member->fetch_epoch == member->broker.epoch && member->position >= leader->promised_end;
}

void replica_pause_for_joiner(replica_leader *leader, int slot, int64_t now_ms) {
    const replica_member *member = &leader->members[slot];
    if (meta_slots_have(leader->state.isr, slot) || member->position >= leader->promised_end)
        return;
    if (leader->pending || now_ms < leader->next_pause_ms) return;
    if (broker_health(&member->broker) != REPLICA_HEALTHY) return;
    leader->pause_end_ms = now_ms + JOIN_PAUSE_MS;
    leader->next_pause_ms = now_ms + JOIN_PAUSE_INTERVAL_MS;
}

replica_intent replica_intend(replica_leader *leader, int64_t now_ms, replica_effects *effects) {
    const meta_partition *state = &leader->state;
    replica_intent intent = {0};
    for (int slot = 0; slot < state->replica_count; slot++) {
        if (!meta_slots_have(leader->healthy, slot) && admissible(leader, slot))
            intent.admitted |= meta_slot_bit(slot);
    }
    intent.isr = leader->healthy | intent.admitted;
    if (meta_slots_count(intent.isr) < replica_minimum(leader))
        intent.elr = (state->isr | state->elr) & ~intent.isr;

    if (leader->quorum_wanted != META_QUORUM_NONE && (state->elr | intent.elr) == 0) {
        int64_t idle_ms = leader->quorum_used_ms + QUORUM_IDLE_MS;
        if (now_ms >= idle_ms) {
            leader->quorum_wanted = META_QUORUM_NONE;
        } else {
            replica_wake_at(effects, idle_ms);
        }
    }
    intent.quorum = leader->quorum_wanted;
    return intent;
}

meta_proposal *replica_begin_proposal(replica_leader *leader, replica_effects *effects) {
    const meta_partition *state = &leader->state;
    TM_ASSERT(!leader->pending);
    leader->proposal = (meta_proposal){
        .leader_epoch = state->leader_epoch,
        .partition_epoch = state->partition_epoch,
        .isr = state->isr,
        .elr = state->elr,
        .quorum = state->quorum,
        .successor = META_NO_BROKER,
        .successor_epoch = -1,
    };
    for (int slot = 0; slot < state->replica_count; slot++)
        leader->proposal.stamps[slot] = state->replicas[slot].stamp;
    leader->pending = effects->proposed = true;
    return &leader->proposal;
}

/* An election trusts that a quorum of the witnesses holds every promise, so fewer witnesses or a
 * larger quorum must first be made true (R17). */
static bool keeps_promises(const replica_leader *leader, const replica_intent *intent) {
    const meta_partition *state = &leader->state;
    meta_slots witnesses = intent->isr | intent->elr;
    bool drops = ((state->isr | state->elr) & ~witnesses) != 0;
    int32_t needed = meta_quorum_size(intent->quorum, witnesses);
    bool raises = needed > meta_quorum_size(state->quorum, witnesses);
    if (!drops && !raises) return true;
    return meta_slots_count(witnesses & replica_holders(leader, leader->promised_end)) >= needed;
}

void replica_propose_intent(replica_leader *leader, const replica_intent *intent,
                            replica_effects *effects) {
    const meta_partition *state = &leader->state;
    bool changes = intent->isr != state->isr || intent->elr != state->elr ||
                   intent->admitted != 0 || intent->quorum != state->quorum;
    if (leader->pending || !changes || !keeps_promises(leader, intent)) return;

    meta_proposal *proposal = replica_begin_proposal(leader, effects);
    proposal->isr = intent->isr;
    proposal->elr = intent->elr;
    proposal->quorum = intent->quorum;
    for (int slot = 0; slot < state->replica_count; slot++) {
        if (meta_slots_have(intent->admitted, slot))
            proposal->stamps[slot] = leader->members[slot].fetch_epoch;
    }
    if (intent->admitted != 0) leader->pause_end_ms = 0;
}

replica_diagnosis replica_diagnose(const replica_leader *leader, int slot, int64_t now_ms) {
    const replica_member *member = &leader->members[slot];
    if (meta_slots_have(leader->healthy | leader->retiring, slot))
        return (replica_diagnosis){REPLICA_NO_CAUSE, -1, -1};
    if (member->broker.fenced || member->broker.stopping)
        return (replica_diagnosis){REPLICA_DOWN, -1, -1};
    if (member->broker.storage_full || member->broker.link_lost_ms != TM_NEVER)
        return (replica_diagnosis){REPLICA_STALLED, 0, -1};
    replica_diagnosis seen = replica_progress_diagnose(&member->progress, leader->log_end, now_ms);
    /* A throttle may keep it waiting for its turn longer than it takes to look stalled. */
    bool is_throttled =
        leader->options.throttled || meta_slots_have(leader->options.self_throttled, slot);
    bool is_held_back = is_throttled && seen.cause == REPLICA_STALLED;
    return is_held_back ? (replica_diagnosis){REPLICA_CATCHING_UP, -1, -1} : seen;
}
