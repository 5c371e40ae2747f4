#include "fuzz/targets/voter_rig.h"

#include <unistd.h>

#include "fuzz/engine/target.h"
#include "quorum/messages.h"
#include "support/rng.h"

enum { SELF = 2, TICK_MS = 50, SNAPSHOT_ENTRIES = 4, DISK_LOOKS_MAX = 100000, LINKS_MAX = 64 };

static const quorum_voter voters[] = {{1, "n1", 1}, {SELF, "n2", 2}, {3, "n3", 3}};

typedef struct {
    tm_link base;
    bool is_open;
    uint16_t port; /* That it was made to; zero if it was accepted. */
} end_of_link;

static struct {
    char *directory;
    net_loop *loop;
    tm_loop_driver driver;
    int64_t now_ms;
    rng chance;
    quorum_engine *engine;
    quorum_status others[VOTER_OTHERS];
    end_of_link accepted[VOTER_OTHERS], made[LINKS_MAX];
    bool may_propose, leads;
    size_t applied;
} rig;

/* ---- The world around it ---- */

static void link_send(tm_link *link TM_UNUSED, tm_frame *frame) {
    tm_frame_free(frame);
}

static void link_pause(tm_link *link TM_UNUSED, bool paused TM_UNUSED) {}

static void link_close(tm_link *link) {
    FUZZ_REQUIRE(((end_of_link *)link)->is_open);
    ((end_of_link *)link)->is_open = false;
}

static tm_link *open_link(end_of_link *link, uint16_t port) {
    static const tm_link_ops ops = {link_send, link_pause, link_close};
    *link = (end_of_link){{.ops = &ops, .peer = "voter"}, true, port};
    return &link->base;
}

static tm_link *connect_to(tm_loop *loop TM_UNUSED, const char *host TM_UNUSED, uint16_t port) {
    end_of_link *link = rig.made;
    while (link->is_open) FUZZ_REQUIRE(++link < rig.made + LINKS_MAX);
    return open_link(link, port);
}

static int64_t now_ms(tm_loop *loop TM_UNUSED) {
    return rig.now_ms;
}

static uint64_t draw(tm_loop *loop TM_UNUSED) {
    return rng_next(&rig.chance);
}

static void apply(void *context TM_UNUSED, tm_bytes entry TM_UNUSED) {
    rig.applied++;
}

static void snapshot(void *context TM_UNUSED, tm_buf *out) {
    tm_store_be64(tm_buf_extend(out, sizeof(uint64_t)), rig.applied);
}

static bool restore(void *context TM_UNUSED, tm_bytes bytes) {
    if (bytes.size == sizeof(uint64_t)) rig.applied = tm_load_be64(bytes.data);
    return bytes.size == sizeof(uint64_t);
}

static void on_lead(void *context TM_UNUSED, const quorum_term *term TM_UNUSED) {
    FUZZ_REQUIRE(!rig.leads);
    rig.leads = rig.may_propose = true;
}

static void on_resign(void *context TM_UNUSED) {
    FUZZ_REQUIRE(rig.leads);
    rig.leads = false;
}

static void on_outcome(void *context TM_UNUSED, quorum_outcome outcome) {
    FUZZ_REQUIRE(!rig.may_propose);
    rig.may_propose = outcome != QUORUM_UNKNOWN;
}

static void on_failure(void *context TM_UNUSED, const tm_error *err) {
    fuzz_require_printable(err->message);
}

/* ---- Running it ---- */

static bool is_writing(void) {
    quorum_engine *engine = rig.engine;
    return net_loop_uv(rig.loop)->active_reqs.count > 0 ||
           (engine != NULL && engine->running && !engine->halted &&
            (engine->disk.storing_snapshot ||
             engine->raft.last_stored < raft_last_index(&engine->raft)));
}

/* The disk takes no time on the voter's clock, so that an input does the same at each run. */
static void settle(void) {
    tm_loop *loop = net_loop_base(rig.loop);
    for (int looks = 0; looks == 0 || is_writing() || loop->tasks != NULL; looks++) {
        FUZZ_REQUIRE(looks < DISK_LOOKS_MAX);
        if (looks > 0 && loop->tasks == NULL) usleep(100);
        tm_loop_run_timers(loop);
        tm_loop_run_tasks(loop);
        uv_run(net_loop_uv(rig.loop), UV_RUN_NOWAIT);
    }
}

static tm_buf last_hello;

static void keep_hello(tm_link *link TM_UNUSED, tm_frame *frame) {
    tm_buf_free(&last_hello);
    last_hello = frame->bytes;
}

