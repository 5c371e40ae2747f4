#include "replica/leader.h"

#include <string.h>

#include "replica/rules.h"

static replica_member new_member(int64_t now_ms) {
    return (replica_member){.fetch_epoch = -1,
                            .position = REPLICA_NO_POSITION,
                            .caught_up_ms = now_ms,
                            .served_end = INT64_MAX,
                            .progress = {.moved_ms = now_ms}};
}

void replica_lead(replica_leader *leader, int32_t self, const meta_partition *state,
                  const replica_broker *brokers, int64_t log_end, int64_t high_watermark,
                  int64_t now_ms) {
    TM_ASSERT(state->leader == self && high_watermark <= log_end);
    *leader = (replica_leader){
        .state = {.leader_epoch = state->leader_epoch},
        .epoch_start = log_end,
        .elected_ms = now_ms,
        .log_end = log_end,
        .high_watermark = high_watermark,
        .promised_end = log_end,
        .round = {.end = log_end},
        .quorum_wanted = state->quorum,
        .quorum_used_ms = now_ms,
        .successor = META_NO_BROKER,
    };
    replica_update(leader, state, brokers, now_ms);
}

void replica_update(replica_leader *leader, const meta_partition *state,
                    const replica_broker *brokers, int64_t now_ms) {
    TM_ASSERT(state->leader_epoch == leader->state.leader_epoch);
    replica_member before[META_REPLICAS_MAX];
    memcpy(before, leader->members, sizeof before);
    for (int slot = 0; slot < state->replica_count; slot++) {
        int old_slot = meta_partition_slot(&leader->state, state->replicas[slot].broker);
        replica_member *member = &leader->members[slot];
        *member = old_slot >= 0 ? before[old_slot] : new_member(now_ms);
        member->broker = brokers[slot];
        bool restarted = member->fetch_epoch < member->broker.epoch;
        if (restarted && state->replicas[slot].broker != state->leader)
            member->position = REPLICA_NO_POSITION;
    }
    if (state->partition_epoch > leader->proposal.partition_epoch) leader->pending = false;
    if (leader->quorum_wanted > state->replica_count) leader->quorum_wanted = META_QUORUM_NONE;
    leader->state = *state;
    leader->self = meta_partition_slot(state, state->leader);
    TM_ASSERT(meta_slots_have(state->isr, leader->self));
}

void replica_appended(replica_leader *leader, int64_t log_end, int64_t now_ms) {
    TM_ASSERT(leader->phase == REPLICA_SERVING && log_end >= leader->log_end);
    for (int slot = 0; slot < leader->state.replica_count; slot++) {
        replica_member *member = &leader->members[slot];
        if (member->position == leader->log_end)
            member->caught_up_ms = member->progress.moved_ms = now_ms;
    }
    leader->log_end = log_end;
    replica_round_add_write(&leader->round, now_ms);
}

void replica_stored(replica_leader *leader, int64_t end) {
    TM_ASSERT(end >= leader->epoch_start && end <= leader->log_end);
    replica_member *self = &leader->members[leader->self];
    self->position = tm_max(self->position, end);
}

bool replica_fetched(replica_leader *leader, int32_t broker, int64_t broker_epoch, meta_log_end end,
                     int64_t now_ms) {
    int slot = meta_partition_slot(&leader->state, broker);
    if (slot < 0 || slot == leader->self) return false;
    replica_member *member = &leader->members[slot];
    if (broker_epoch < tm_max(member->fetch_epoch, member->broker.epoch)) return false;
    if (broker_epoch > member->fetch_epoch) {
        member->position = REPLICA_NO_POSITION;
        member->progress = (replica_progress){0};
    }
    replica_progress_note(&member->progress, end.offset, leader->log_end, now_ms);
    member->fetch_epoch = broker_epoch;
    /* Without this epoch's marker, its log could still lose an election to a shorter one (R3). */
    if (end.epoch != leader->state.leader_epoch) return true;

    member->position = tm_max(member->position, end.offset);
    if (member->position >= leader->log_end) {
        member->caught_up_ms = now_ms;
    } else if (member->position >= member->served_end) {
        member->caught_up_ms = tm_max(member->caught_up_ms, member->served_ms);
        replica_pause_for_joiner(leader, slot, now_ms);
    }
    return true;
}

void replica_served(replica_leader *leader, int32_t broker, int64_t end, int64_t now_ms) {
    int slot = meta_partition_slot(&leader->state, broker);
    TM_ASSERT(slot >= 0);
    replica_member *member = &leader->members[slot];
    member->served_ms = now_ms;
    member->served_end = end;
}

meta_slots replica_holders(const replica_leader *leader, int64_t end) {
    meta_slots holders = 0;
    for (int slot = 0; slot < leader->state.replica_count; slot++) {
        if (leader->members[slot].position >= end) holders |= meta_slot_bit(slot);
    }
    return holders;
}

replica_effects replica_settle(replica_leader *leader, replica_time time) {
    replica_effects effects = {.due_ms = TM_NEVER};
    replica_judge_members(leader, time, &effects);
    /* Admit before promising more, or a follower of a busy partition would never cover it all. */
    replica_intent intent = replica_intend(leader, time.now_ms, &effects);
    replica_propose_intent(leader, &intent, &effects);
    replica_advance_promises(leader, &intent, time.now_ms, &effects);
    replica_advance_hand_over(leader, time.now_ms, &effects);
    TM_ASSERT(leader->high_watermark <= leader->promised_end &&
              leader->promised_end <= leader->log_end);
    return effects;
}
