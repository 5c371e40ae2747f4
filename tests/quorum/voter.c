/* One voter of the metadata quorum and nothing else, for tests/cluster/quorum. Its state
 * is every entry so far. Any frame that is not the quorum's is a command, answered in JSON.
 *
 * usage: quorum_voter DIRECTORY NODE SNAPSHOT_ENTRIES CLUSTER_ID|- (ID HOST PORT)... */
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>
#include <zlib.h>

#include "base/arena.h"
#include "net/listener.h"
#include "quorum/state.h"

enum { FIRST_VOTER_ARGUMENT = 5, COMMAND_BYTES_MAX = 4096, ENTRY_HEADER_BYTES = 12 };

typedef struct {
    net_loop *loop;
    quorum_engine *engine;
    quorum *quorum;

    tm_buf entries; /* Each is value:uint64 size:uint32 and filling up to that size. */
    int64_t count, restores, leads;
    uLong hash;
    bool leading;
    quorum_term term;

    bool proposing;
    tm_link *proposer;
    uint64_t value, values_left;
    size_t size;
    tm_arena sessions; /* Some are still open at the end. */
} voter;

typedef struct {
    voter *voter;
    tm_link *link;
} session;

static void answer(tm_link *link, const char *json) {
    tm_frame frame = {0};
    tm_buf_append(&frame.bytes, json, strlen(json));
    tm_link_send(link, &frame);
}

static void apply(void *context, tm_bytes entry) {
    voter *self = context;
    TM_ASSERT(entry.size == tm_load_be32(entry.data + 8));
    tm_buf_append(&self->entries, entry.data, entry.size);
    self->hash = crc32_z(self->hash, entry.data, entry.size);
    self->count++;
}

static void snapshot(void *context, tm_buf *out) {
    voter *self = context;
    tm_buf_append(out, self->entries.data, self->entries.size);
}

static bool restore(void *context, tm_bytes state) {
    voter *self = context;
    self->entries.size = 0;
    self->hash = 0;
    self->count = 0;
    self->restores++;
    for (size_t at = 0, size = 0; at < state.size; at += size) {
        size = tm_load_be32(state.data + at + 8);
        apply(self, (tm_bytes){state.data + at, size});
    }
    return true;
}

static void on_lead(void *context, const quorum_term *term) {
    voter *self = context;
    TM_ASSERT(!self->leading && term->epoch > self->term.epoch);
    self->leading = true;
    self->term = *term;
    self->leads++;
}

static void on_resign(void *context) {
    voter *self = context;
    TM_ASSERT(self->leading && !self->proposing);
    self->leading = false;
}

static void propose_next(voter *self) {
    uint8_t *entry = tm_alloc(self->size, 1);
    memset(entry, (int)(self->value & 0xff), self->size);
    tm_store_be64(entry, self->value);
    tm_store_be32(entry + 8, (uint32_t)self->size);
    self->proposing = true;
    quorum_propose(self->quorum, (tm_bytes){entry, self->size});
    free(entry);
}

static void on_outcome(void *context, quorum_outcome outcome) {
    static const char *const names[] = {"\"committed\"", "\"refused\"", "\"unknown\""};
    voter *self = context;
    TM_ASSERT(self->leading && self->proposing);
    self->proposing = false;
    if (outcome == QUORUM_COMMITTED) {
        TM_ASSERT(tm_load_be64(self->entries.data + self->entries.size - self->size) ==
                  self->value);
        self->value++;
        if (--self->values_left > 0) {
            propose_next(self);
            return;
        }
    }
    if (self->proposer != NULL) answer(self->proposer, names[outcome]);
    self->proposer = NULL;
}

/* "propose FIRST_VALUE COUNT SIZE" */
static void propose(voter *self, tm_link *link, char *arguments) {
    if (!self->leading || self->proposing) {
        answer(link, self->leading ? "\"busy\"" : "\"not leader\"");
        return;
    }
    self->proposer = link;
    self->value = strtoull(arguments, &arguments, 10);
    self->values_left = strtoull(arguments, &arguments, 10);
    self->size = tm_max_size(strtoull(arguments, NULL, 10), ENTRY_HEADER_BYTES);
    propose_next(self);
}

static void describe(const voter *self, tm_buf *out) {
    tm_uuid cluster_id = quorum_cluster_id(self->quorum);
    tm_buf_format(out,
                  "{\"leader\":%d,\"leading\":%d,\"votes\":%d,\"cluster_id\":\"%s\",\"hash\":%lu,"
                  "\"count\":%" PRId64 ",\"restores\":%" PRId64 ",\"leads\":%" PRId64
                  ",\"epoch\":%" PRId64 ",\"previous_leader\":%d,\"stands_by\":%d,\"voters\":[",
                  quorum_current_leader(self->engine), self->leading, quorum_votes(self->quorum),
                  tm_uuid_is_zero(cluster_id) ? "" : tm_uuid_format(cluster_id).text, self->hash,
                  self->count, self->restores, self->leads, self->term.epoch,
                  self->term.previous_leader, quorum_stands_by(self->quorum));
    const quorum_roster *roster = quorum_get_roster(self->quorum);
    const char *comma = "";
    TM_EACH (seat, roster->seats, roster->count) {
        if (!seat->votes) continue;
        tm_buf_format(out, "%s%d", comma, seat->node);
        comma = ",";
    }
    tm_buf_format(out, "]}");
}

