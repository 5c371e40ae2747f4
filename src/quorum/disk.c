/* The library's libuv back end, kept for its disk format alone: time and messages are ours. It
 * overlooks most failed writes, so each is watched here, and ends the node. */
#include <limits.h>

#include "base/logger.h"
#include "config/text.h"
#include "quorum/state.h"

enum { DISK_RETRY_MS = 1000, SEGMENT_SLACK_BYTES = 8 << 10 };

/* One of the library's requests on its way through us. */
typedef struct {
    quorum_engine *engine;
    union {
        struct raft_io_append append;
        struct raft_io_snapshot_put put;
        struct raft_io_snapshot_get get;
    };
    void *request;
} relay;

static quorum_engine *engine_of(struct raft_io *io) {
    return TM_CONTAINER_OF(io, quorum_engine, disk.io);
}

static relay *relay_new(struct raft_io *io, void *request) {
    relay *made = TM_NEW(relay);
    *made = (relay){.engine = engine_of(io), .request = request};
    return made;
}

static int watch(struct raft_io *io, int status, const char *action) {
    if (status != 0) quorum_fail_library(engine_of(io), status, action);
    return status;
}

/* The library's next step is to append after the entries that it failed to remove, so this cannot
 * wait for a later turn (G11). */
static void fail_truncation(quorum_engine *engine) {
    if (engine->halted) return;
    quorum_fail_library(engine, RAFT_IOERR, "truncate");
    quorum_report_failure(engine);
}

/* These failures show nowhere but in the trace, and some are traced on other threads. Not every
 * failed truncation leaves a line, so the one of its success is looked for. */
static void on_trace(struct raft_tracer *tracer, int type, const void *info) {
    if (type != RAFT_TRACER_DIAGNOSTIC) return;
    quorum_disk *disk = TM_CONTAINER_OF(tracer, quorum_disk, tracer);
    tm_str line = tm_str_of(((const struct raft_tracer_info *)info)->diagnostic.message);
    if (config_starts_with(line, "retry failed write") ||
        config_starts_with(line, "truncate segment "))
        disk->write_failed = true;
    if (tm_str_is(line, "uv truncate work cb")) disk->truncating = true;
    if (tm_str_is(line, "uv truncate work cb ok")) disk->truncating = false;
    if (config_starts_with(line, "uv truncate after work cb") && disk->truncating)
        fail_truncation(engine_of(&disk->io));
}

void quorum_disk_check(quorum_engine *engine) {
    if (engine->disk.write_failed) quorum_fail_library(engine, RAFT_IOERR, "write");
}

bool quorum_disk_can_append(quorum_engine *engine, size_t bytes) {
    /* Segments are allocated ahead, but a large entry runs past the end of its own. */
    size_t allocated = (size_t)engine->disk.io.capacity << 10;
    bool fits = bytes + SEGMENT_SLACK_BYTES <= tm_min_size(allocated, QUORUM_SEGMENT_BYTES);
    return fits ? quorum_directory_can_open(&engine->directory)
                : quorum_directory_make_room(&engine->directory, bytes);
}

static void on_appended(struct raft_io_append *append, int status) {
    relay *done = TM_CONTAINER_OF(append, relay, append);
    struct raft_io_append *request = done->request;
    watch(&done->engine->disk.io, status, "append to");
    quorum_disk_check(done->engine);
    request->cb(request, done->engine->halted ? RAFT_CANCELED : 0);
    quorum_wake(done->engine);
    free(done);
}

static int append(struct raft_io *io, struct raft_io_append *request,
                  const struct raft_entry entries[], unsigned count, raft_io_append_cb done) {
    relay *through = relay_new(io, request);
    request->cb = done;
    int status =
        engine_of(io)->disk.stock.append(io, &through->append, entries, count, on_appended);
    if (status != 0) free(through);
    return watch(io, status, "append to");
}

static int truncate_log(struct raft_io *io, raft_index index) {
    return watch(io, engine_of(io)->disk.stock.truncate(io, index), "truncate");
}

static void on_snapshot_stored(struct raft_io_snapshot_put *put, int status) {
    relay *done = TM_CONTAINER_OF(put, relay, put);
    struct raft_io_snapshot_put *request = done->request;
    done->engine->disk.storing_snapshot = false;
    watch(&done->engine->disk.io, status, "store a snapshot of");
    request->cb(request, done->engine->halted ? RAFT_CANCELED : 0);
    quorum_wake(done->engine);
    free(done);
}

static int store_snapshot(struct raft_io *io, unsigned trailing,
                          struct raft_io_snapshot_put *request,
                          const struct raft_snapshot *snapshot, raft_io_snapshot_put_cb done) {
    quorum_disk *disk = &engine_of(io)->disk;
    relay *through = relay_new(io, request);
    request->cb = done;
    disk->storing_snapshot = true;
    if (trailing == 0)
        TM_LOG_INFO("installing a metadata snapshot", TM_I64("index", snapshot->index));
    int status =
        disk->stock.snapshot_put(io, trailing, &through->put, snapshot, on_snapshot_stored);
    if (status != 0) free(through);
    return watch(io, status, "store a snapshot of");
}

