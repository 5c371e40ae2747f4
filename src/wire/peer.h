/* Messages between nodes: one-way frames of `key:int16 version:int16 body`, each declared with
 * `peer` in a schema. Their keys lie above Kafka's, so both can arrive on one listener. */
#pragma once

#include "base/link.h"
#include "wire/wire.h"

enum { WIRE_PEER_KEY_MIN = 1000, WIRE_PEER_KEY_MAX = 1099, WIRE_PEER_HEADER_BYTES = 4 };

/* The WIRE_KEY_ value to switch on, or -1 if the frame is no peer message. */
int16_t wire_peer_key(tm_bytes frame);
/* Decodes a whole frame as wire_decode does. Fails if it has another type's key. */
TM_MUST_USE tm_rc wire_peer_decode(const wire_type *type, tm_bytes frame, tm_arena *arena,
                                   void *out, tm_error *err);
/* Appends the key, the type's oldest version, which every peer reads, and the message. */
void wire_peer_encode(const wire_type *type, const void *message, tm_frame *frame);
void wire_peer_send(tm_link *link, const wire_type *type, const void *message);
