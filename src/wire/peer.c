#include "wire/peer.h"

int16_t wire_peer_key(tm_bytes frame) {
    if (frame.size < WIRE_PEER_HEADER_BYTES) return -1;
    int16_t key = (int16_t)tm_load_be16(frame.data);
    if (key < WIRE_PEER_KEY_MIN || key > WIRE_PEER_KEY_MAX) return -1;
    return key;
}

tm_rc wire_peer_decode(const wire_type *type, tm_bytes frame, tm_arena *arena, void *out,
                       tm_error *err) {
    TM_ASSERT(type->role == WIRE_ROLE_PEER);
    if (wire_peer_key(frame) != type->key) {
        memcpy(out, type->defaults, type->size);
        return tm_fail(err, TM_INVALID, "the frame lacks the key of %s, %d", type->name, type->key);
    }
    tm_bytes body = {frame.data + WIRE_PEER_HEADER_BYTES, frame.size - WIRE_PEER_HEADER_BYTES};
    return wire_decode(type, (int16_t)tm_load_be16(frame.data + 2), body, arena, out, err);
}

void wire_peer_encode(const wire_type *type, const void *message, tm_frame *frame) {
    TM_ASSERT(type->role == WIRE_ROLE_PEER);
    uint8_t *header = tm_buf_extend(&frame->bytes, WIRE_PEER_HEADER_BYTES);
    tm_store_be16(header, (uint16_t)type->key);
    tm_store_be16(header + 2, (uint16_t)type->version_min);
    wire_encode(type, type->version_min, message, frame);
}

void wire_peer_send(tm_link *link, const wire_type *type, const void *message) {
    tm_frame frame = {0};
    wire_peer_encode(type, message, &frame);
    tm_link_send(link, &frame);
}
