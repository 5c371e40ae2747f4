#include "quorum/directory.h"

#include "base/descriptors.h"
#include "base/logger.h"
#include "quorum/open_segments.h"
#include "quorum/stale_segments.h"
#include "wire/batch.h"
#include "wire/wire.h"

enum {
    /* The identity file is: CRC32C of the rest, the directory's format version, the message. */
    CRC_BYTES = 4,
    HEADER_BYTES = CRC_BYTES + 2,
    IDENTITY_BYTES_MAX = 4096,
    START_RESERVE_BYTES = 16 << 10,
    MARGIN_BYTES = 4 * QUORUM_SEGMENT_BYTES,
};

static uint32_t identity_crc(const tm_buf *file) {
    return wire_crc32c(file->data + CRC_BYTES, file->size - CRC_BYTES);
}

tm_rc quorum_directory_store(quorum_directory *dir, const quorum_status *self, tm_error *err) {
    const wire_type *type = &wire_quorum_identity_type;
    wire_quorum_identity identity = {self->member, quorum_founding_to_wire(&self->founding)};
    tm_frame frame = {0};
    tm_store_be16(tm_buf_extend(&frame.bytes, HEADER_BYTES) + CRC_BYTES,
                  (uint16_t)type->version_max);
    wire_encode(type, type->version_max, &identity, &frame);
    tm_store_be32(frame.bytes.data, identity_crc(&frame.bytes));
    tm_rc rc = tm_fs_replace_file(dir->fs, dir->identity_path, tm_buf_bytes(&frame.bytes), err);
    tm_frame_free(&frame);
    return rc;
}

static tm_rc advise_wiping(tm_error *err) {
    return tm_hint(err, "Restore the directory. Or, if a majority of the voters have theirs, "
                        "remove it: this node then copies the metadata from them.");
}

static tm_rc parse_identity(const tm_buf *file, quorum_status *out, tm_error *err) {
    if (file->size < HEADER_BYTES || tm_load_be32(file->data) != identity_crc(file)) {
        tm_fail(err, TM_CORRUPT, "its identity file fails its checksum");
        return advise_wiping(err);
    }
    int16_t version = (int16_t)tm_load_be16(file->data + CRC_BYTES);
    if (version > wire_quorum_identity_type.version_max) {
        tm_fail(err, TM_UNSUPPORTED, "it has format version %d, and this build reads up to %d",
                version, wire_quorum_identity_type.version_max);
        return tm_hint(err, "Run the release of tidemark that wrote it, or a later one.");
    }
    tm_arena arena = {0};
    wire_quorum_identity identity;
    tm_bytes body = {file->data + HEADER_BYTES, file->size - HEADER_BYTES};
    tm_rc rc = wire_decode(&wire_quorum_identity_type, version, body, &arena, &identity, err);
    out->member = identity.member;
    if (rc == TM_OK && !quorum_founding_from_wire(&identity.founding, &out->founding))
        rc = tm_fail(err, TM_CORRUPT, "its identity file holds no valid list of founders");
    tm_arena_free(&arena);
    return rc;
}

tm_rc quorum_directory_check_identity(tm_fs *fs, const char *path, tm_error *err) {
    char *identity_path = tm_format("%s/identity", path);
    tm_buf file = {0};
    quorum_status unused;
    tm_rc rc = tm_fs_read_file(fs, identity_path, IDENTITY_BYTES_MAX, &file, err);
    if (rc == TM_OK) rc = parse_identity(&file, &unused, err);
    if (rc == TM_UNSUPPORTED) tm_wrap(err, "could not read \"%s\"", identity_path);
    tm_buf_free(&file);
    free(identity_path);
    return rc == TM_UNSUPPORTED ? rc : TM_OK;
}

static tm_rc check_owner(const quorum_status *self, int32_t node, tm_error *err) {
    if (quorum_member_node(self->member) != node) {
        tm_fail(err, TM_INVALID, "it belongs to node %d, but node.id is %d",
                quorum_member_node(self->member), node);
        return tm_hint(err, "Set node.id back, or give this node a directory of its own.");
    }
    if (!quorum_is_founded(&self->founding)) return TM_OK;
    if (!tm_uuid_is_zero(self->data_cluster_id) &&
        !tm_uuid_equal(self->data_cluster_id, self->founding.cluster_id)) {
        return tm_fail(err, TM_INVALID, "it belongs to cluster %s, but the other data to %s",
                       tm_uuid_format(self->founding.cluster_id).text,
                       tm_uuid_format(self->data_cluster_id).text);
    }
    return TM_OK;
}

/* A member that has lost a part of its log or its votes must not go on under the same id. */
static tm_rc check_log(const tm_fs_listing *log, const quorum_status *self, tm_error *err) {
    bool has_votes = tm_fs_listing_find(log, "metadata1") != NULL &&
                     tm_fs_listing_find(log, "metadata2") != NULL;
    bool is_founder = quorum_founding_includes(&self->founding, self->member);
    if (has_votes && (!is_founder || quorum_log_has_entries(log))) return TM_OK;
    tm_fail(err, TM_CORRUPT, "files are missing from its \"raft\" directory");
    return advise_wiping(err);
}

