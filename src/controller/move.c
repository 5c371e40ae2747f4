#include "controller/move.h"

controller_replicas controller_move_origin(const meta_partition *partition) {
    controller_replicas origin = {0};
    for (int slot = 0; slot < partition->replica_count; slot++) {
        if (!meta_slots_have(partition->move.adding, slot))
            origin.brokers[origin.count++] = partition->replicas[slot].broker;
    }
    return origin;
}

controller_replicas controller_move_target(const meta_partition *partition) {
    if (!meta_partition_is_moving(partition)) return controller_move_origin(partition);
    controller_replicas target = {0};
    TM_EACH (slot, partition->move.order, partition->replica_count) {
        if (!meta_slots_have(partition->move.removing, *slot))
            target.brokers[target.count++] = partition->replicas[*slot].broker;
    }
    return target;
}

static bool has(const controller_replicas *replicas, int32_t broker) {
    TM_EACH (id, replicas->brokers, replicas->count) {
        if (*id == broker) return true;
    }
    return false;
}

/* The partition on these brokers, in this order, and not moving. They include every witness. */
static meta_partition rearrange(const meta_partition *before, const controller_replicas *replicas) {
    meta_partition next = *before;
    next.move = (meta_move){0};
    next.isr = next.elr = 0;
    next.replica_count = replicas->count;
    memset(next.replicas, 0, sizeof next.replicas);
    int32_t kept = 0;
    for (int slot = 0; slot < replicas->count; slot++) {
        int old = meta_partition_slot(before, replicas->brokers[slot]);
        next.replicas[slot] =
            old >= 0 ? before->replicas[old] : (meta_replica){replicas->brokers[slot]};
        if (meta_slots_have(before->isr, old)) next.isr |= meta_slot_bit(slot);
        if (meta_slots_have(before->elr, old)) next.elr |= meta_slot_bit(slot);
        kept += old >= 0;
    }
    TM_ASSERT(meta_slots_count(next.isr | next.elr) == meta_slots_count(before->isr | before->elr));
    next.shrunk |= kept < before->replica_count;
    /* Both stand for all of the witnesses. */
    if (next.quorum > next.replica_count) next.quorum = META_QUORUM_NONE;
    return next;
}

static meta_move describe_move(const meta_partition *partition, const controller_replicas *origin,
                               const controller_replicas *target) {
    meta_move move = {0};
    int ordered = 0;
    TM_EACH (id, target->brokers, target->count)
        move.order[ordered++] = (int8_t)meta_partition_slot(partition, *id);
    for (int slot = 0; slot < partition->replica_count; slot++) {
        int32_t id = partition->replicas[slot].broker;
        if (!has(origin, id)) move.adding |= meta_slot_bit(slot);
        if (has(target, id)) continue;
        move.removing |= meta_slot_bit(slot);
        move.order[ordered++] = (int8_t)slot;
    }
    return move;
}

bool controller_move_plan(const meta_partition *partition, const controller_replicas *target,
                          meta_partition *next) {
    controller_replicas origin = controller_move_origin(partition), all = {0};
    /* What an earlier wish added goes at once, unless an election would count on it. */
    meta_slots needed = ~partition->move.adding | partition->isr | partition->elr;
    for (int slot = 0; slot < partition->replica_count; slot++) {
        int32_t id = partition->replicas[slot].broker;
        if (meta_slots_have(needed, slot) || has(target, id)) all.brokers[all.count++] = id;
    }
    bool adds = false;
    TM_EACH (id, target->brokers, target->count) {
        if (has(&all, *id)) continue;
        if (all.count == META_REPLICAS_MAX) return false;
        all.brokers[all.count++] = *id;
        adds = true;
    }
    bool only_reorders = all.count == target->count && all.count == origin.count;
    *next = rearrange(partition, only_reorders ? target : &all);
    if (!only_reorders) next->move = describe_move(next, &origin, target);
    /* A new leader epoch voids the reports of a replica that has since deleted its log, in case it
     * is the one that returns. An open election needs one to ask everybody again. */
    if ((adds && partition->shrunk) || partition->leader == META_NO_BROKER) next->leader_epoch++;
    return true;
}

void controller_move_finish_if_done(controller *c, const meta_topic *topic, int32_t index,
                                    meta_partition *next) {
    if (!meta_partition_is_moving(next) || next->leader == META_NO_BROKER) return;
    meta_slots required = meta_move_required(next);
    if ((next->move.removing & (next->isr | next->elr)) != 0 || (required & ~next->isr) != 0)
        return;
    for (int slot = 0; slot < next->replica_count; slot++) {
        if (meta_slots_have(required, slot) && !meta_trusted(c->image, next, slot)) return;
    }
    controller_replicas target = controller_move_target(next);
    *next = rearrange(next, &target);
    controller_note_topic(&c->notes, NOTE_MOVE_FINISHED, topic, index, next, "the replicas are %s",
                          controller_replicas_format(&target).text);
}

controller_slots_text controller_replicas_format(const controller_replicas *replicas) {
    meta_partition named = {.replica_count = replicas->count};
    for (int slot = 0; slot < replicas->count; slot++)
        named.replicas[slot].broker = replicas->brokers[slot];
    return controller_slots_format(&named, meta_partition_slots(&named));
}
