/* Follows the metadata log as it commits: I1, I8, and what kind each election was. */
#include "sim/check/metadata.h"

#include <stdio.h>

#include "meta/diff.h"
#include "meta/record.h"
#include "meta/topic_name.h"
#include "node/state.h"
#include "sim/check/check.h"
#include "sim/check/promises.h"

sim_slots_text sim_slots_format(const meta_partition *state, meta_slots slots) {
    sim_slots_text out = {""};
    size_t size = 0;
    for (int slot = 0; slot < state->replica_count; slot++) {
        if (meta_slots_have(slots, slot))
            size += (size_t)snprintf(out.text + size, sizeof out.text - size, "%s%d",
                                     size > 0 ? "," : "", state->replicas[slot].broker);
    }
    return out;
}

unsigned sim_brokers_in(const meta_partition *state, meta_slots slots) {
    unsigned brokers = 0;
    for (int slot = 0; slot < state->replica_count; slot++) {
        if (meta_slots_have(slots, slot)) brokers |= 1U << state->replicas[slot].broker;
    }
    return brokers;
}

static unsigned assigned(const meta_partition *state) {
    return sim_brokers_in(state, meta_partition_slots(state));
}

static unsigned witnesses_of(const meta_partition *state) {
    return sim_brokers_in(state, state->isr | state->elr);
}

static sim_partition *add_partition(const meta_topic *topic, int32_t index) {
    sim_partition *p = TM_NEW(sim_partition);
    config_topic defaults = config_topic_initial();
    *p = (sim_partition){
        .topic_id = topic->id,
        .index = index,
        .internal = meta_topic_is_internal(topic->name),
        .config = config_topic_resolve(&defaults, topic->configs, topic->config_count),
        .promised = SIM_EMPTY_LOG,
        .visible = SIM_EMPTY_LOG,
    };
    p->least_minimum = p->greatest_minimum = p->config.min_insync_replicas;
    p->compacted = (p->config.cleanup_policy & CONFIG_COMPACT) != 0;
    (void)snprintf(p->name, sizeof p->name, "%s-%d", topic->name.data, index);
    TM_EACH (replica, p->replicas, SIM_NODES_MAX) {
        replica->end = replica->durable_end = replica->kept = SIM_EMPTY_LOG;
        replica->proposed_epoch = replica->poll.leader_epoch = -1;
    }
    TM_VEC_PUSH(&history.partitions, p);
    return p;
}

static void check_shape(const sim_partition *p, const meta_partition *before,
                        const meta_partition *after) {
    meta_slots all = meta_slot_bit(after->replica_count) - 1;
    SIM_REQUIRE((after->isr & after->elr) == 0 && ((after->isr | after->elr) & ~all) == 0, "I1",
                "%s: the ISR and ELR are not disjoint parts of the replicas", p->name);
    SIM_REQUIRE(after->leader == META_NO_BROKER ||
                    meta_slots_have(after->isr, meta_partition_slot(after, after->leader)),
                "I1", "%s: the leader is not in the ISR", p->name);
    if (before == NULL) return;
    SIM_REQUIRE(after->leader_epoch >= before->leader_epoch &&
                    after->partition_epoch > before->partition_epoch,
                "I1", "%s: an epoch fell, or did not rise with a change", p->name);
    SIM_REQUIRE(after->leader_epoch > before->leader_epoch || after->leader == before->leader, "I1",
                "%s: epoch %d has two leaders", p->name, after->leader_epoch);
}

static bool is_fenced(const meta_image *image, int id) {
    const meta_broker *broker = meta_image_broker(image, id);
    return broker == NULL || broker->fenced;
}

/* Judged from the states alone, so that a controller cannot excuse a loss by what it calls it. */
static sim_choice kind_of_election(const sim_partition *p, const meta_partition *before,
                                   const meta_partition *after) {
    meta_slots witnesses = before->isr | before->elr;
    int32_t trusted = 0;
    for (int slot = 0; slot < before->replica_count; slot++) {
        const meta_broker *broker = meta_image_broker(history.image, before->replicas[slot].broker);
        trusted += meta_slots_have(witnesses, slot) && !broker->fenced &&
                   before->replicas[slot].stamp >= broker->loss_epoch;
    }
    bool enough =
        trusted > meta_slots_count(witnesses) - meta_quorum_size(before->quorum, witnesses);
    bool may_be_unclean = p->config.unclean_leader_election_enable || p->may_be_forced;
    if (may_be_unclean && witnesses_of(after) == 1U << after->leader &&
        (witnesses_of(after) != witnesses_of(before) || !enough))
        return SIM_BY_UNCLEAN_ELECTION;
    return enough ? SIM_BY_ELECTION : SIM_BY_RECOVERY;
}