/* Told of a failure, the library frees pointers that it never set. So it gets an empty snapshot,
 * which is not sent, and tries again later. */
static void on_snapshot_loaded(struct raft_io_snapshot_get *get, struct raft_snapshot *snapshot,
                               int status) {
    relay *done = TM_CONTAINER_OF(get, relay, get);
    struct raft_io_snapshot_get *request = done->request;
    /* It reports success if it found no snapshot, as it may while one replaces another. */
    if (status == 0 && snapshot->bufs == NULL) status = RAFT_NOTFOUND;
    if (status != 0) {
        TM_LOG_WARN("could not read the metadata snapshot", TM_STR("cause", raft_strerror(status)));
        *snapshot = (struct raft_snapshot){.bufs = quorum_library_alloc(sizeof(struct raft_buffer)),
                                           .n_bufs = 1};
    }
    done->engine->disk.loaded_snapshot_term = snapshot->term;
    request->cb(request, snapshot, 0);
    free(done);
}

static int load_snapshot(struct raft_io *io, struct raft_io_snapshot_get *request,
                         raft_io_snapshot_get_cb done) {
    relay *through = relay_new(io, request);
    request->cb = done;
    int status = engine_of(io)->disk.stock.snapshot_get(io, &through->get, on_snapshot_loaded);
    if (status != 0) free(through);
    return status;
}

/* Storing a term erases the vote, and the library stores the same term again before each vote. */
static int set_term(struct raft_io *io, raft_term term) {
    quorum_disk *disk = &engine_of(io)->disk;
    if (term == disk->stored_term) return 0;
    disk->stored_term = term;
    return watch(io, disk->stock.set_term(io, term), "store a term in");
}

static int set_vote(struct raft_io *io, raft_id member) {
    if (member == 0) return 0; /* Only ever with a new term, which has erased it. */
    return watch(io, engine_of(io)->disk.stock.set_vote(io, member), "store a vote in");
}

static int send_message(struct raft_io *io, struct raft_io_send *request,
                        const struct raft_message *message, raft_io_send_cb done) {
    quorum_engine *engine = engine_of(io);
    struct raft_message outgoing = *message;
    bool is_snapshot = message->type == RAFT_INSTALL_SNAPSHOT;
    /* If a newer snapshot was stored meanwhile, the library sends its index with the older term. */
    if (is_snapshot) outgoing.install_snapshot.last_term = engine->disk.loaded_snapshot_term;
    if (!engine->halted && (!is_snapshot || message->install_snapshot.data.len > 0))
        quorum_peers_send(engine, &outgoing);
    done(request, 0);
    return 0;
}

static int start(struct raft_io *io, TM_UNUSED unsigned tick_ms, raft_io_tick_cb tick,
                 raft_io_recv_cb receive) {
    quorum_engine *engine = engine_of(io);
    io->errmsg[0] = '\0'; /* Loading leaves one even when it succeeds. */
    engine->disk.tick = tick;
    engine->disk.receive = receive;
    engine->disk.stored_term = raft_current_term(&engine->raft);
    return engine->disk.stock.start(io, UINT_MAX, NULL, NULL);
}

static raft_time read_clock(struct raft_io *io) {
    quorum_engine *engine = engine_of(io);
    return (raft_time)quorum_running_ms(engine) + (raft_time)engine->election.skipped_ms;
}

static int draw(struct raft_io *io, int min, int max) {
    return min + (int)(tm_loop_random(engine_of(io)->loop) % (uint64_t)(max - min));
}

/* The back end insists on a transport, but never has a message for it. */
static int transport_init(TM_UNUSED struct raft_uv_transport *transport, TM_UNUSED raft_id id,
                          TM_UNUSED const char *address) {
    return 0;
}

static int transport_listen(TM_UNUSED struct raft_uv_transport *transport,
                            TM_UNUSED raft_uv_accept_cb accepted) {
    return 0;
}

static void transport_close(struct raft_uv_transport *transport, raft_uv_transport_close_cb done) {
    done(transport);
}

tm_rc quorum_disk_open(quorum_engine *engine, uv_loop_t *loop, tm_error *err) {
    quorum_disk *disk = &engine->disk;
    struct raft_io *io = &disk->io;
    disk->transport = (struct raft_uv_transport){
        .version = 1, .init = transport_init, .listen = transport_listen, .close = transport_close};
    disk->tracer = (struct raft_tracer){.version = 2, .emit = on_trace};
    if (raft_uv_init(io, loop, engine->directory.log_path, &disk->transport) != 0)
        return tm_fail(err, TM_INVALID, "%s", io->errmsg);
    raft_uv_set_segment_size(io, QUORUM_SEGMENT_BYTES);
    raft_uv_set_disk_retry(io, DISK_RETRY_MS);
    raft_uv_set_auto_recovery(io, false); /* It would discard a corrupt segment and go on. */
    raft_uv_set_tracer(io, &disk->tracer);
    disk->stock = *io;
    io->start = start;
    io->set_term = set_term;
    io->set_vote = set_vote;
    io->send = send_message;
    io->append = append;
    io->truncate = truncate_log;
    io->snapshot_put = store_snapshot;
    io->snapshot_get = load_snapshot;
    io->time = read_clock;
    io->random = draw;
    return TM_OK;
}
