/* The promises: moving the HW, and admitting and answering writes (R6 to R13). */
#include <utlist.h>

#include "replica/rules.h"

enum { ALL = 0 }; /* The queue of acks=all. */

static replica_waiter **queue_of(replica_leader *leader, const replica_waiter *waiter) {
    return &leader->waiting[waiter->acks == REPLICA_ACKS_ALL ? ALL : waiter->acks];
}

static bool enough_in_sync(const replica_leader *leader, int32_t acks) {
    if (acks == REPLICA_ACKS_HIGH_WATERMARK) {
        return leader->options.available_first ||
               meta_slots_count(leader->healthy) >= replica_minimum(leader);
    }
    return acks == 1 ||
           meta_slots_count(leader->healthy) >= tm_max(leader->options.min_insync, acks);
}

wire_error replica_admit(replica_leader *leader, int32_t *acks, replica_time time) {
    const replica_options *options = &leader->options;
    int32_t replicas = leader->state.replica_count;
    if (*acks < REPLICA_ACKS_ALL || *acks > replicas) return WIRE_INVALID_REQUIRED_ACKS;
    if (*acks == 0 || *acks == 1) return WIRE_NONE;
    if (*acks == REPLICA_ACKS_ALL && options->required_acks > 0)
        *acks = (int32_t)tm_max(options->required_acks, options->min_insync);

    replica_effects unused = {0};
    replica_judge_members(leader, time, &unused);
    if (!enough_in_sync(leader, *acks)) return WIRE_NOT_ENOUGH_REPLICAS;
    bool lowest = leader->quorum_wanted == META_QUORUM_NONE || *acks <= leader->quorum_wanted;
    if (*acks != REPLICA_ACKS_ALL && *acks < replicas && lowest) {
        leader->quorum_wanted = *acks;
        leader->quorum_used_ms = time.now_ms;
    }
    return WIRE_NONE;
}

wire_error replica_admit_to_high_watermark(replica_leader *leader, replica_time time) {
    replica_effects unused = {0};
    replica_judge_members(leader, time, &unused);
    return enough_in_sync(leader, REPLICA_ACKS_HIGH_WATERMARK) ? WIRE_NONE
                                                               : WIRE_NOT_ENOUGH_REPLICAS;
}

void replica_wait(replica_leader *leader, replica_waiter *waiter) {
    TM_ASSERT(waiter->acks != 0 && waiter->end <= leader->log_end);
    replica_waiter **queue = queue_of(leader, waiter);
    /* Only the retry of a stored batch belongs anywhere but last. */
    replica_waiter *after = *queue != NULL ? (*queue)->prev : NULL;
    while (after != NULL && after->end > waiter->end) after = after != *queue ? after->prev : NULL;
    DL_APPEND_ELEM(*queue, after, waiter);
}

void replica_stop_waiting(replica_leader *leader, replica_waiter *waiter) {
    replica_waiter **queue = queue_of(leader, waiter);
    DL_DELETE(*queue, waiter);
}

/* Answers the queue's waiters up to `end`, and returns the last one's end, or 0. */
static int64_t answer(replica_waiter **queue, int64_t end, wire_error result,
                      replica_waiter **answered) {
    int64_t last = 0;
    while (*queue != NULL && (*queue)->end <= end) {
        replica_waiter *waiter = *queue;
        DL_DELETE(*queue, waiter);
        waiter->result = result;
        last = waiter->end;
        DL_APPEND(*answered, waiter);
    }
    return last;
}

replica_waiter *replica_resign(replica_leader *leader) {
    replica_waiter *answered = NULL;
    for (size_t acks = 0; acks < TM_COUNT(leader->waiting); acks++) {
        answer(&leader->waiting[acks], INT64_MAX, WIRE_NOT_LEADER_OR_FOLLOWER, &answered);
    }
    return answered;
}

/* The greatest end that `count` of these replicas hold, the leader among them. */
static int64_t held_by(const replica_leader *leader, meta_slots slots, int32_t count) {
    int64_t own = leader->members[leader->self].position;
    int64_t best = REPLICA_NO_POSITION;
    for (int slot = 0; slot < leader->state.replica_count; slot++) {
        int64_t end = leader->members[slot].position;
        if (end > best && end <= own &&
            meta_slots_count(slots & replica_holders(leader, end)) >= count)
            best = end;
    }
    return best;
}