static void note_poll(sim_partition *p, sim_epoch *epoch, const meta_image *old_image,
                      const meta_partition *before) {
    const sim_replica *winner = &p->replicas[epoch->leader];
    bool answered = winner->poll.leader_epoch == before->leader_epoch &&
                    winner->poll.broker_epoch == epoch->broker_epoch;
    epoch->won_with = answered ? winner->poll.end : winner->end;
    TM_EACH (rival, epoch->rivals, SIM_NODES_MAX) *rival = SIM_EMPTY_LOG;
    for (int slot = 0; slot < before->replica_count; slot++) {
        int id = before->replicas[slot].broker;
        bool running = !is_fenced(old_image, id) && !is_fenced(history.image, id);
        if (running || meta_slots_have(before->isr | before->elr, slot))
            epoch->rivals[id] = p->replicas[id].end;
    }
}

static void note_hand_over(sim_partition *p, sim_epoch *epoch, int32_t previous_number) {
    sim_epoch *previous = &p->epochs.items[previous_number];
    previous->handed_over = true;
    epoch->won_with = (meta_log_end){previous_number, previous->reached[epoch->leader]};
    SIM_REQUIRE(previous->begun && epoch->won_with.offset >= previous->end, "I8",
                "%s: node %d was handed epoch %d with " SIM_END
                ", but the old leader's log ends at %" PRId64,
                p->name, epoch->leader, p->state.leader_epoch, SIM_END_OF(epoch->won_with),
                previous->end);
}

static void note_new_leader(sim_partition *p, const meta_image *old_image,
                            const meta_partition *before) {
    static const sim_moment moments[] = {
        [SIM_BY_ELECTION] = SIM_ELECTED,
        [SIM_BY_HAND_OVER] = SIM_HANDED_OVER,
        [SIM_BY_RECOVERY] = SIM_RECOVERED,
        [SIM_BY_UNCLEAN_ELECTION] = SIM_ELECTED_UNCLEAN,
    };
    const meta_partition *after = &p->state;
    sim_epoch *epoch = sim_epoch_of(p, after->leader_epoch);
    epoch->leader = after->leader;
    epoch->broker_epoch = after->replicas[meta_partition_slot(after, after->leader)].stamp;
    if (before == NULL) {
        epoch->choice = SIM_BY_CREATION;
        epoch->won_with = SIM_EMPTY_LOG;
        return;
    }
    if (before->leader == after->leader) {
        epoch->choice = SIM_BY_RENEWAL;
        epoch->won_with = SIM_EMPTY_LOG;
        return;
    }
    if (before->leader != META_NO_BROKER) {
        epoch->choice = SIM_BY_HAND_OVER;
        note_hand_over(p, epoch, before->leader_epoch);
    } else {
        epoch->choice = kind_of_election(p, before, after);
        note_poll(p, epoch, old_image, before);
    }
    sim_note(moments[epoch->choice], after->leader);
    sim_promises_check_election(p, after->leader_epoch);
}

/* One entry may hand a partition over, and then fence its new leader or add a replica, which
 * a further change may take away again. */
static void note_skipped_epochs(sim_partition *p, const meta_partition *before) {
    if (before != NULL && p->state.leader_epoch > before->leader_epoch + 1)
        SIM_REQUIRE(p->state.leader == META_NO_BROKER || p->state.move.adding != 0 ||
                        p->state.partition_epoch > before->partition_epoch + 2,
                    "I1", "%s: a leader was chosen in the entry that opened its election", p->name);
}

