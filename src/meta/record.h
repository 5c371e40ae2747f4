/* Entries and snapshots of the metadata log: the cluster's protocol version as an int16, then a
 * meta_record of the newest version up to that. So a field that version N adds is written only once
 * every node speaks N. Both state what changed rather than why, so applying them takes no decision.
 */
#pragma once

#include "base/arena.h"
#include "base/buf.h"
#include "base/error.h"
#include "meta/image.h"
#include "wire/gen/meta_record.h"

static inline int16_t meta_record_version(int16_t protocol_version) {
    return (int16_t)tm_min(protocol_version, wire_meta_record_type.version_max);
}

/* Appends the entry that follows `before` and gives the content of `after`. Returns whether they
 * differ; an entry that changes nothing is valid too. */
bool meta_entry_write(const meta_image *before, const meta_image *after, tm_buf *out);
void meta_snapshot_write(const meta_image *image, tm_buf *out);

/* Applies an entry to the image that it was written for, or reads a snapshot. The caller owns *out,
 * which is set only on TM_OK. TM_UNSUPPORTED is a newer format. */
TM_MUST_USE tm_rc meta_record_apply(const meta_image *image, tm_bytes record,
                                    const meta_image **out, tm_error *err);

/* A broker's own part of its registration. Each result borrows from its source and from `arena`. */
wire_meta_record_identity meta_identity_write(const meta_broker *broker, tm_arena *arena);
TM_MUST_USE tm_rc meta_identity_read(const wire_meta_record_identity *identity, tm_arena *arena,
                                     meta_broker *broker, tm_error *err);
