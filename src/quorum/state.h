/* What the parts of the engine share, and nothing outside src/quorum uses.
 *
 * The library is stepped by messages, ticks and finished writes. Each step posts `advance`, which
 * looks at the outcome and makes the next request: so the library is never called from inside
 * itself, nor a handler from inside a quorum function. */
#pragma once

#include <uv.h>

#include "quorum/directory.h"

typedef struct quorum_peer {
    quorum_engine *engine;
    int32_t node;
    bool is_member; /* Until this node has a configuration, its settings say. */

    /* In our settings; in the configuration; of `outgoing`; and where it last answered. */
    quorum_address configured, recorded, dialled, reached;
    unsigned address_turn;

    /* We send on a link that we made, and believe who a voter is only from the answers there. */
    tm_link *outgoing;
    quorum_status status;
    int64_t answered_ms;
    tm_timer redial;
    int64_t redial_after_ms;
    raft_index large_index; /* Of the latest large entries or snapshot sent. */
    int64_t large_again_ms;
    const char *conflict; /* As last logged. */

    tm_link *incoming;
    quorum_status sender;
    bool owed_hello;
    int64_t heard_ms;
    tm_buf snapshot_parts;

    int64_t heard_loop_ms, caught_up_ms; /* For reports: on the loop's clock, or -1. */
    struct quorum_peer *prev, *next;
} quorum_peer;

typedef struct {
    quorum_engine *engine;
    quorum_address address;
    raft_id member; /* Who answered there, or zero. */
    tm_link *link;
    tm_timer redial;
    int64_t pause_ms;
} quorum_seed;

typedef struct {
    struct raft_io io;    /* With our functions in place of some of the library's... */
    struct raft_io stock; /* ...which are kept here. */
    struct raft_uv_transport transport;
    struct raft_tracer tracer;
    raft_io_tick_cb tick;
    raft_io_recv_cb receive;
    raft_term stored_term;
    raft_term loaded_snapshot_term;
    bool storing_snapshot;
    atomic_bool write_failed, truncating;
} quorum_disk;

typedef struct {
    struct raft_fsm fsm;
    uint64_t hash; /* Of every entry so far. */
    size_t snapshot_bytes, bytes_since_snapshot;
    unsigned snapshot_entries;
    int64_t snapshot_retry_ms;
} quorum_machine;

typedef struct {
    int64_t timeout_ms, tick_ms;
    int64_t running_ms; /* Time, but for pauses of this process. Fields in *_ms count this. */
    int64_t read_at_loop_ms;
    int64_t skipped_ms; /* How far the library's clock is ahead. */
    tm_timer stand;
    int32_t followed; /* The last other leader. */
    int64_t followed_ms, followed_loop_ms;
    bool followed_is_lost;
} quorum_election;

typedef enum {
    PROPOSAL_NONE,
    PROPOSAL_WAITING,
    PROPOSAL_SUBMITTED,
    PROPOSAL_APPLIED
} proposal_stage;

typedef struct {
    raft_term term; /* In which the barrier was submitted, or zero. */
    struct raft_barrier barrier;
    bool announced; /* Between on_lead and on_resign. */
    proposal_stage stage;
    struct raft_buffer entry;
    struct raft_apply apply;
    struct raft_change change;
    bool changing;
    quorum_change wish;
    int64_t wish_end_ms;
    struct raft_transfer transfer;
    bool transferring, stepping_aside;
    int64_t transfer_again_ms;
} quorum_leadership;

struct quorum_engine {
    quorum base;
    tm_loop *loop;
    void (*on_failure)(void *context, const tm_error *err);
    void *failure_context;

    quorum_status self;
    quorum_peer *peers; /* First those in controller.quorum.voters, by node id. */
    quorum_seed seeds[QUORUM_VOTERS_MAX];
    int32_t seed_count;
    quorum_roster roster;
    bool stands_by;
    tm_fs *fs;
    quorum_directory directory;
    struct raft raft;
    quorum_disk disk;
    quorum_machine machine;
    quorum_election election;
    quorum_leadership leadership;

    tm_task advance;
    tm_timer tick;
    int64_t chores_ms, wait_log_ms;
    int32_t reported_leader;
    bool reported_votes;

