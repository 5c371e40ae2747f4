#include "sim/world/quorum_model.h"

#include "sim/check/check.h"
#include "sim/world/network.h"

enum { TICK_US = 25 * SIM_MS, ELECTION_US = 200 * SIM_MS };

typedef enum { NO_PROPOSAL, REPLICATING, COMMITTED, REFUSED } proposal_state;

/* What a voter keeps across restarts. */
typedef struct {
    bool wiped, knows_cluster;
    size_t snapshot_index;
    tm_buf snapshot;
} stored;

typedef struct {
    quorum base;
    int id;
    stored disk;
    sim_loop *loop; /* NULL while it is down. */
    tm_task deliver;
    bool started, steps_aside, changed;
    size_t applied, known; /* How many entries it has applied, and knows to be committed. */
    int follows;
    int64_t heard_us, timeout_us; /* A leader hears from a majority; a follower from the leader. */
    bool suspects;
    quorum_term last_followed;
    int64_t term, told_term; /* In which it thinks that it leads, and has said so; or zero. */
    proposal_state proposal;
} voter;

static struct {
    voter all[SIM_NODES_MAX];
    voter *voters;
    int count;
    TM_VEC(tm_buf) log;
    tm_uuid cluster_id;
    int64_t term;
    voter *leader; /* Of that term, until it resigns or ends. */
    bool has_open_entry, refusing;
    tm_buf open_entry; /* Written by the leader, and not yet committed. */
    int64_t commit_us;
    tm_timer tick;
} model;

#define EACH_VOTER(v) TM_EACH (v, model.voters, model.count)

static bool runs(const voter *v) {
    return v->started && !sim_hosts[v->id].paused && sim.now_us >= v->loop->stalled_until_us;
}

static bool hears(const voter *from, const voter *to) {
    return runs(from) && runs(to) && (sim_network_path(from->id, to->id).cut & SIM_VOTES) == 0;
}

static void notify(voter *v) {
    tm_loop_post(&v->loop->base, &v->deliver);
}

static void follow(voter *v, int leader) {
    if (v->follows == leader) return;
    v->follows = leader;
    v->changed = true;
    notify(v);
}

static void reset_timeout(voter *v) {
    v->heard_us = sim.now_us;
    v->suspects = false;
}

/* ---- Committing ---- */

static void commit_open_entry(void) {
    TM_VEC_PUSH(&model.log, model.open_entry);
    model.open_entry = (tm_buf){0};
    model.has_open_entry = false;
    sim_check_entry(tm_buf_bytes(&model.log.items[model.log.count - 1]));
}

static void resign(voter *v) {
    if (model.leader == v) model.leader = NULL;
    v->term = 0;
    reset_timeout(v);
    follow(v, QUORUM_NO_NODE);
}

static void reach(voter *leader, voter *v) {
    /* A deposed leader may take a while to hear of it. */
    if (v->term != 0 && !sim.calm && sim_percent(60)) return;
    if (v->term != 0) resign(v);
    reset_timeout(v);
    follow(v, leader->id);
    v->last_followed = (quorum_term){.previous_leader = leader->id,
                                     .previous_heard_ms = sim_host_ms(v->id, sim.now_us)};
    if (v->known == model.log.count && v->disk.knows_cluster && !v->disk.wiped) return;
    v->known = model.log.count;
    notify(v);
}

static bool has_majority(const voter *v, bool for_election) {
    int count = 0;
    EACH_VOTER(other) {
        /* Pre-vote: whoever still hears a leader supports nobody else. */
        bool loyal = for_election && other != v && !other->suspects &&
                     other->follows != QUORUM_NO_NODE && sim.now_us - other->heard_us < ELECTION_US;
        count += !other->disk.wiped && !loyal && hears(v, other) && hears(other, v);
    }
    return 2 * count > model.count;
}

static void replicate(voter *leader) {
    EACH_VOTER(v) {
        if (v != leader && hears(leader, v)) reach(leader, v);
    }
    if (!has_majority(leader, false)) return;
    reset_timeout(leader);
    if (!model.has_open_entry || sim.now_us < model.commit_us) return;
    commit_open_entry();
    leader->known = model.log.count;
    leader->proposal = COMMITTED;
    notify(leader);
}

/* ---- Elections ---- */

static void elect(voter *v) {
    SIM_TRACE(v->id, "wins the quorum's term %" PRId64, model.term + 1);
    if (model.term == 0)
        model.cluster_id = tm_uuid_from_random(sim.plan->seed, rng_next(&sim.chance));
    if (model.has_open_entry && sim_percent(50)) commit_open_entry();
    model.has_open_entry = false;
    tm_buf_free(&model.open_entry);
    model.leader = v;
    v->term = ++model.term;
    v->known = model.log.count;
    v->timeout_us = sim_range(ELECTION_US, 2 * ELECTION_US);
    reset_timeout(v);
    follow(v, v->id);
    notify(v);
    sim_note(SIM_NEW_CONTROLLER, v->id);
}

