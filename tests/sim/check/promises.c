#include "sim/check/promises.h"

static void note_greatest(sim_partition *p, const sim_promise *promise) {
    if (!promise->binding) return;
    if (meta_log_end_compare(promise->end, p->promised) > 0) p->promised = promise->end;
    if (promise->visible && meta_log_end_compare(promise->end, p->visible) > 0)
        p->visible = promise->end;
}

/* False if the epoch's leader lacks the promise and the rules allow that. */
static bool survives(const sim_partition *p, int32_t number, const sim_promise *promise) {
    const sim_epoch *epoch = &p->epochs.items[number];
    if (epoch->choice == SIM_NO_LEADER || (epoch->choice == SIM_BY_RENEWAL && !epoch->begun))
        return true;
    if (sim_holds(p, epoch->won_with, promise->end)) return true;
    if (!promise->binding || epoch->choice == SIM_BY_UNCLEAN_ELECTION) return false;
    SIM_REQUIRE(epoch->choice == SIM_BY_RECOVERY, "I3",
                "%s: node %d won epoch %d with " SIM_END ", without the promise " SIM_END, p->name,
                epoch->leader, number, SIM_END_OF(epoch->won_with), SIM_END_OF(promise->end));
    for (int id = 0; id < sim.plan->broker_count; id++) {
        SIM_REQUIRE(!sim_holds(p, epoch->rivals[id], promise->end), "I4",
                    "%s: the recovery election of epoch %d lost the promise " SIM_END
                    ", which node %d holds",
                    p->name, number, SIM_END_OF(promise->end), id);
    }
    return false;
}

static void note_loss(sim_partition *p, meta_log_end greatest) {
    SIM_TRACE(SIM_NO_HOST, "%s: promises up to " SIM_END " are lost, as the rules allow", p->name,
              SIM_END_OF(greatest));
    p->losses++;
    sim_note(SIM_PROMISE_LOST, SIM_NO_HOST);
}

void sim_promise_make(sim_partition *p, sim_promise promise) {
    if (promise.end.epoch < p->state.leader_epoch) sim_note(SIM_ACKED_LATE, sim.acting);
    for (int32_t later = promise.end.epoch + 1; (size_t)later < p->epochs.count; later++) {
        if (survives(p, later, &promise)) continue;
        note_loss(p, promise.end);
        return;
    }
    TM_VEC_PUSH(&p->promises, promise);
    note_greatest(p, &promise);
    sim_promises_check_witnesses(p);
}

void sim_promises_check_election(sim_partition *p, int32_t epoch) {
    size_t kept = 0;
    meta_log_end lost = SIM_EMPTY_LOG;
    p->promised = p->visible = SIM_EMPTY_LOG;
    TM_EACH (promise, p->promises.items, p->promises.count) {
        if (survives(p, epoch, promise)) {
            note_greatest(p, promise);
            p->promises.items[kept++] = *promise;
        } else if (meta_log_end_compare(promise->end, lost) > 0) {
            lost = promise->end;
        }
    }
    p->promises.count = kept;
    if (lost.epoch >= 0) note_loss(p, lost);
}

void sim_promises_check_cut(sim_partition *p, int id, meta_log_end from, meta_log_end to) {
    /* A log that was cleaned for the sake of records now lost cannot be cut just where they begin.
     */
    bool may_cut_deeper = (p->compacted || p->deleted_end > 0) &&
                          (p->losses > 0 || p->config.unclean_leader_election_enable);
    p->promised = p->visible = SIM_EMPTY_LOG;
    TM_EACH (promise, p->promises.items, p->promises.count) {
        bool dropped = sim_holds(p, from, promise->end) && !sim_holds(p, to, promise->end);
        if (dropped && may_cut_deeper) promise->binding = false;
        /* One that is behind the log start empties its log, and then moves it up. */
        bool deleted = promise->end.offset < p->deleted_end;
        SIM_REQUIRE(!dropped || !promise->binding || deleted, "I3",
                    "%s: node %d cut its log from " SIM_END " to " SIM_END
                    ", through the promise " SIM_END,
                    p->name, id, SIM_END_OF(from), SIM_END_OF(to), SIM_END_OF(promise->end));
        note_greatest(p, promise);
    }
}

void sim_promises_note_deletion(sim_partition *p) {
    /* Only on an AP topic can a witness be behind the log start, and have to start over. */
    if (!p->config.unclean_leader_election_enable) return;
    p->promised = p->visible = SIM_EMPTY_LOG;
    TM_EACH (promise, p->promises.items, p->promises.count) {
        if (promise->end.offset < p->deleted_end) promise->binding = false;
        note_greatest(p, promise);
    }
}

void sim_promises_check_witnesses(const sim_partition *p) {
    const meta_partition *state = &p->state;
    meta_slots witnesses = state->isr | state->elr;
    int32_t holders = 0;
    if (p->deleted) return;
    for (int slot = 0; slot < state->replica_count; slot++) {
        if (!meta_slots_have(witnesses, slot)) continue;
        int id = state->replicas[slot].broker;
        meta_log_end end = p->replicas[id].end;
        bool suspect =
            history.nodes[id].suspect ||
            state->replicas[slot].stamp < meta_image_broker(history.image, id)->loss_epoch;
        SIM_REQUIRE(suspect || sim_holds(p, end, p->visible), "I5",
                    "%s: node %d is a trusted witness, but its log ends at " SIM_END
                    " and a HW has reached " SIM_END,
                    p->name, id, SIM_END_OF(end), SIM_END_OF(p->visible));
        holders += suspect || sim_holds(p, end, p->promised);
    }
    int32_t needed = meta_quorum_size(state->quorum, witnesses);
    SIM_REQUIRE(holders >= needed, "I5",
                "%s: %d witnesses hold the promise " SIM_END
                " or are suspect, but an election counts on %d",
                p->name, holders, SIM_END_OF(p->promised), needed);
}
