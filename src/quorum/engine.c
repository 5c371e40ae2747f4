/* The engine's life, and the quorum that it shows to its user. */
#include <utlist.h>

#include "base/logger.h"
#include "quorum/state.h"

enum { CHORES_EVERY_MS = 500, DESCRIPTORS_MAX = 8 };

static quorum_engine *engine_of(quorum *q) {
    return TM_CONTAINER_OF(q, quorum_engine, base);
}

void quorum_wake(quorum_engine *engine) {
    if (!engine->halted) tm_loop_post(engine->loop, &engine->advance);
}

void quorum_fail(quorum_engine *engine, const tm_error *err) {
    if (engine->halted) return;
    quorum_wake(engine);
    engine->failure = *err;
    engine->halted = true;
}

void quorum_fail_library(quorum_engine *engine, int status, const char *action) {
    if (engine->halted) return;
    const char *cause = engine->disk.io.errmsg;
    if (cause[0] == '\0') cause = raft_errmsg(&engine->raft);
    if (cause[0] == '\0') cause = raft_strerror(status);
    tm_error err;
    tm_fail(&err, status == RAFT_CORRUPT ? TM_CORRUPT : TM_IO,
            "could not %s the metadata log in \"%s\": %s", action, engine->directory.path, cause);
    if (status == RAFT_CORRUPT)
        tm_hint(&err, "If a majority of the voters are sound, remove that directory: this node "
                      "then copies the metadata from them.");
    quorum_fail(engine, &err);
}

static void stop_activity(quorum_engine *engine) {
    tm_loop_cancel(engine->loop, &engine->advance);
    tm_loop_schedule(engine->loop, &engine->tick, TM_NEVER);
    quorum_peer *peer;
    DL_FOREACH (engine->peers, peer) quorum_peer_close(peer);
    quorum_seeds_close(engine);
    tm_loop_schedule(engine->loop, &engine->election.stand, TM_NEVER);
}

void quorum_report_failure(quorum_engine *engine) {
    stop_activity(engine);
    engine->on_failure(engine->failure_context, &engine->failure);
}

static bool get_votes(quorum *q) {
    quorum_engine *engine = engine_of(q);
    return engine->running && !engine->stands_by && raft_role(&engine->raft) == RAFT_VOTER;
}

static void report_change(quorum_engine *engine, bool roster_changed) {
    int32_t leader = quorum_current_leader(engine);
    bool votes = get_votes(&engine->base);
    if (leader == engine->reported_leader && votes == engine->reported_votes && !roster_changed)
        return;
    if (leader != engine->reported_leader && leader != QUORUM_NO_NODE) {
        TM_LOG_INFO("the metadata quorum has a leader", TM_I64("node", leader),
                    TM_I64("term", raft_current_term(&engine->raft)));
    }
    engine->reported_leader = leader;
    engine->reported_votes = votes;
    const quorum_handler *handler = quorum_listener(engine);
    if (handler != NULL && handler->on_change != NULL) handler->on_change(engine->base.context);
}

static void advance(void *context) {
    quorum_engine *engine = context;
    if (engine->halted) {
        quorum_report_failure(engine);
        return;
    }
    quorum_joining_advance(engine);
    if (!engine->running || engine->halted) return;
    bool roster_changed = quorum_roster_advance(engine);
    quorum_leadership_advance(engine);
    report_change(engine, roster_changed);
}

static void judge_fitness(quorum_engine *engine) {
    bool can_lead =
        !engine->leadership.stepping_aside && quorum_directory_make_room(&engine->directory, 0);
    if (can_lead == engine->self.can_lead) return;
    engine->self.can_lead = can_lead;
    quorum_peers_announce(engine);
}

static void tick(void *context) {
    quorum_engine *engine = context;
    quorum_disk_check(engine);
    if (engine->halted) return;
    if (engine->running) quorum_election_tick(engine);
    if (quorum_running_ms(engine) >= engine->chores_ms) {
        engine->chores_ms = quorum_running_ms(engine) + CHORES_EVERY_MS;
        quorum_directory_refill_reserve(&engine->directory);
        judge_fitness(engine);
        quorum_peers_drop_silent_guests(engine);
        quorum_peers_keep_alive(engine);
        quorum_joining_log_wait(engine);
    }
    if (engine->halted) return;
    tm_loop_schedule(engine->loop, &engine->tick,
                     tm_loop_now_ms(engine->loop) + engine->election.tick_ms);
    quorum_wake(engine);
}

static void start(quorum *q) {
    quorum_engine *engine = engine_of(q);
    TM_ASSERT(!engine->started);
    engine->started = true;
    quorum_peer *peer;
    DL_FOREACH (engine->peers, peer) quorum_peer_start(peer);
    quorum_seeds_start(engine);
    tm_loop_schedule(engine->loop, &engine->tick, 0);
    quorum_wake(engine);
}

static void propose(quorum *q, tm_bytes entry) {
    if (!engine_of(q)->halted) quorum_leadership_propose(engine_of(q), entry);
}

static tm_uuid get_cluster_id(quorum *q) {
    return engine_of(q)->self.founding.cluster_id;
}

static void step_aside(quorum *q) {
    quorum_engine *engine = engine_of(q);
    engine->leadership.stepping_aside = true;
    judge_fitness(engine);
    if (engine->started) quorum_wake(engine);
}

static void suspect(quorum *q, int32_t node) {
    if (!engine_of(q)->halted) quorum_election_suspect(engine_of(q), node);
}

static const quorum_roster *get_roster(quorum *q) {
    return &engine_of(q)->roster;
}