static bool may_stand(const voter *v) {
    return runs(v) && !v->disk.wiped && v->term == 0 && v->told_term == 0;
}

static void pass_leadership_on(voter *leader) {
    EACH_VOTER(v) {
        if (!may_stand(v) || v->steps_aside || !hears(leader, v) || !has_majority(v, false))
            continue;
        resign(leader);
        elect(v);
        return;
    }
}

static void watch_the_leader(voter *v) {
    bool alone = model.count == 1 || model.term == 0;
    if (!v->suspects && !alone && sim.now_us - v->heard_us < v->timeout_us) return;
    follow(v, QUORUM_NO_NODE);
    if (may_stand(v) && has_majority(v, true)) elect(v);
}

static void on_tick(void *context TM_UNUSED) {
    if (model.leader != NULL && runs(model.leader)) replicate(model.leader);
    if (model.leader != NULL && model.leader->steps_aside && !model.has_open_entry)
        pass_leadership_on(model.leader);
    int first = (int)sim_range(0, model.count - 1);
    for (int i = 0; i < model.count; i++) {
        voter *v = &model.voters[(first + i) % model.count];
        if (!runs(v)) {
            /* A leader that wakes does not know that it slept. */
            if (v->term != 0) v->heard_us = sim.now_us - ELECTION_US;
        } else if (v->term == 0) {
            watch_the_leader(v);
        } else if (sim.now_us - v->heard_us >= 2 * ELECTION_US) {
            resign(v);
        }
    }
    bool commits_soon = model.has_open_entry && model.commit_us > sim.now_us;
    sim_at(&model.tick, tm_min(sim.now_us + TICK_US, commits_soon ? model.commit_us : TM_NEVER));
}

/* ---- What a voter is told, on its own loop ---- */

static void restore(voter *v) {
    SIM_REQUIRE(v->base.handler->restore(v->base.context, tm_buf_bytes(&v->disk.snapshot)),
                "quorum", "node %d cannot read a snapshot", v->id);
    v->applied = v->disk.snapshot_index;
    v->known = tm_max_size(v->known, v->applied);
    sim_note(SIM_SNAPSHOT_RESTORED, v->id);
}

static void take_snapshot(voter *v) {
    stored *own = &v->disk;
    own->snapshot.size = 0;
    own->snapshot_index = v->applied;
    v->base.handler->snapshot(v->base.context, &own->snapshot);
    EACH_VOTER(other) {
        const tm_buf *theirs = &other->disk.snapshot;
        if (other->disk.snapshot_index != v->applied) continue;
        SIM_REQUIRE(theirs->size == own->snapshot.size &&
                        memcmp(theirs->data, own->snapshot.data, theirs->size) == 0,
                    "quorum", "nodes %d and %d differ after entry %zu", v->id, other->id,
                    v->applied);
    }
}

static void catch_up(voter *v) {
    const stored *source = v->follows != QUORUM_NO_NODE ? &model.all[v->follows].disk : &v->disk;
    if (source->snapshot_index > tm_max_size(v->applied + 1, v->disk.snapshot_index) &&
        source->snapshot_index <= v->known) {
        v->disk.snapshot.size = 0;
        tm_buf_append(&v->disk.snapshot, source->snapshot.data, source->snapshot.size);
        v->disk.snapshot_index = source->snapshot_index;
    }
    if (v->disk.snapshot_index > v->applied) restore(v);
    while (v->applied < v->known) {
        v->base.handler->apply(v->base.context, tm_buf_bytes(&model.log.items[v->applied++]));
        if (v->applied % (size_t)sim.plan->snapshot_entries == 0) take_snapshot(v);
    }
}

static void end_leadership(voter *v) {
    bool was_open = v->proposal != NO_PROPOSAL;
    v->proposal = NO_PROPOSAL;
    if (was_open) {
        sim_note(SIM_OUTCOME_UNKNOWN, v->id);
        v->base.handler->on_outcome(v->base.context, QUORUM_UNKNOWN);
    }
    v->told_term = 0;
    v->base.handler->on_resign(v->base.context);
}

