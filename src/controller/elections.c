#include "controller/elections.h"

#include <inttypes.h>
#include <uthash.h>

#include "base/logger.h"

enum { STRAGGLER_MS = 50, UNCLEAN_AFTER_MS = 1000 };

typedef struct controller_election {
    controller_partition_id id;
    int64_t opened_ms;
    int64_t enough_ms; /* When a normal election became possible, or TM_NEVER. */
    bool reported_damage;
    UT_hash_handle hh;
    controller_answer answers[]; /* By slot. A broker epoch of zero is no answer. */
} controller_election;

/* How an election stands, as sets of slots. */
typedef struct {
    controller_election *election;
    const meta_topic *topic;
    const meta_partition *partition;
    meta_slots witnesses, trusted, running, eligible, answered;
} tally;

static controller_election *find(const controller *c, controller_partition_id id) {
    controller_election *election = NULL;
    HASH_FIND(hh, c->elections, &id, sizeof id, election);
    return election;
}

void controller_elections_track(controller *c, controller_partition_id id,
                                const meta_partition *before, const meta_partition *after) {
    bool was_open = before != NULL && before->leader == META_NO_BROKER;
    bool is_open = after != NULL && after->leader == META_NO_BROKER;
    if (was_open) {
        controller_election *election = find(c, id);
        TM_ASSERT(election != NULL);
        HASH_DEL(c->elections, election);
        free(election);
    }
    if (is_open) {
        controller_election *election = tm_alloc(
            1, sizeof *election + (size_t)after->replica_count * sizeof(controller_answer));
        election->id = id;
        election->opened_ms = c->now_ms;
        election->enough_ms = TM_NEVER;
        HASH_ADD(hh, c->elections, id, sizeof id, election);
    }
}

void controller_elections_free(controller *c) {
    controller_election *election = c->elections;
    HASH_CLEAR(hh, c->elections);
    while (election != NULL) {
        controller_election *next = election->hh.next;
        free(election);
        election = next;
    }
}

typedef struct {
    int32_t broker;
    bool awaited;
} deposition;

static void depose(controller *c, controller_partition_id id, const meta_partition *partition,
                   const void *argument) {
    const deposition *d = argument;
    if (partition->leader != d->broker) return;
    meta_partition next = *partition;
    next.leader = META_NO_BROKER;
    next.leader_epoch++;
    next.awaited = d->awaited ? d->broker : META_NO_BROKER;
    controller_change_partition(c, id, next);
}

int32_t controller_open_elections(controller *c, int32_t broker, bool awaited) {
    unsigned open_before = HASH_COUNT(c->elections);
    controller_each_partition(c, depose, &(deposition){broker, awaited});
    return (int32_t)(HASH_COUNT(c->elections) - open_before);
}

void controller_take_answer(controller *c, controller_partition_id id, int32_t leader_epoch,
                            int32_t broker, controller_answer answer) {
    controller_election *election = find(c, id);
    if (election == NULL) return;
    const meta_partition *partition = controller_partition(c, id);
    int slot = meta_partition_slot(partition, broker);
    if (slot < 0 || leader_epoch != partition->leader_epoch) return;
    if (answer.broker_epoch < election->answers[slot].broker_epoch) return;
    election->answers[slot] = answer;
    c->elections_due_ms = c->now_ms;
}

static tally count_answers(const controller *c, controller_election *election) {
    tally t = {.election = election, .topic = meta_image_topic_by_id(c->image, election->id.topic)};
    t.partition = meta_topic_partition(t.topic, election->id.index);
    t.witnesses = t.partition->isr | t.partition->elr;
    for (int slot = 0; slot < t.partition->replica_count; slot++) {
        const meta_broker *broker = meta_image_broker(c->image, t.partition->replicas[slot].broker);
        if (broker == NULL || broker->fenced) continue;
        meta_slots bit = meta_slot_bit(slot);
        t.running |= bit;
        if (meta_trusted(c->image, t.partition, slot)) t.trusted |= bit;
        if (meta_broker_eligible(broker)) t.eligible |= bit;
        if (election->answers[slot].broker_epoch == broker->epoch) t.answered |= bit;
    }
    return t;
}

/* Breaks ties between equal log ends. */
static int merit(const tally *t, int slot) {
    return 4 * !t->election->answers[slot].damaged + 2 * meta_slots_have(t->eligible, slot) +
           meta_slots_have(t->partition->isr, slot);
}

static int best_of(const tally *t, meta_slots candidates) {
    const controller_answer *answers = t->election->answers;
    TM_ASSERT(candidates != 0);
    int best = __builtin_ctz(candidates);
    for (int slot = best + 1; slot < t->partition->replica_count; slot++) {
        if (!meta_slots_have(candidates, slot)) continue;
        int sign = meta_log_end_compare(answers[slot].log_end, answers[best].log_end);
        if (sign > 0 || (sign == 0 && merit(t, slot) > merit(t, best))) best = slot;
    }
    return best;
}