static bool get_stands_by(quorum *q) {
    return engine_of(q)->stands_by;
}

static quorum_progress get_progress(quorum *q, int32_t node) {
    return quorum_leadership_progress(engine_of(q), node);
}

static tm_rc work_toward(quorum *q, quorum_change change, tm_error *obstacle) {
    return quorum_changes_wish(engine_of(q), change, obstacle);
}

static const quorum_ops ops = {.start = start,
                               .propose = propose,
                               .votes = get_votes,
                               .cluster_id = get_cluster_id,
                               .step_aside = step_aside,
                               .suspect = suspect,
                               .roster = get_roster,
                               .stands_by = get_stands_by,
                               .progress = get_progress,
                               .work_toward = work_toward};

static void engine_free(quorum_engine *engine) {
    if (engine->leadership.stage == PROPOSAL_WAITING) raft_free(engine->leadership.entry.base);
    if (engine->disk.io.impl != NULL) raft_uv_close(&engine->disk.io);
    quorum_directory_close(&engine->directory);
    tm_fs_posix_free(engine->fs);
    quorum_peer *peer, *following;
    DL_FOREACH_SAFE (engine->peers, peer, following) free(peer);
    free(engine);
}

static int by_id(const void *a, const void *b) {
    int32_t first = ((const quorum_voter *)a)->id;
    int32_t second = ((const quorum_voter *)b)->id;
    return (first > second) - (first < second);
}

static void list_voters(quorum_engine *engine, const quorum_engine_options *options) {
    quorum_voter voters[QUORUM_VOTERS_MAX];
    memcpy(voters, options->voters, options->voter_count * sizeof voters[0]);
    qsort(voters, options->voter_count, sizeof voters[0], by_id);
    TM_EACH (voter, voters, options->voter_count) {
        engine->self.voters[engine->self.voter_count++] = voter->id;
        quorum_address address = quorum_address_of(tm_str_of(voter->host), voter->port);
        if (voter->id == options->node_id) {
            engine->self.address = address;
            continue;
        }
        quorum_peer *peer = quorum_peer_add(engine, voter->id);
        peer->configured = address;
        peer->is_member = true;
    }
}

static tm_rc open_library(quorum_engine *engine, net_loop *loop, tm_error *err) {
    if (raft_version_number() < 2200)
        return tm_fail(err, TM_UNSUPPORTED, "the C-Raft library is older than 0.22");
    TM_TRY(quorum_disk_open(engine, net_loop_uv(loop), err));
    char *address = quorum_member_label(engine->self.member, NULL);
    int status = raft_init(&engine->raft, &engine->disk.io, &engine->machine.fsm,
                           engine->self.member, address);
    free(address);
    quorum_directory_refill_start_reserve(&engine->directory);
    if (status != 0) {
        tm_fail(err, status == RAFT_NOSPACE ? TM_NO_SPACE : TM_IO, "%s",
                raft_errmsg(&engine->raft));
        if (strstr(err->message, "io_setup") != NULL)
            tm_hint(err, "The metadata log needs kernel AIO: allow the io_setup system call, and "
                         "check fs.aio-max-nr.");
        return err->code;
    }
    engine->raft.tracer = NULL; /* It formats every line, even to throw it away. */
    return TM_OK;
}

tm_rc quorum_engine_open(net_loop *loop, const quorum_engine_options *options, quorum_engine **out,
                         tm_error *err) {
    quorum_library_zero_allocations();
    TM_ASSERT(options->voter_count <= QUORUM_VOTERS_MAX);
    quorum_engine *engine = TM_NEW(quorum_engine);
    engine->base.ops = &ops;
    engine->loop = net_loop_base(loop);
    engine->on_failure = options->on_failure;
    engine->failure_context = options->context;
    engine->self.member = quorum_member_new(options->node_id, tm_loop_random(engine->loop));
    engine->self.data_cluster_id = options->cluster_id;
    engine->self.can_lead = true;
    engine->self.protocol = wire_protocol_spoken();
    engine->fs = tm_fs_posix_new(DESCRIPTORS_MAX);
    engine->advance = (tm_task){.run = advance, .context = engine};
    engine->tick = (tm_timer){.run = tick, .context = engine};
    engine->reported_leader = QUORUM_NO_NODE;
    list_voters(engine, options);
    quorum_seeds_init(engine, options);
    quorum_election_init(engine, options->election_timeout_ms);
    quorum_machine_init(engine, options->snapshot_entries);
    if (quorum_directory_open(&engine->directory, engine->fs, options->directory, &engine->self,
                              err) != TM_OK ||
        open_library(engine, loop, err) != TM_OK) {
        engine_free(engine);
        return tm_wrap(err, "could not open the metadata log in \"%s\"", options->directory);
    }
    uv_idle_init(net_loop_uv(loop), &engine->closer);
    *out = engine;
    return TM_OK;
}

quorum *quorum_engine_quorum(quorum_engine *engine) {
    return &engine->base;
}

static void on_library_closed(struct raft *raft) {
    engine_free(TM_CONTAINER_OF(raft, quorum_engine, raft));
}

static void close_library(uv_handle_t *closer) {
    quorum_engine *engine = TM_CONTAINER_OF(closer, quorum_engine, closer);
    engine->running = false;
    raft_close(&engine->raft, on_library_closed);
}

/* A handler may call this from inside the library. Unlike a task, a closing handle is still seen to
 * when the loop is freed. */
void quorum_engine_close(quorum_engine *engine) {
    if (engine == NULL) return;
    engine->halted = true;
    stop_activity(engine);
    uv_close((uv_handle_t *)&engine->closer, close_library);
}