static tm_rc load(quorum_directory *dir, const tm_fs_listing *log, quorum_status *self,
                  tm_error *err) {
    int32_t node = quorum_member_node(self->member);
    tm_buf file = {0};
    tm_rc rc = tm_fs_read_file(dir->fs, dir->identity_path, IDENTITY_BYTES_MAX, &file, err);
    if (rc == TM_OK) rc = parse_identity(&file, self, err);
    tm_buf_free(&file);
    if (rc == TM_NOT_FOUND) {
        if (log->entries.count == 0) return quorum_directory_store(dir, self, err);
        tm_fail(err, TM_CORRUPT, "it has a log but no identity file");
        return advise_wiping(err);
    }
    TM_TRY(rc);
    TM_TRY(check_owner(self, node, err));
    if (quorum_is_founded(&self->founding)) {
        TM_TRY(check_log(log, self, err));
        if (quorum_check_open_segments(dir->fs, dir->log_path, log, err) != TM_OK)
            return err->code == TM_CORRUPT ? advise_wiping(err) : err->code;
        return quorum_remove_stale_segments(dir->fs, dir->log_path, log, err);
    }
    /* The library never ran, so this is only what an interrupted founding left. */
    TM_TRY(tm_fs_remove_tree(dir->fs, dir->log_path, err));
    return tm_fs_make_directories(dir->fs, dir->log_path, err);
}

static tm_rc lock(quorum_directory *dir, tm_error *err) {
    char *path = tm_format("%s/lock", dir->path);
    tm_rc rc = tm_fs_lock(dir->fs, path, &dir->lock, err);
    free(path);
    if (rc == TM_BUSY) tm_hint(err, "Stop that node, or give this one a directory of its own.");
    return rc;
}

tm_rc quorum_directory_open(quorum_directory *dir, tm_fs *fs, const char *path, quorum_status *self,
                            tm_error *err) {
    *dir = (quorum_directory){.fs = fs,
                              .path = tm_strdup(path),
                              .log_path = tm_format("%s/raft", path),
                              .identity_path = tm_format("%s/identity", path),
                              .reserve_path = tm_format("%s/reserve", path),
                              .start_reserve_path = tm_format("%s/start-reserve", path)};
    TM_TRY(tm_fs_make_directories(fs, path, err));
    TM_TRY(lock(dir, err));
    tm_fs_listing listing = {0};
    TM_TRY(tm_fs_list(fs, path, &listing, err));
    dir->has_reserve = tm_fs_listing_find(&listing, "reserve") != NULL;
    tm_fs_listing_free(&listing);
    quorum_directory_make_room(dir, 0);
    TM_TRY(tm_fs_remove(fs, dir->start_reserve_path, err));

    TM_TRY(tm_fs_make_directories(fs, dir->log_path, err));
    TM_TRY(tm_fs_list(fs, dir->log_path, &listing, err));
    tm_rc rc = load(dir, &listing, self, err);
    tm_fs_listing_free(&listing);
    if (rc == TM_OK) quorum_directory_refill_reserve(dir);
    return rc;
}

void quorum_directory_close(quorum_directory *dir) {
    tm_file_unref(dir->lock);
    free(dir->path);
    free(dir->log_path);
    free(dir->identity_path);
    free(dir->reserve_path);
    free(dir->start_reserve_path);
}

static bool has_free(quorum_directory *dir, size_t bytes) {
    tm_error ignored; /* A disk that cannot say is left to fail the write. */
    tm_fs_space space;
    return tm_fs_get_space(dir->fs, dir->path, &space, &ignored) != TM_OK ||
           space.free_bytes >= (int64_t)(bytes + MARGIN_BYTES);
}

bool quorum_directory_can_open(quorum_directory *dir) {
    enum { LIBRARY_DESCRIPTORS = 8 };
    bool starved = !tm_descriptors_are_free(LIBRARY_DESCRIPTORS);
    if (starved && !dir->starved)
        TM_LOG_ERROR("out of file descriptors; this voter writes no metadata until some are free");
    if (!starved && dir->starved) TM_LOG_INFO("the metadata log has file descriptors again");
    dir->starved = starved;
    return !starved;
}

bool quorum_directory_make_room(quorum_directory *dir, size_t bytes) {
    if (!quorum_directory_can_open(dir)) return false;
    if (has_free(dir, bytes)) return true;
    tm_error ignored;
    if (!dir->has_reserve || tm_fs_remove(dir->fs, dir->reserve_path, &ignored) != TM_OK)
        return false;
    dir->has_reserve = false;
    TM_LOG_WARN("the disk is full; the metadata log is using its reserve",
                TM_STR("directory", dir->path));
    return has_free(dir, bytes);
}

void quorum_directory_refill_reserve(quorum_directory *dir) {
    tm_error ignored; /* It is tried again. */
    if (dir->has_reserve || !has_free(dir, (size_t)2 * QUORUM_RESERVE_BYTES)) return;
    dir->has_reserve =
        tm_fs_allocate(dir->fs, dir->reserve_path, QUORUM_RESERVE_BYTES, &ignored) == TM_OK;
}

void quorum_directory_refill_start_reserve(quorum_directory *dir) {
    tm_error err;
    if (tm_fs_allocate(dir->fs, dir->start_reserve_path, START_RESERVE_BYTES, &err) != TM_OK)
        TM_LOG_WARN("could not reserve space for the next start", TM_STR("cause", err.message));
}