/* Ends the election, and with it the tally. */
static void elect(controller *c, const tally *t, int slot, controller_note_kind kind,
                  const char *why) {
    const controller_answer *answer = &t->election->answers[slot];
    meta_partition next = *t->partition;
    next.leader = next.replicas[slot].broker;
    next.leader_epoch++;
    next.awaited = META_NO_BROKER;
    if (kind == NOTE_ELECTED_UNCLEAN) {
        next.isr = next.elr = 0;
        next.quorum = META_QUORUM_NONE;
        for (int other = 0; other < next.replica_count; other++) next.replicas[other].stamp = 0;
    }
    next.isr |= meta_slot_bit(slot);
    next.elr &= ~meta_slot_bit(slot);
    next.replicas[slot].stamp = answer->broker_epoch;
    controller_slots_text answered = controller_slots_format(&next, t->answered);
    controller_slots_text unheard = controller_slots_format(&next, t->witnesses & ~t->answered);
    controller_note_topic(&c->notes, kind, t->topic, t->election->id.index, &next,
                          "%s; the log ends at offset %" PRId64
                          " in epoch %d%s; answers from %s, none from witnesses %s",
                          why, answer->log_end.offset, answer->log_end.epoch,
                          answer->damaged ? ", where it is damaged" : "", answered.text,
                          unheard.text);
    controller_change_partition(c, t->election->id, next);
}

static bool has_awaited_answer(const tally *t) {
    return t->partition->awaited == META_NO_BROKER ||
           meta_slots_have(t->answered, meta_partition_slot(t->partition, t->partition->awaited));
}

static bool normal_is_possible(const tally *t) {
    int32_t needed =
        meta_slots_count(t->witnesses) - meta_quorum_size(t->partition->quorum, t->witnesses) + 1;
    return has_awaited_answer(t) && meta_slots_count(t->answered & t->trusted) >= needed;
}

static void elect_normally(controller *c, const tally *t) {
    elect(c, t, best_of(t, t->answered & t->trusted), NOTE_ELECTED,
          "the longest log among enough trusted witnesses");
}

static bool try_recovery(controller *c, const tally *t) {
    if (((t->witnesses | t->running) & ~t->answered) != 0) return false;
    int winner = best_of(t, t->answered);
    if (!t->election->answers[winner].damaged) {
        elect(c, t, winner, NOTE_ELECTED_IN_RECOVERY,
              "too few witnesses are trusted, so the longest log of all wins, and a record beyond "
              "it that every holder lost is given up");
        return true;
    }
    if (!t->election->reported_damage) {
        TM_LOG_ERROR("the longest log is damaged, and only an unclean election can accept it",
                     TM_TEXT("topic", t->topic->name), TM_I64("partition", t->election->id.index),
                     TM_I64("broker", t->partition->replicas[winner].broker),
                     TM_I64("log_end_offset", t->election->answers[winner].log_end.offset));
    }
    t->election->reported_damage = true;
    return false;
}

static bool allows_unclean(const controller *c, const meta_topic *topic) {
    return config_topic_resolve(&c->config->topic_defaults, topic->configs, topic->config_count)
        .unclean_leader_election_enable;
}

/* Returns when to look again if nothing else changes. */
static int64_t decide(controller *c, controller_election *election) {
    tally t = count_answers(c, election);
    if (normal_is_possible(&t)) {
        election->enough_ms = tm_min(election->enough_ms, c->now_ms);
        int64_t due_ms = election->enough_ms + STRAGGLER_MS;
        if ((t.trusted & ~t.answered) != 0 && c->now_ms < due_ms) return due_ms;
        elect_normally(c, &t);
        return TM_NEVER;
    }
    election->enough_ms = TM_NEVER;
    if (t.answered == 0 || try_recovery(c, &t) || !allows_unclean(c, t.topic)) return TM_NEVER;
    int64_t due_ms = election->opened_ms + UNCLEAN_AFTER_MS;
    if (c->now_ms < due_ms) return due_ms;
    elect(c, &t, best_of(&t, t.answered), NOTE_ELECTED_UNCLEAN,
          "unclean.leader.election.enable is true, and all records beyond this log are given up");
    return TM_NEVER;
}

void controller_decide_elections(controller *c) {
    if (c->now_ms < c->elections_due_ms) return;
    c->elections_due_ms = TM_NEVER;
    for (controller_election *election = c->elections, *next; election != NULL; election = next) {
        next = election->hh.next;
        c->elections_due_ms = tm_min(c->elections_due_ms, decide(c, election));
    }
}

controller_forced controller_force_election(controller *c, controller_partition_id id) {
    tally t = count_answers(c, find(c, id));
    if (t.running == 0) return CONTROLLER_NO_CANDIDATE;
    bool may_hear_more =
        t.answered != t.running && c->now_ms < t.election->opened_ms + UNCLEAN_AFTER_MS;
    if (t.answered == 0 || may_hear_more) return CONTROLLER_POLLING;
    if (normal_is_possible(&t)) {
        elect_normally(c, &t);
    } else {
        elect(c, &t, best_of(&t, t.answered), NOTE_ELECTED_UNCLEAN,
              "an operator asked for it, and all records beyond this log are given up");
    }
    return CONTROLLER_ELECTED;
}
