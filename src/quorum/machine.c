/* The library's state machine: entries and snapshots, in and out of their envelopes.
 *
 * An envelope's `hash` is a running hash of all entries before it, as its writer had it, so a
 * voter whose history differs finds out at the next entry, and stops instead of applying it. */
#include <isa-l/crc64.h>

#include "base/logger.h"
#include "quorum/envelope.h"
#include "quorum/state.h"

enum {
    SNAPSHOT_ENTRIES_DEFAULT = 1024,
    /* Well above the few entries that a leader has uncommitted, which G2 relies on. */
    TRAILING_ENTRIES_MIN = 16,
    /* The library keeps its entries in memory, so large ones bring the snapshot forward. */
    LOG_BYTES_MAX = 4 << 20,
    SNAPSHOT_RETRY_MS = 1000,
};

static quorum_engine *engine_of(struct raft_fsm *fsm) {
    return TM_CONTAINER_OF(fsm, quorum_engine, machine.fsm);
}

static uint64_t extend_hash(uint64_t hash, tm_bytes bytes) {
    return crc64_ecma_refl(hash + bytes.size + 1, bytes.data, bytes.size);
}

struct raft_buffer quorum_machine_wrap(const quorum_machine *machine, tm_bytes entry) {
    size_t size = ENVELOPE_HEADER_BYTES + (entry.size + 7) / 8 * 8;
    uint8_t *envelope = quorum_library_alloc(size);
    tm_store_be32(envelope, ENVELOPE_VERSION);
    tm_store_be32(envelope + ENVELOPE_SIZE_AT, (uint32_t)entry.size);
    tm_store_be64(envelope + ENVELOPE_HASH_AT, machine->hash);
    tm_store_be64(envelope + ENVELOPE_CHECKSUM_AT, extend_hash(machine->hash, entry));
    if (entry.size > 0) memcpy(envelope + ENVELOPE_HEADER_BYTES, entry.data, entry.size);
    return (struct raft_buffer){envelope, size};
}

typedef struct {
    tm_bytes bytes;
    uint64_t hash_before, hash_after;
} contents;

static tm_rc unwrap(const struct raft_buffer *buffer, contents *out, tm_error *err) {
    const uint8_t *envelope = buffer->base;
    if (buffer->len < ENVELOPE_HEADER_BYTES) return tm_fail(err, TM_CORRUPT, "it is cut short");
    if (tm_load_be32(envelope) != ENVELOPE_VERSION) {
        return tm_fail(err, TM_UNSUPPORTED, "it has format version %u, which this build lacks",
                       tm_load_be32(envelope));
    }
    *out = (contents){{envelope + ENVELOPE_HEADER_BYTES, tm_load_be32(envelope + ENVELOPE_SIZE_AT)},
                      tm_load_be64(envelope + ENVELOPE_HASH_AT),
                      tm_load_be64(envelope + ENVELOPE_CHECKSUM_AT)};
    if (out->bytes.size > buffer->len - ENVELOPE_HEADER_BYTES ||
        extend_hash(out->hash_before, out->bytes) != out->hash_after)
        return tm_fail(err, TM_CORRUPT, "it fails its checksum");
    return TM_OK;
}

static void fail(quorum_engine *engine, const char *what, tm_error *err) {
    tm_wrap(err, "could not apply %s of the metadata log in \"%s\"", what, engine->directory.path);
    if (err->code == TM_CORRUPT)
        tm_hint(err, "If a majority of the voters are sound, remove that directory: this node then "
                     "copies the metadata from them.");
    quorum_fail(engine, err);
}

static bool has_large_log(const quorum_machine *machine) {
    return machine->bytes_since_snapshot > tm_max_size(LOG_BYTES_MAX, machine->snapshot_bytes);
}

