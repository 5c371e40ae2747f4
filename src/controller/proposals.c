#include "controller/proposals.h"

static meta_slots witnesses_of(const meta_partition *partition) {
    return partition->isr | partition->elr;
}

static meta_slots new_members(const meta_partition *before, const meta_partition *after) {
    meta_slots members = witnesses_of(after) & ~witnesses_of(before);
    for (int slot = 0; slot < after->replica_count; slot++) {
        if (after->replicas[slot].stamp != before->replicas[slot].stamp) {
            members |= meta_slot_bit(slot) & witnesses_of(after);
        }
    }
    return members;
}

/* Why the broker may not take on a duty under this epoch, or NULL. */
static const char *objection_to(const controller *c, int32_t id, int64_t epoch) {
    const meta_broker *broker = meta_image_broker(c->image, id);
    if (broker == NULL || broker->epoch != epoch) return "has registered anew";
    if (broker->fenced) return "is fenced";
    if (broker->stopping) return "is stopping";
    return broker->storage_full ? "has a full disk" : NULL;
}

/* On refusal, `*culprit` is the broker that the returned text is about. */
static const char *objection(const controller *c, const meta_partition *before,
                             const meta_partition *after, const meta_proposal *proposal,
                             int32_t *culprit) {
    *culprit = before->leader;
    if (!meta_partition_is_sound(after) || (after->elr & ~witnesses_of(before)) != 0) {
        return "proposed an impossible state";
    }
    meta_slots joining = new_members(before, after);
    for (int slot = 0; slot < after->replica_count; slot++) {
        if (!meta_slots_have(joining, slot)) continue;
        *culprit = after->replicas[slot].broker;
        const char *why = objection_to(c, *culprit, after->replicas[slot].stamp);
        if (why != NULL) return why;
    }
    if (proposal->successor == META_NO_BROKER) return NULL;
    *culprit = proposal->successor;
    int slot = meta_partition_slot(before, proposal->successor);
    if (proposal->successor == before->leader) return "leads already";
    if (!meta_slots_have(before->isr & after->isr, slot)) return "is not in the ISR";
    if (!meta_trusted(c->image, after, slot)) return "may have lost data";
    return objection_to(c, proposal->successor, proposal->successor_epoch);
}

/* The leader has its own reasons for a removal, of which the controller can see only some. */
static const char *why_changed(const controller *c, const meta_partition *before,
                               const meta_partition *after) {
    meta_slots leavers = before->isr & ~after->isr;
    if (leavers == 0) {
        return new_members(before, after) != 0 || after->isr != before->isr
                   ? "a replica has caught up"
                   : "the ISR is large enough";
    }
    int slot = __builtin_ctz(leavers);
    const meta_broker *broker = meta_image_broker(c->image, before->replicas[slot].broker);
    if (broker == NULL || broker->fenced) return "a replica is fenced";
    bool is_replaced =
        (leavers & ~before->move.removing) == 0 && (meta_move_required(before) & ~after->isr) == 0;
    if (is_replaced) return "the partition is being reassigned";
    if (broker->stopping) return "a replica is stopping";
    if (!meta_trusted(c->image, before, slot)) return "a replica may have lost data";
    return "a replica lags or is cut off from the leader";
}

static void note_changes(controller *c, const meta_topic *topic, int32_t index,
                         const meta_partition *before, const meta_partition *after) {
    if (before->isr != after->isr || before->elr != after->elr || new_members(before, after) != 0) {
        controller_slots_text was = controller_slots_format(before, before->isr);
        controller_slots_text isr = controller_slots_format(after, after->isr);
        controller_slots_text elr = controller_slots_format(after, after->elr);
        controller_note_topic(&c->notes, NOTE_ISR_CHANGED, topic, index, after,
                              "%s: ISR %s to %s, ELR %s", why_changed(c, before, after), was.text,
                              isr.text, elr.text);
    }
    if (before->quorum != after->quorum) {
        controller_note_topic(&c->notes, NOTE_QUORUM_CHANGED, topic, index, after,
                              "the least acks=n in use went from %d to %d (0 is none)",
                              before->quorum, after->quorum);
    }
}

static void hand_over(controller *c, const meta_topic *topic, int32_t index, meta_partition *next,
                      const meta_proposal *proposal) {
    const meta_broker *from = meta_image_broker(c->image, next->leader);
    int slot = meta_partition_slot(next, proposal->successor);
    bool is_leaving = meta_slots_have(next->move.removing, meta_partition_slot(next, from->id));
    next->leader = proposal->successor;
    next->leader_epoch++;
    next->replicas[slot].stamp = proposal->successor_epoch;
    controller_note_topic(&c->notes, NOTE_HANDED_OVER, topic, index, next, "broker %d %s", from->id,
                          from->stopping       ? "is stopping"
                          : from->storage_full ? "has a full disk"
                          : is_leaving         ? "is being reassigned away"
                          : slot == 0          ? "gave way to the preferred leader"
                                               : "asked for it");
}

void controller_take_proposal(controller *c, controller_partition_id id, int32_t broker,
                              int64_t broker_epoch, const meta_proposal *proposal) {
    const meta_broker *sender = meta_image_broker(c->image, broker);
    const meta_topic *topic = meta_image_topic_by_id(c->image, id.topic);
    const meta_partition *before = meta_topic_partition(topic, id.index);
    if (before == NULL || sender == NULL || sender->epoch != broker_epoch ||
        before->leader != broker || before->leader_epoch != proposal->leader_epoch ||
        before->partition_epoch != proposal->partition_epoch) {
        return;
    }
    meta_partition next = *before;
    next.isr = proposal->isr;
    next.elr = proposal->elr;
    next.quorum = proposal->quorum;
    for (int slot = 0; slot < next.replica_count; slot++) {
        bool is_witness = meta_slots_have(witnesses_of(&next), slot);
        next.replicas[slot].stamp = is_witness ? proposal->stamps[slot] : 0;
    }
    int32_t culprit = META_NO_BROKER;
    const char *why = objection(c, before, &next, proposal, &culprit);
    if (why != NULL) {
        next = *before;
        controller_note_topic(&c->notes, NOTE_PROPOSAL_REFUSED, topic, id.index, before,
                              "broker %d %s", culprit, why);
    } else {
        note_changes(c, topic, id.index, before, &next);
        if (proposal->successor != META_NO_BROKER) hand_over(c, topic, id.index, &next, proposal);
    }
    controller_change_partition(c, id, next);
}