static int64_t held_by_all(const replica_leader *leader, meta_slots slots) {
    int64_t end = leader->log_end;
    for (int slot = 0; slot < leader->state.replica_count; slot++) {
        if (meta_slots_have(slots, slot)) end = tm_min(end, leader->members[slot].position);
    }
    return end;
}

bool replica_below_minimum(const replica_leader *leader) {
    const meta_partition *state = &leader->state;
    return !leader->options.available_first &&
           (state->elr != 0 || meta_slots_count(state->isr) < replica_minimum(leader));
}

static void advance_high_watermark(replica_leader *leader, replica_effects *effects) {
    if (replica_below_minimum(leader)) return;
    /* The controller may already have committed a pending proposal, so its members count too. */
    meta_slots maximal_isr = leader->state.isr | (leader->pending ? leader->proposal.isr : 0);
    int64_t end = held_by_all(leader, maximal_isr);
    if (!leader->established && end >= leader->epoch_start)
        leader->established = effects->high_watermark_moved = true;
    if (end <= leader->high_watermark) return;
    leader->high_watermark = end;
    leader->promised_end = tm_max(leader->promised_end, end);
    effects->high_watermark_moved = true;
}

/* How far acks=n may be answered ahead of the HW: only by replicas that the next election would
 * ask, and enough of them, whichever of the three states is in force by then (R11). */
static int64_t voted_end(const replica_leader *leader, const replica_intent *intent, int32_t acks) {
    const meta_partition *state = &leader->state;
    const meta_proposal *proposal = &leader->proposal;
    meta_slots voters = leader->healthy;
    int64_t quorum = tm_max(meta_quorum_size(state->quorum, state->isr | state->elr),
                            meta_quorum_size(intent->quorum, intent->isr | intent->elr));
    if (leader->pending) {
        voters &= proposal->isr;
        quorum = tm_max(quorum, meta_quorum_size(proposal->quorum, proposal->isr | proposal->elr));
    }
    return acks >= quorum ? held_by(leader, voters, acks) : REPLICA_NO_POSITION;
}

static int64_t safe_end(const replica_leader *leader, const replica_intent *intent, int32_t acks,
                        bool paused) {
    meta_slots isr = leader->state.isr;
    if (acks == 1) return leader->members[leader->self].position;
    if (acks == REPLICA_ACKS_HIGH_WATERMARK) return leader->high_watermark;
    if (meta_slots_count(isr) < leader->options.min_insync) return REPLICA_NO_POSITION;
    if (acks == ALL) return tm_min(leader->high_watermark, held_by_all(leader, isr));
    int64_t end = tm_min(leader->high_watermark, held_by(leader, isr, acks));
    return paused || !enough_in_sync(leader, acks) ? end
                                                   : tm_max(end, voted_end(leader, intent, acks));
}

static void note_round_answered(replica_leader *leader, replica_effects *effects) {
    if (!leader->round.unanswered) return;
    for (size_t acks = 0; acks < TM_COUNT(leader->waiting); acks++) {
        const replica_waiter *first = leader->waiting[acks];
        if (first != NULL && first->end <= leader->round.end) return;
    }
    replica_round_answered(&leader->round);
    effects->round_answered = true;
}

void replica_advance_promises(replica_leader *leader, const replica_intent *intent, int64_t now_ms,
                              replica_effects *effects) {
    bool paused = now_ms < leader->pause_end_ms;
    if (paused) {
        replica_wake_at(effects, leader->pause_end_ms);
    } else {
        advance_high_watermark(leader, effects);
    }
    for (int32_t acks = 0; acks < (int32_t)TM_COUNT(leader->waiting); acks++) {
        replica_waiter **queue = &leader->waiting[acks];
        if (*queue == NULL) continue;
        int64_t end =
            answer(queue, safe_end(leader, intent, acks, paused), WIRE_NONE, &effects->answered);
        if (acks != 1) leader->promised_end = tm_max(leader->promised_end, end);
        if (!enough_in_sync(leader, acks))
            answer(queue, INT64_MAX, WIRE_NOT_ENOUGH_REPLICAS_AFTER_APPEND, &effects->answered);
    }
    note_round_answered(leader, effects);
}