static int apply(struct raft_fsm *fsm, const struct raft_buffer *buffer, void **result) {
    quorum_engine *engine = engine_of(fsm);
    quorum_machine *machine = &engine->machine;
    *result = NULL;
    tm_error err;
    contents entry = {0};
    tm_rc rc = unwrap(buffer, &entry, &err);
    if (rc == TM_OK && entry.hash_before != machine->hash)
        rc = tm_fail(&err, TM_CORRUPT, "the entries before it differ from its leader's");
    if (rc != TM_OK) {
        fail(engine, "an entry", &err);
        return 0;
    }
    quorum_leadership_before_apply(engine);
    machine->hash = entry.hash_after;
    machine->bytes_since_snapshot += entry.bytes.size;
    if (has_large_log(machine)) raft_set_snapshot_threshold(&engine->raft, 1);
    const quorum_handler *handler = quorum_listener(engine);
    if (handler != NULL) handler->apply(engine->base.context, entry.bytes);
    return 0;
}

static void note_snapshot(quorum_engine *engine, size_t bytes) {
    engine->machine.snapshot_bytes = bytes;
    engine->machine.bytes_since_snapshot = 0;
    raft_set_snapshot_threshold(&engine->raft, engine->machine.snapshot_entries);
}

/* The library labels a snapshot with its commit index and its committed configuration, whether or
 * not the state is at that index, or a later configuration is (G4). */
static bool is_settled(struct raft *raft) {
    raft_index commit = raft_commit_index(raft);
    return raft_last_applied(raft) == commit && raft->last_stored >= commit &&
           raft->configuration_uncommitted_index == 0;
}

static int snapshot(struct raft_fsm *fsm, struct raft_buffer *buffers[], unsigned *count) {
    quorum_engine *engine = engine_of(fsm);
    quorum_machine *machine = &engine->machine;
    const quorum_handler *handler = quorum_listener(engine);
    if (handler == NULL || !engine->running || !is_settled(&engine->raft) ||
        quorum_running_ms(engine) < machine->snapshot_retry_ms)
        return RAFT_BUSY;
    tm_buf state = {0};
    handler->snapshot(engine->base.context, &state);
    bool is_too_large = state.size > QUORUM_SNAPSHOT_BYTES_MAX - ENVELOPE_HEADER_BYTES;
    if (is_too_large || !quorum_directory_make_room(&engine->directory, state.size)) {
        TM_LOG_WARN("put off a metadata snapshot", TM_I64("bytes", state.size),
                    TM_STR("cause", is_too_large ? "it exceeds the limit" : "the disk is full"));
        machine->snapshot_retry_ms = quorum_running_ms(engine) + SNAPSHOT_RETRY_MS;
        tm_buf_free(&state);
        return RAFT_BUSY;
    }
    *buffers = quorum_library_alloc(sizeof **buffers);
    **buffers = quorum_machine_wrap(machine, tm_buf_bytes(&state));
    *count = 1;
    unsigned trailing = has_large_log(machine) ? 0 : machine->snapshot_entries / 4;
    raft_set_snapshot_trailing(&engine->raft, (unsigned)tm_max(trailing, TRAILING_ENTRIES_MIN));
    note_snapshot(engine, state.size);
    tm_buf_free(&state);
    return 0;
}

static int restore(struct raft_fsm *fsm, struct raft_buffer *buffer) {
    quorum_engine *engine = engine_of(fsm);
    tm_error err;
    contents state = {0};
    tm_rc rc = unwrap(buffer, &state, &err);
    const quorum_handler *handler = quorum_listener(engine);
    if (rc == TM_OK && handler != NULL && !handler->restore(engine->base.context, state.bytes))
        rc = tm_fail(&err, TM_UNSUPPORTED, "this build cannot read it");
    if (rc != TM_OK) fail(engine, "the snapshot", &err);
    engine->machine.hash = state.hash_before;
    note_snapshot(engine, state.bytes.size);
    raft_free(buffer->base);
    return 0;
}

void quorum_machine_init(quorum_engine *engine, int32_t snapshot_entries) {
    engine->machine = (quorum_machine){
        .fsm = {.version = 1, .apply = apply, .snapshot = snapshot, .restore = restore},
        .snapshot_entries =
            snapshot_entries > 0 ? (unsigned)snapshot_entries : SNAPSHOT_ENTRIES_DEFAULT};
}
