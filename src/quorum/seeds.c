/* controller.quorum.bootstrap.servers gives addresses and no ids, so each address is asked who it
 * is. One that has answered counts like an entry of controller.quorum.voters. */
#include <strings.h>

#include "base/logger.h"
#include "config/address.h"
#include "quorum/messages.h"
#include "quorum/state.h"

enum { REDIAL_MS_MIN = 10, REDIAL_MS_MAX = 500, UNANSWERED_MS_MAX = 3000 };

static void hang_up(quorum_seed *seed) {
    if (seed->link != NULL) tm_link_close(seed->link);
    seed->link = NULL;
    tm_loop_schedule(seed->engine->loop, &seed->redial, TM_NEVER);
}

static void retry(quorum_seed *seed) {
    tm_loop *loop = seed->engine->loop;
    seed->pause_ms = tm_min(tm_max(2 * seed->pause_ms, REDIAL_MS_MIN), REDIAL_MS_MAX);
    tm_loop_schedule(loop, &seed->redial, tm_loop_now_ms(loop) + seed->pause_ms);
}

static bool are_twins(raft_id a, raft_id b) {
    return a != 0 && a != b && quorum_member_node(a) == quorum_member_node(b);
}

static tm_rc check_is_unique(const quorum_engine *engine, raft_id member, tm_error *err) {
    bool has_twin = are_twins(engine->self.member, member);
    TM_EACH (seed, engine->seeds, engine->seed_count) has_twin |= are_twins(seed->member, member);
    if (!has_twin) return TM_OK;
    return tm_fail(err, TM_INVALID, "its node.id, %d, is another controller's too",
                   quorum_member_node(member));
}

static void list_voter(quorum_status *self, int32_t node) {
    int32_t at = self->voter_count++;
    for (; at > 0 && self->voters[at - 1] > node; at--) self->voters[at] = self->voters[at - 1];
    self->voters[at] = node;
}

static void adopt(quorum_engine *engine, const quorum_seed *seed) {
    int32_t node = quorum_member_node(seed->member);
    if (seed->member == engine->self.member) return;
    quorum_peer *peer = quorum_peer_find(engine, node);
    bool has_room = engine->self.voter_count < QUORUM_VOTERS_MAX;
    if (peer == NULL) {
        if (!has_room) return; /* So this node is not listed, and any of the others will do. */
        list_voter(&engine->self, node);
        peer = quorum_peer_add(engine, node);
        peer->is_member = !engine->running;
    }
    peer->configured = seed->address;
}

static bool is_own_name(const quorum_engine *engine, const quorum_seed *seed) {
    return config_host_is_loopback(seed->address.host) ||
           strcasecmp(seed->address.host, engine->self.address.host) == 0;
}

/* A node that the list leaves out is a later addition, and never founds a cluster. Nor does one
 * whose only address may stand for several controllers, each of which could reach itself there. */
static void conclude(quorum_engine *engine) {
    const quorum_seed *own = NULL;
    TM_EACH (seed, engine->seeds, engine->seed_count) {
        if (seed->member == 0) return;
        if (seed->member == engine->self.member) own = seed;
    }
    if (own == NULL) return;
    if (engine->self.voter_count > 1 || is_own_name(engine, own)) {
        engine->self.address = own->address;
        engine->self.is_seeking = false;
    } else if (!engine->running) {
        TM_LOG_ERROR("founding no cluster: other controllers may share the one bootstrap server",
                     TM_STR("host", own->address.host),
                     TM_STR("hint", "List each controller's own address. If this is the only "
                                    "one, give that host in advertised.listeners."));
    }
}

static void on_answer(void *context, uint8_t *frame, size_t size) {
    quorum_seed *seed = context;
    quorum_engine *engine = seed->engine;
    quorum_status status;
    tm_error err;
    bool is_sound = quorum_read_hello((tm_bytes){frame, size}, &status, &err) == TM_OK &&
                    check_is_unique(engine, status.member, &err) == TM_OK;
    if (!is_sound) {
        TM_LOG_ERROR("ignoring one of controller.quorum.bootstrap.servers",
                     TM_STR("address", seed->link->peer), TM_STR("cause", err.message));
        hang_up(seed);
        retry(seed);
        return;
    }
    hang_up(seed);
    seed->member = status.member;
    adopt(engine, seed);
    conclude(engine);
    quorum_peers_announce(engine);
    quorum_wake(engine);
}

static void on_close(void *context, tm_link_end why TM_UNUSED) {
    quorum_seed *seed = context;
    seed->link = NULL;
    retry(seed);
}

static void dial(void *context) {
    static const tm_link_handler handler = {.on_frame = on_answer, .on_close = on_close};
    quorum_seed *seed = context;
    tm_loop *loop = seed->engine->loop;
    hang_up(seed);
    seed->link = tm_loop_dial(loop, TM_TO_CONTROLLER, seed->address.host, seed->address.port,
                              &handler, seed, QUORUM_HELLO_BYTES_MAX);
    quorum_send_who(seed->link);
    tm_loop_schedule(loop, &seed->redial, tm_loop_now_ms(loop) + UNANSWERED_MS_MAX);
}

void quorum_seeds_init(quorum_engine *engine, const quorum_engine_options *options) {
    TM_ASSERT(options->seed_count <= QUORUM_VOTERS_MAX);
    TM_EACH (given, options->seeds, options->seed_count) {
        quorum_seed *seed = &engine->seeds[engine->seed_count++];
        *seed = (quorum_seed){.engine = engine,
                              .address = quorum_address_of(tm_str_of(given->host), given->port),
                              .redial = {.run = dial, .context = seed}};
    }
    engine->self.is_seeking = engine->seed_count > 0;
}

void quorum_seeds_start(quorum_engine *engine) {
    TM_EACH (seed, engine->seeds, engine->seed_count) {
        tm_loop_schedule(engine->loop, &seed->redial, 0);
    }
}

void quorum_seeds_close(quorum_engine *engine) {
    TM_EACH (seed, engine->seeds, engine->seed_count) hang_up(seed);
}