static tm_bytes hello_of(int other) {
    static const tm_link_ops ops = {keep_hello};
    quorum_send_hello(&(tm_link){&ops}, &rig.others[other]);
    return tm_buf_bytes(&last_hello);
}

static void deliver(end_of_link *link, tm_bytes frame) {
    uint8_t *bytes = tm_copy(frame.data, frame.size);
    link->base.handler->on_frame(link->base.context, bytes, frame.size);
    free(bytes);
}

void voter_tell(int other, bool as_answer, tm_bytes frame) {
    if (rig.engine == NULL) return;
    end_of_link *accepted = &rig.accepted[other];
    if (as_answer) {
        TM_EACH (link, rig.made, LINKS_MAX) {
            if (link->is_open && link->port == rig.others[other].address.port) deliver(link, frame);
        }
    } else if (accepted->is_open) {
        deliver(accepted, frame);
    } else {
        quorum_engine_accept(rig.engine, open_link(accepted, 0), frame.data, frame.size);
    }
    settle();
}

static void greet(void) {
    for (int other = 0; other < VOTER_OTHERS; other++) {
        if (!rig.accepted[other].is_open) voter_tell(other, false, hello_of(other));
        voter_tell(other, true, hello_of(other));
    }
}

void voter_pass(int64_t duration_ms) {
    for (; duration_ms > 0; duration_ms -= TICK_MS) {
        rig.now_ms += tm_min(duration_ms, TICK_MS);
        settle();
    }
    greet();
}

void voter_propose(tm_bytes entry) {
    if (!rig.leads || !rig.may_propose) return;
    rig.may_propose = false;
    quorum_propose(quorum_engine_quorum(rig.engine), entry);
    settle();
}

void voter_remove(int other) {
    tm_error obstacle;
    quorum_change change = {quorum_member_node(rig.others[other].member), .removes = true};
    if (!rig.leads) return;
    if (quorum_work_toward(quorum_engine_quorum(rig.engine), change, &obstacle) != TM_OK)
        fuzz_require_printable(obstacle.message);
    settle();
}

static void open_engine(void) {
    static const quorum_handler handler = {apply,   snapshot,  restore,
                                           on_lead, on_resign, on_outcome};
    tm_error err;
    FUZZ_OK(net_loop_new("voter", NULL, &rig.loop, &err), &err);
    tm_loop *loop = net_loop_base(rig.loop);
    rig.driver = *loop->driver;
    rig.driver.connect = connect_to;
    rig.driver.now_ms = now_ms;
    rig.driver.random = draw;
    loop->driver = &rig.driver;
    quorum_engine_options options = {rig.directory,
                                     SELF,
                                     voters,
                                     TM_COUNT(voters),
                                     .snapshot_entries = SNAPSHOT_ENTRIES,
                                     .on_failure = on_failure};
    if (quorum_engine_open(rig.loop, &options, &rig.engine, &err) != TM_OK) {
        fuzz_require_printable(err.message);
        return;
    }
    quorum_start(quorum_engine_quorum(rig.engine), &handler, NULL);
    settle();
}

static void close_engine(void) {
    quorum_engine_close(rig.engine);
    net_loop_free(rig.loop);
    rig.engine = NULL;
    rig.leads = false;
    rig.applied = 0;
}

void voter_begin(void) {
    memset(&rig, 0, sizeof rig);
    rig.directory = fuzz_directory_new();
    open_engine();
    FUZZ_REQUIRE(rig.engine != NULL);
    quorum_founding founding = {
        {{1}}, {quorum_member_new(1, 1), rig.engine->self.member, quorum_member_new(3, 1)}, 3};
    for (int other = 0; other < VOTER_OTHERS; other++) {
        const quorum_voter *voter = &voters[2 * other];
        rig.others[other] = rig.engine->self;
        rig.others[other].member = founding.members[2 * other];
        rig.others[other].founding = founding;
        rig.others[other].address = quorum_address_of(tm_str_of(voter->host), voter->port);
    }
    greet();
    FUZZ_REQUIRE(rig.engine->running);
}

void voter_restart(void) {
    close_engine();
    open_engine();
    greet();
}

void voter_end(void) {
    close_engine();
    fuzz_directory_remove(rig.directory);
    tm_buf_free(&last_hello);
}

const quorum_engine *voter_engine(void) {
    return rig.engine;
}

const quorum_status *voter_status(int other) {
    return &rig.others[other];
}

size_t voter_entries_applied(void) {
    return rig.applied;
}
