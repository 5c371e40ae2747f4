/* From an open directory to a running library: founding a cluster, or taking up another's. */
#include <utlist.h>

#include "base/logger.h"
#include "quorum/state.h"

enum { INSTALL_TIMEOUT_MS = 2000, WAIT_LOG_FIRST_MS = 1000, WAIT_LOG_EVERY_MS = 10000 };

static int bootstrap(quorum_engine *engine, const quorum_founding *founding) {
    struct raft_configuration configuration;
    raft_configuration_init(&configuration);
    TM_EACH (member, founding->members, founding->member_count)
        TM_ASSERT(quorum_configuration_add(&configuration, *member, NULL, RAFT_VOTER) == 0);
    int status = raft_bootstrap(&engine->raft, &configuration);
    raft_configuration_close(&configuration);
    return status;
}

static void take_up(quorum_engine *engine, const quorum_founding *founding) {
    quorum_disk *disk = &engine->disk;
    bool is_founder = quorum_founding_includes(founding, engine->self.member);
    int status = is_founder ? bootstrap(engine, founding) : disk->stock.set_term(&disk->io, 1);
    /* Votes alternate between two files. With both in place, a full disk cannot stop one. */
    if (status == 0) status = disk->stock.set_term(&disk->io, 1);
    if (status != 0) {
        quorum_fail_library(engine, status, "create");
        return;
    }
    tm_error err;
    engine->self.founding = *founding;
    if (quorum_directory_store(&engine->directory, &engine->self, &err) != TM_OK) {
        quorum_fail(engine, &err);
        return;
    }
    tm_uuid_text cluster_id = tm_uuid_format(founding->cluster_id);
    if (is_founder) {
        TM_LOG_INFO("founded the metadata quorum", TM_STR("cluster_id", cluster_id.text));
    } else {
        TM_LOG_INFO("joining the metadata quorum with an empty log",
                    TM_STR("cluster_id", cluster_id.text));
    }
}

static void fail_as_lost(quorum_engine *engine) {
    tm_error err;
    tm_fail(&err, TM_NOT_FOUND,
            "this node's data belongs to cluster %s, whose metadata log is neither in \"%s\" nor "
            "on any other voter",
            tm_uuid_format(engine->self.data_cluster_id).text, engine->directory.path);
    tm_hint(&err, "Check metadata.log.dir, or restore that directory. To found a new, empty "
                  "cluster, move every node's data away first.");
    quorum_fail(engine, &err);
}

static void run_library(quorum_engine *engine) {
    struct raft *raft = &engine->raft;
    /* Later than our own timer (election.c). It is also how long a leader awaits a majority. */
    raft_set_election_timeout(raft, (unsigned)(engine->election.timeout_ms * 3 / 2));
    /* Every tick sends a heartbeat, and no proposal waits for one to fall due. */
    raft_set_heartbeat_timeout(raft, 0);
    raft_set_install_snapshot_timeout(raft, INSTALL_TIMEOUT_MS);
    raft_set_pre_vote(raft, true);
    raft_set_capacity_threshold(raft, 0); /* We judge the room ourselves. */
    raft_set_snapshot_threshold(raft, engine->machine.snapshot_entries);
    int status = raft_start(raft);
    if (status != 0) quorum_fail_library(engine, status, "load");
    if (engine->halted) return;
    engine->running = true;
    quorum_peers_announce(engine);
    quorum_election_hasten(engine);
}

/* When most voters have a cluster that we cannot be in, it is we who are wrong. */
static void fail_if_outcast(quorum_engine *engine) {
    int32_t voters = 1, against = 0;
    const quorum_peer *witness = NULL;
    quorum_peer *peer;
    DL_FOREACH (engine->peers, peer) {
        voters += peer->is_member;
        if (!peer->is_member || peer->conflict == NULL ||
            !quorum_is_founded(&peer->status.founding))
            continue;
        against++;
        witness = peer;
    }
    if (witness == NULL || against <= voters / 2) return;
    tm_error err;
    tm_fail(&err, TM_INVALID, "this node cannot join cluster %s of voter %d: %s",
            tm_uuid_format(witness->status.founding.cluster_id).text, witness->node,
            witness->conflict);
    if (wire_protocol_overlap(engine->self.protocol, witness->status.protocol)) {
        tm_hint(&err, "Check controller.quorum.voters and the data directories of this node.");
    } else {
        tm_hint(&err,
                "This node speaks protocol version %s, and that one %s. Run a release that has one "
                "in common with it.",
                wire_protocol_format(engine->self.protocol).text,
                wire_protocol_format(witness->status.protocol).text);
    }
    quorum_fail(engine, &err);
}

void quorum_joining_advance(quorum_engine *engine) {
    fail_if_outcast(engine);
    if (engine->running || engine->halted) return;
    if (!quorum_is_founded(&engine->self.founding)) {
        quorum_status others[QUORUM_VOTERS_MAX - 1];
        quorum_status *next = others;
        quorum_peer *peer;
        DL_FOREACH (engine->peers, peer) *next++ = peer->status;
        tm_uuid fresh =
            tm_uuid_from_random(tm_loop_random(engine->loop), tm_loop_random(engine->loop));
        quorum_founding founding;
        quorum_founding_verdict verdict =
            quorum_founding_decide(&engine->self, others, fresh, &founding);
        if (verdict == QUORUM_FOUNDING_LOST) fail_as_lost(engine);
        if (verdict != QUORUM_FOUNDING_READY) return;
        take_up(engine, &founding);
    }
    if (!engine->halted) run_library(engine);
}

void quorum_joining_log_wait(quorum_engine *engine) {
    int64_t now = quorum_running_ms(engine);
    if (quorum_current_leader(engine) != QUORUM_NO_NODE || engine->stands_by) {
        engine->wait_log_ms = 0;
        return;
    }
    if (engine->wait_log_ms == 0) engine->wait_log_ms = now + WAIT_LOG_FIRST_MS;
    if (now < engine->wait_log_ms) return;
    engine->wait_log_ms = now + WAIT_LOG_EVERY_MS;
    tm_buf absent = {0};
    quorum_peer *peer;
    DL_FOREACH (engine->peers, peer) {
        if (peer->is_member && (peer->status.member == 0 || peer->conflict != NULL))
            tm_buf_format(&absent, "%s%d", absent.size > 0 ? "," : "", peer->node);
    }
    TM_EACH (seed, engine->seeds, engine->seed_count) {
        if (seed->member == 0)
            tm_buf_format(&absent, "%s%s:%u", absent.size > 0 ? "," : "", seed->address.host,
                          seed->address.port);
    }
    const char *nodes = absent.size > 0 ? (const char *)absent.data : "none";
    if (engine->running) {
        TM_LOG_WARN("no controller: waiting for a majority of the voters that have the metadata",
                    TM_STR("absent", nodes));
    } else {
        TM_LOG_INFO("waiting for a voter with the metadata, or for all to found a cluster",
                    TM_STR("absent", nodes));
    }
    tm_buf_free(&absent);
}
