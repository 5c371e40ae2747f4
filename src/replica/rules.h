/* The steps of replica_settle, shared by the files of this module. */
#pragma once

#include "replica/leader.h"

/* What the leader wants the partition's state to be, whether or not it may propose it yet. */
typedef struct {
    meta_slots isr, elr;
    meta_slots admitted; /* Those that get a new stamp. */
    int32_t quorum;
} replica_intent;

/* Each lowers `effects->due_ms` to the next time at which its outcome could change. */
void replica_judge_members(replica_leader *leader, replica_time time, replica_effects *effects);
replica_intent replica_intend(replica_leader *leader, int64_t now_ms, replica_effects *effects);
void replica_propose_intent(replica_leader *leader, const replica_intent *intent,
                            replica_effects *effects);
void replica_advance_promises(replica_leader *leader, const replica_intent *intent, int64_t now_ms,
                              replica_effects *effects);
void replica_advance_hand_over(replica_leader *leader, int64_t now_ms, replica_effects *effects);

/* Starts a proposal that changes nothing, for the caller to fill in. */
meta_proposal *replica_begin_proposal(replica_leader *leader, replica_effects *effects);
void replica_pause_for_joiner(replica_leader *leader, int slot, int64_t now_ms);
meta_slots replica_holders(const replica_leader *leader, int64_t end);

static inline int32_t replica_minimum(const replica_leader *leader) {
    return (int32_t)tm_min(leader->options.min_insync, meta_partition_factor(&leader->state));
}
static inline void replica_wake_at(replica_effects *effects, int64_t due_ms) {
    effects->due_ms = tm_min(effects->due_ms, due_ms);
}