static void deliver(void *context) {
    voter *v = context;
    const quorum_handler *handler = v->base.handler;
    if (handler == NULL) return;
    if (v->told_term != 0 && v->told_term != v->term) end_leadership(v);
    if (v->follows != QUORUM_NO_NODE) {
        v->changed |= !v->disk.knows_cluster || v->disk.wiped;
        v->disk.knows_cluster = true;
        v->disk.wiped = false;
    }
    catch_up(v);
    if (v->proposal == COMMITTED || v->proposal == REFUSED) {
        quorum_outcome outcome = v->proposal == COMMITTED ? QUORUM_COMMITTED : QUORUM_REFUSED;
        v->proposal = NO_PROPOSAL;
        handler->on_outcome(v->base.context, outcome);
    }
    if (v->term != v->told_term) {
        quorum_term term = v->last_followed;
        term.epoch = v->told_term = v->term;
        handler->on_lead(v->base.context, &term);
    }
    if (v->changed && handler->on_change != NULL) handler->on_change(v->base.context);
    v->changed = false;
}

/* ---- The interface ---- */

static void start(quorum *q) {
    voter *v = (voter *)q;
    v->started = v->changed = true;
    notify(v);
}

static void propose(quorum *q, tm_bytes entry) {
    voter *v = (voter *)q;
    SIM_REQUIRE(v->told_term != 0 && v->proposal == NO_PROPOSAL, "quorum",
                "node %d proposed out of turn", v->id);
    v->proposal = REPLICATING;
    if (model.leader != v || v->told_term != model.term) return;
    if (model.refusing) {
        v->proposal = REFUSED;
        notify(v);
        return;
    }
    model.has_open_entry = true;
    tm_buf_append(&model.open_entry, entry.data, entry.size);
    model.commit_us =
        sim.now_us +
        sim_delay(sim.plan->disk_us + (model.count > 1 ? 2 * sim.plan->network_us : 0)) +
        sim_hosts[v->id].slow_disk_us;
    sim_at(&model.tick, tm_min(model.tick.due_ms, model.commit_us));
}

static bool votes(quorum *q) {
    return ((voter *)q)->disk.knows_cluster;
}

static tm_uuid cluster_id(quorum *q) {
    return votes(q) ? model.cluster_id : (tm_uuid){0};
}

static void step_aside(quorum *q) {
    ((voter *)q)->steps_aside = true;
}

static void suspect(quorum *q, int32_t id) {
    voter *v = (voter *)q;
    if (v->follows == id && id != v->id) v->suspects = true;
}

quorum *sim_quorum_attach(int id, sim_loop *control) {
    static const quorum_ops ops = {start, propose, votes, cluster_id, step_aside, suspect};
    voter *v = &model.all[id];
    *v = (voter){
        .base = {&ops},
        .id = id,
        .disk = v->disk,
        .loop = control,
        .deliver = {deliver, v},
        .follows = QUORUM_NO_NODE,
        .heard_us = sim.now_us,
        .timeout_us = sim_range(ELECTION_US, 2 * ELECTION_US),
        .last_followed = {.previous_leader = QUORUM_NO_NODE},
    };
    return &v->base;
}

void sim_quorum_detach(int id) {
    voter *v = &model.all[id];
    if (model.leader == v) model.leader = NULL;
    *v = (voter){.id = id, .disk = v->disk, .follows = QUORUM_NO_NODE};
}

int sim_quorum_leader(void) {
    return model.leader != NULL ? model.leader->id : SIM_NO_HOST;
}

void sim_quorum_elect(int id) {
    if (may_stand(&model.all[id]) && has_majority(&model.all[id], false)) elect(&model.all[id]);
}

void sim_quorum_refuse_entries(bool refusing) {
    if (refusing != model.refusing)
        SIM_TRACE(SIM_NO_HOST, "the quorum %s entries", refusing ? "REFUSES" : "takes");
    model.refusing = refusing;
}

void sim_quorum_wipe(int id) {
    int others = 0;
    EACH_VOTER(v) others += v->id != id && !v->disk.wiped;
    if (2 * others <= model.count) return;
    SIM_TRACE(id, "LOSES ITS VOTE and metadata log");
    tm_buf_free(&model.all[id].disk.snapshot);
    model.all[id].disk = (stored){.wiped = true};
}

void sim_quorum_begin(void) {
    memset(&model, 0, sizeof model);
    for (int id = 0; id < SIM_NODES_MAX; id++) sim_quorum_detach(id);
    model.count = sim.plan->voter_count;
    model.voters = &model.all[sim.plan->node_count - model.count];
    model.tick.run = on_tick;
    sim_after(&model.tick, SIM_MS);
}

void sim_quorum_end(void) {
    sim_cancel(&model.tick);
    EACH_VOTER(v) tm_buf_free(&v->disk.snapshot);
    TM_EACH (entry, model.log.items, model.log.count) tm_buf_free(entry);
    TM_VEC_FREE(&model.log);
    tm_buf_free(&model.open_entry);
}
