/* The library's messages as frames of wire/schemas/quorum.schema, and back. */
#pragma once

#include "base/link.h"
#include "quorum/founding.h"

enum { QUORUM_HELLO_BYTES_MAX = 4096, QUORUM_PART_BYTES = 1 << 20 };
#define QUORUM_FRAME_BYTES_MAX (QUORUM_ENTRY_BYTES_MAX + 4096)

void quorum_send_hello(tm_link *link, const quorum_status *status);
void quorum_send_who(tm_link *link);
TM_MUST_USE tm_rc quorum_read_hello(tm_bytes frame, quorum_status *out, tm_error *err);

/* Copies the message into one or more frames. */
void quorum_send_message(tm_link *link, const struct raft_message *message);

/* Sets `out` but for its sender, and `to`. A snapshot gathers in `parts`, and the type stays zero
 * until it is whole. The caller passes the message to the library, or discards it. */
TM_MUST_USE tm_rc quorum_read_message(tm_bytes frame, tm_buf *parts, struct raft_message *out,
                                      raft_id *to, tm_error *err);
void quorum_message_discard(struct raft_message *message);
void quorum_message_drop_entries(struct raft_append_entries *append); /* Leaves a heartbeat. */
