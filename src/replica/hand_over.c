/* A planned change of leader, which loses nothing that was appended (R29, R30). */
#include "base/memory.h"
#include "replica/rules.h"

/* Short of half a second, so that a slow follower cannot pause writes for longer than that. */
enum { DRAIN_MS = 400, RETRY_MS = 1000 };

void replica_hand_over(replica_leader *leader, int32_t successor) {
    /* A broker that must give up leading does not settle for one attempt. */
    if (leader->successor != REPLICA_ANY_SUCCESSOR || successor == META_NO_BROKER)
        leader->successor = successor;
}

static meta_slots candidates(const replica_leader *leader) {
    meta_slots slots = 0;
    for (int slot = 0; slot < leader->state.replica_count; slot++) {
        const replica_member *member = &leader->members[slot];
        bool wanted = leader->successor == REPLICA_ANY_SUCCESSOR ||
                      leader->successor == leader->state.replicas[slot].broker;
        bool fetching =
            member->fetch_epoch == member->broker.epoch && member->broker.link_lost_ms == TM_NEVER;
        if (wanted && fetching && slot != leader->self) slots |= meta_slot_bit(slot);
    }
    return slots & leader->healthy;
}

static bool writes_wait(const replica_leader *leader) {
    for (size_t acks = 0; acks < TM_COUNT(leader->waiting); acks++) {
        if (leader->waiting[acks] != NULL) return true;
    }
    return false;
}

static void resume(replica_leader *leader, int64_t now_ms, replica_effects *effects) {
    leader->phase = REPLICA_SERVING;
    leader->next_drain_ms = now_ms + RETRY_MS;
    if (leader->successor != REPLICA_ANY_SUCCESSOR) leader->successor = META_NO_BROKER;
    effects->resumed = true;
    replica_wake_at(effects, leader->next_drain_ms);
}

static void begin_drain(replica_leader *leader, int64_t now_ms, replica_effects *effects) {
    if (now_ms < leader->next_drain_ms) {
        replica_wake_at(effects, leader->next_drain_ms);
    } else if (candidates(leader) != 0) {
        leader->phase = REPLICA_DRAINING;
        leader->drain_end_ms = now_ms + DRAIN_MS;
    }
    if (leader->phase == REPLICA_SERVING && leader->successor != REPLICA_ANY_SUCCESSOR)
        leader->successor = META_NO_BROKER;
}

static void drain(replica_leader *leader, int64_t now_ms, replica_effects *effects) {
    meta_slots complete = replica_holders(leader, leader->log_end);
    meta_slots wanted = candidates(leader);
    meta_slots ready = wanted & complete;
    bool drained = (leader->healthy & ~complete) == 0 && !writes_wait(leader);
    bool late = now_ms >= leader->drain_end_ms;
    if (ready != 0 && !leader->pending && (drained || late)) {
        int slot = __builtin_ctz(ready);
        meta_proposal *proposal = replica_begin_proposal(leader, effects);
        proposal->successor = leader->state.replicas[slot].broker;
        proposal->successor_epoch = leader->members[slot].fetch_epoch;
        leader->phase = REPLICA_HANDING_OVER;
    } else if (late || wanted == 0) {
        resume(leader, now_ms, effects);
    } else {
        replica_wake_at(effects, leader->drain_end_ms);
    }
}

/* The first of a reassignment's new replicas that could take over now. */
static int32_t heir(const replica_leader *leader) {
    const meta_partition *state = &leader->state;
    TM_EACH (slot, state->move.order, state->replica_count) {
        if (meta_slots_have(leader->healthy & ~leader->retiring, *slot))
            return state->replicas[*slot].broker;
    }
    return META_NO_BROKER;
}

void replica_advance_hand_over(replica_leader *leader, int64_t now_ms, replica_effects *effects) {
    /* Had the controller agreed, this leader epoch would be over. */
    bool refused = !leader->pending || leader->proposal.successor == META_NO_BROKER;
    if (leader->phase == REPLICA_HANDING_OVER && refused) resume(leader, now_ms, effects);
    if (leader->successor == META_NO_BROKER && meta_slots_have(leader->retiring, leader->self))
        leader->successor = heir(leader);
    if (leader->phase == REPLICA_SERVING && leader->successor != META_NO_BROKER)
        begin_drain(leader, now_ms, effects);
    if (leader->phase == REPLICA_DRAINING) drain(leader, now_ms, effects);
}