static void note_assignment(sim_partition *p, const meta_partition *before) {
    const meta_partition *after = &p->state;
    if (before == NULL) p->first_factor = p->least_factor = after->replica_count;
    p->least_factor = (int32_t)tm_min(p->least_factor, meta_partition_factor(after));
    if (before == NULL) return;
    for (int id = 0; id < sim.plan->broker_count; id++) {
        if ((assigned(before) & ~assigned(after) & 1U << id) != 0)
            p->replicas[id].may_delete = true;
        if ((witnesses_of(after) & 1U << id) != 0) p->replicas[id].may_delete = false;
    }
    if (assigned(before) != assigned(after))
        SIM_TRACE(SIM_NO_HOST, "%s: is assigned to {%s}", p->name,
                  sim_slots_format(after, meta_partition_slots(after)).text);
    if (meta_partition_is_moving(before) == meta_partition_is_moving(after)) return;
    bool undone = assigned(after) == sim_brokers_in(before, ~before->move.adding);
    sim_note(meta_partition_is_moving(after) ? SIM_MOVE_BEGUN
             : undone                        ? SIM_MOVE_CANCELLED
                                             : SIM_MOVE_FINISHED,
             after->leader);
}

static void on_partition(void *context, const meta_topic *topic, int32_t index,
                         const meta_partition *before, const meta_partition *after) {
    sim_partition *p =
        before != NULL ? sim_partition_find(topic->id, index) : add_partition(topic, index);
    if (after == NULL) {
        SIM_TRACE(SIM_NO_HOST, "%s: is deleted", p->name);
        p->deleted = true;
        return;
    }
    SIM_TRACE(SIM_NO_HOST,
              "%s: leader %d in epoch %d, ISR {%s}, ELR {%s}, q %d, partition epoch %d", p->name,
              after->leader, after->leader_epoch, sim_slots_format(after, after->isr).text,
              sim_slots_format(after, after->elr).text, after->quorum, after->partition_epoch);
    check_shape(p, before, after);
    p->state = *after;
    note_assignment(p, before);
    note_skipped_epochs(p, before);
    if (after->leader != META_NO_BROKER &&
        (before == NULL || after->leader_epoch != before->leader_epoch)) {
        note_new_leader(p, context, before);
    } else if (before != NULL && after->leader != META_NO_BROKER && after->isr != before->isr) {
        sim_note(SIM_ISR_CHANGED, after->leader);
    }
}

static void on_topic(void *context TM_UNUSED, const meta_topic *before, const meta_topic *after) {
    if (before == NULL || after == NULL) return;
    config_topic defaults = config_topic_initial();
    int32_t minimum =
        config_topic_resolve(&defaults, after->configs, after->config_count).min_insync_replicas;
    SIM_EACH_PARTITION(p) {
        if (!tm_uuid_equal(p->topic_id, after->id) || minimum == p->config.min_insync_replicas)
            continue;
        SIM_TRACE(SIM_NO_HOST, "%s: min.insync.replicas is %d", p->name, minimum);
        p->config.min_insync_replicas = minimum;
        p->least_minimum = (int32_t)tm_min(p->least_minimum, minimum);
        p->greatest_minimum = (int32_t)tm_max(p->greatest_minimum, minimum);
        sim_note(SIM_MINIMUM_CHANGED, p->state.leader);
    }
}

static void on_broker(void *context TM_UNUSED, const meta_broker *before,
                      const meta_broker *after) {
    SIM_TRACE(SIM_NO_HOST, "broker %d: epoch %" PRId64 ", loss epoch %" PRId64 "%s%s%s", after->id,
              after->epoch, after->loss_epoch, after->fenced ? ", fenced" : "",
              after->stopping ? ", stopping" : "", after->storage_full ? ", disk full" : "");
    SIM_REQUIRE(before == NULL ||
                    (after->epoch >= before->epoch && after->loss_epoch >= before->loss_epoch),
                "I1", "an epoch of broker %d fell", after->id);
}

void sim_check_entry(tm_bytes entry) {
    static const meta_visitor visitor = {
        .broker = on_broker, .topic = on_topic, .partition = on_partition};
    const meta_image *before = history.image;
    tm_error err;
    if (meta_record_apply(before, entry, &history.image, &err) != TM_OK)
        sim_fail("quorum", "an entry cannot be applied: %s", err.message);
    meta_diff(before, history.image, &visitor, (void *)before);
    meta_image_unref(before);
    SIM_EACH_PARTITION(p) sim_promises_check_witnesses(p);
}

const meta_image *sim_check_image(void) {
    return history.image;
}

void sim_check_allow_unclean(const char *topic) {
    sim_partition *p = NULL;
    for (int32_t index = 0; (p = sim_partition_named(topic, index)) != NULL; index++)
        p->may_be_forced = true;
}
