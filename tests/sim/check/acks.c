#include "sim/check/acks.h"

#include "node/partition_state.h"
#include "sim/check/ledger.h"
#include "sim/check/metadata.h"
#include "sim/check/promises.h"

typedef struct {
    partition_key key;
    int32_t epoch, acks;
    int64_t base, end, high_watermark;
    meta_partition state; /* As the leader knew it. */
    bool is_marker;
} ack;

static TM_VEC(ack) given;

void __real_partition_answer_writes(replica_waiter *answered);
void __wrap_partition_answer_writes(replica_waiter *answered);

void __wrap_partition_answer_writes(replica_waiter *answered) {
    for (replica_waiter *waiter = answered; waiter != NULL; waiter = waiter->next) {
        if (waiter->result != WIRE_NONE) continue;
        const node_write *write = TM_CONTAINER_OF(waiter, node_write, waiter);
        const node_partition *replica = write->partition;
        TM_VEC_PUSH(&given,
                    (ack){replica->key, replica->leader_epoch, write->acks, write->base_offset,
                          waiter->end, replica->high_watermark, replica->leader->state,
                          waiter->acks == REPLICA_ACKS_HIGH_WATERMARK});
    }
    __real_partition_answer_writes(answered);
}

static void check_holders(const sim_partition *p, int id, const ack *a, int64_t end) {
    const meta_partition *state = &a->state;
    const int64_t *reached = p->epochs.items[a->epoch].reached;
    int32_t minimum = p->least_minimum, needed = a->acks;
    bool is_ours = p->internal || a->is_marker;
    meta_slots holders = 0;
    for (int slot = 0; slot < state->replica_count; slot++) {
        if (reached[state->replicas[slot].broker] >= end) holders |= meta_slot_bit(slot);
    }
    if (a->acks == REPLICA_ACKS_ALL && p->config.quorum_required_acks > 0 && !is_ours) {
        needed = (int32_t)tm_max(tm_min(p->config.quorum_required_acks, p->least_factor), minimum);
    } else if (a->acks == REPLICA_ACKS_ALL) {
        needed = (int32_t)tm_max(meta_slots_count(state->isr),
                                 is_ours ? tm_min(minimum, meta_partition_factor(state)) : minimum);
    }
    SIM_REQUIRE(reached[id] >= end && meta_slots_count(holders & state->isr) >= needed, "I7",
                "%s: node %d acknowledged " SIM_END
                " for acks=%d, which needs itself and %d of the ISR {%s}, but {%s} have held it",
                p->name, id, a->epoch, end, a->acks, needed,
                sim_slots_format(state, state->isr).text, sim_slots_format(state, holders).text);
}

static void check_ack(sim_partition *p, int id, const ack *a) {
    const sim_epoch *epoch = sim_epoch_of(p, a->epoch);
    /* A retry of an older epoch's batch is promised along with this epoch's marker. */
    meta_log_end end = {a->epoch, tm_max(a->end, epoch->start)};
    SIM_TRACE(id, "%s: acknowledges " SIM_END " for acks=%d", p->name, a->epoch, a->end, a->acks);
    /* What lies below an inherited HW was promised by an earlier leader. */
    bool is_inherited = a->end <= tm_min(epoch->start, a->high_watermark);
    if (!a->is_marker || !is_inherited) check_holders(p, id, a, end.offset);
    const sim_batch *batch = sim_batch_at(p, sim_epoch_at(p, end, a->base), a->base);
    if (batch != NULL) sim_ledger_acknowledged(batch);
    sim_note(SIM_ACKED, id);
    if (a->acks == 1 || is_inherited) return;
    if (a->end > a->high_watermark) sim_note(SIM_ACKED_EARLY, id);
    /* An AP topic does not wait for its ELR to be dropped. */
    bool lapsed = p->config.unclean_leader_election_enable && a->state.elr != 0;
    sim_promise_make(p, (sim_promise){end, .binding = !lapsed});
}

void sim_acks_check(int id) {
    TM_EACH (a, given.items, given.count) {
        sim_partition *p = sim_partition_find(a->key.topic, a->key.index);
        if (!p->deleted) check_ack(p, id, a);
    }
    given.count = 0;
}

void sim_acks_end(void) {
    TM_VEC_FREE(&given);
}