    bool started; /* By its user. */
    bool running; /* The library is. */
    bool halted;  /* Failed or closed: nothing more is done, said or stored. */
    tm_error failure;
    uv_idle_t closer;
};

/* engine.c */
void quorum_wake(quorum_engine *engine);
/* Halts, and reports engine->failure from a later turn. */
void quorum_fail(quorum_engine *engine, const tm_error *err);
void quorum_fail_library(quorum_engine *engine, int status, const char *action);
void quorum_report_failure(quorum_engine *engine); /* Now, instead. */
static inline const quorum_handler *quorum_listener(const quorum_engine *engine) {
    return engine->halted ? NULL : engine->base.handler;
}

/* joining.c */
void quorum_joining_advance(quorum_engine *engine);
void quorum_joining_log_wait(quorum_engine *engine);

/* roster.c */
bool quorum_roster_advance(quorum_engine *engine); /* Whether it or `stands_by` changed. */
const struct raft_server *quorum_find_server(const quorum_engine *engine, raft_id member);
bool quorum_peer_votes(const quorum_peer *peer); /* A fellow, whose present self has a vote. */

/* peer_set.c */
quorum_peer *quorum_peer_find(const quorum_engine *engine, int32_t node);
quorum_peer *quorum_peer_add(quorum_engine *engine, int32_t node);
TM_MUST_USE tm_rc quorum_peer_admit(quorum_engine *engine, const quorum_status *caller,
                                    quorum_peer **out, tm_error *err);
void quorum_peers_drop_silent_guests(quorum_engine *engine);
quorum_address quorum_peer_next_address(quorum_peer *peer);

/* seeds.c */
void quorum_seeds_init(quorum_engine *engine, const quorum_engine_options *options);
void quorum_seeds_start(quorum_engine *engine);
void quorum_seeds_close(quorum_engine *engine);

/* peers.c */
void quorum_peer_start(quorum_peer *peer);
void quorum_peer_close(quorum_peer *peer);
void quorum_peers_announce(quorum_engine *engine); /* After `self` has changed. */
void quorum_peers_keep_alive(quorum_engine *engine);
void quorum_peers_send(quorum_engine *engine, const struct raft_message *message);
bool quorum_peer_is_fellow(const quorum_peer *peer); /* Reached, and of this cluster. */

/* disk.c */
TM_MUST_USE tm_rc quorum_disk_open(quorum_engine *engine, uv_loop_t *loop, tm_error *err);
bool quorum_disk_can_append(quorum_engine *engine, size_t bytes);
void quorum_disk_check(quorum_engine *engine); /* Fails the engine if a write has failed. */

/* receive.c. Takes the message. */
void quorum_receive(quorum_engine *engine, struct raft_message *message);

/* machine.c */
void quorum_machine_init(quorum_engine *engine, int32_t snapshot_entries);
struct raft_buffer quorum_machine_wrap(const quorum_machine *machine, tm_bytes entry);

/* election.c */
void quorum_election_init(quorum_engine *engine, int32_t timeout_ms);
int64_t quorum_running_ms(quorum_engine *engine);
int32_t quorum_current_leader(quorum_engine *engine);
void quorum_election_tick(quorum_engine *engine);
void quorum_election_heard_leader(quorum_engine *engine, int32_t node);
void quorum_election_suspect(quorum_engine *engine, int32_t node);
void quorum_election_hasten(quorum_engine *engine); /* Stands soon, if nobody leads by then. */
bool quorum_election_leader_is_lost(quorum_engine *engine);

/* leadership.c */
void quorum_leadership_advance(quorum_engine *engine);
void quorum_leadership_propose(quorum_engine *engine, tm_bytes entry);
void quorum_leadership_before_apply(quorum_engine *engine);
void quorum_leadership_hand_over(quorum_engine *engine, const char *cause); /* If it can. */
quorum_progress quorum_leadership_progress(quorum_engine *engine, int32_t node);

/* changes.c. For a leader. */
void quorum_changes_advance(quorum_engine *engine);
TM_MUST_USE tm_rc quorum_changes_wish(quorum_engine *engine, quorum_change change, tm_error *err);