static void list_values(const voter *self, tm_buf *out) {
    const uint8_t *entries = self->entries.data;
    tm_buf_format(out, "[");
    for (size_t at = 0; at < self->entries.size; at += tm_load_be32(entries + at + 8))
        tm_buf_format(out, "%s%" PRIu64, at > 0 ? "," : "", tm_load_be64(entries + at));
    tm_buf_format(out, "]");
}

/* "add NODE" or "remove NODE" */
static void change(const voter *self, const char *command, tm_buf *out) {
    quorum_change wish = {(int32_t)strtol(strchr(command, ' '), NULL, 10), command[0] == 'r'};
    tm_error obstacle = {.message = "not leader"};
    bool is_under_way = self->leading && quorum_work_toward(self->quorum, wish, &obstacle) == TM_OK;
    tm_buf_format(out, "\"%s\"", is_under_way ? "under way" : obstacle.message);
}

static void on_session_closed(void *context, TM_UNUSED tm_link_end why) {
    session *ended = context;
    if (ended->voter->proposer == ended->link) ended->voter->proposer = NULL;
}

static void on_frame(void *context, uint8_t *frame, size_t size) {
    voter *self = ((session *)context)->voter;
    tm_link *link = ((session *)context)->link;
    if (quorum_engine_claims(frame, size)) {
        quorum_engine_accept(self->engine, link, frame, size);
        return;
    }
    char *command = tm_format("%.*s", (int)size, (const char *)frame);
    tm_buf out = {0};
    if (strncmp(command, "propose ", 8) == 0) {
        propose(self, link, command + 8);
    } else if (strncmp(command, "add ", 4) == 0 || strncmp(command, "remove ", 7) == 0) {
        change(self, command, &out);
    } else if (strcmp(command, "values") == 0) {
        list_values(self, &out);
    } else {
        if (strcmp(command, "step aside") == 0) quorum_step_aside(self->quorum);
        describe(self, &out);
    }
    if (out.size > 0) answer(link, (const char *)out.data);
    tm_buf_free(&out);
    free(command);
}

static void on_accept(void *context, TM_UNUSED size_t loop_index, tm_link *link) {
    static const tm_link_handler handler = {.on_frame = on_frame, .on_close = on_session_closed};
    link->handler = &handler;
    link->context =
        tm_arena_copy(&((voter *)context)->sessions, &(session){context, link}, sizeof(session));
    link->frame_bytes_max = COMMAND_BYTES_MAX;
}

static void stop(void *context) {
    net_loop_stop(((voter *)context)->loop);
}

static void report(const tm_error *err) {
    (void)fprintf(stderr, "failed: %s\n%s\n", err->message, err->hint);
}

static void on_failure(TM_UNUSED void *context, const tm_error *err) {
    report(err);
    _exit(EXIT_FAILURE);
}

static int32_t number(const char *text) {
    return (int32_t)strtol(text, NULL, 10);
}

static tm_rc serve(voter *self, int argc, char **argv, net_listener **listener, tm_error *err) {
    static const quorum_handler handler = {apply,   snapshot,  restore,
                                           on_lead, on_resign, on_outcome};
    quorum_voter voters[QUORUM_VOTERS_MAX];
    quorum_engine_options options = {.directory = argv[1],
                                     .node_id = number(argv[2]),
                                     .snapshot_entries = number(argv[3]),
                                     .voters = voters,
                                     .on_failure = on_failure,
                                     .context = self};
    TM_ASSERT(strcmp(argv[4], "-") == 0 || tm_uuid_parse(tm_str_of(argv[4]), &options.cluster_id));
    quorum_voter own = {0};
    for (char **at = argv + FIRST_VOTER_ARGUMENT; at + 2 < argv + argc; at += 3) {
        quorum_voter listed = {number(at[0]), at[1], (uint16_t)number(at[2])};
        voters[options.voter_count++] = listed;
        if (listed.id == options.node_id) own = listed;
    }
    TM_TRY(quorum_engine_open(self->loop, &options, &self->engine, err));
    TM_TRY(net_listener_open(own.host, own.port, listener, err));
    self->quorum = quorum_engine_quorum(self->engine);
    net_listener_start(*listener, self->loop, &self->loop, 1, on_accept, self);
    quorum_start(self->quorum, &handler, self);
    net_loop_run(self->loop);
    return TM_OK;
}

int main(int argc, char **argv) {
    TM_ASSERT(argc > FIRST_VOTER_ARGUMENT && argc <= FIRST_VOTER_ARGUMENT + 3 * QUORUM_VOTERS_MAX);
    voter self = {0};
    tm_error err;
    net_listener *listener = NULL;
    net_workers *workers = net_workers_new(1, 1);
    TM_ASSERT(net_loop_new("control", workers, &self.loop, &err) == TM_OK);
    net_loop_on_signal(self.loop, SIGTERM, stop, &self);
    tm_rc rc = serve(&self, argc, argv, &listener, &err);
    if (rc != TM_OK) report(&err);
    net_workers_free(workers);
    net_listener_free(listener);
    quorum_engine_close(self.engine);
    net_loop_free(self.loop);
    tm_buf_free(&self.entries);
    tm_arena_free(&self.sessions);
    return rc == TM_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
