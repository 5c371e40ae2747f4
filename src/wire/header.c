/* The headers of Kafka's requests and responses. */
#include "wire/gen/api_versions.h"
#include "wire/primitives.h"
#include "wire/wire.h"

/* A client reads the ApiVersions response before it knows what the server speaks. */
static bool response_has_tags(const wire_api *api, int16_t version) {
    return version >= api->flexible_from && api->key != WIRE_KEY_API_VERSIONS;
}

static void skip_tags(wire_reader *r) {
    for (uint32_t count = wire_read_uvarint(r); count > 0 && r->problem == NULL; count--) {
        wire_read_uvarint(r);
        wire_take(r, wire_read_uvarint(r));
    }
}

static wire_request_header read_fixed_part(wire_reader *r) {
    wire_request_header header = {0};
    header.key = (int16_t)wire_read_u16(r);
    header.version = (int16_t)wire_read_u16(r);
    header.correlation_id = (int32_t)wire_read_u32(r);
    return header;
}

tm_rc wire_request_peek(tm_bytes frame, wire_request_header *header, tm_error *err) {
    wire_reader r = wire_reader_of(frame);
    *header = read_fixed_part(&r);
    if (r.problem == NULL) return TM_OK;
    return tm_fail(err, TM_INVALID, "a frame of %zu bytes is too short for a request", frame.size);
}

tm_rc wire_request_read_header(const wire_api *api, tm_bytes frame, wire_request_header *header,
                               tm_bytes *body, tm_error *err) {
    wire_reader r = wire_reader_of(frame);
    *header = read_fixed_part(&r);
    /* The client id keeps its two-byte length in flexible versions. */
    int16_t length = (int16_t)wire_read_u16(&r);
    const uint8_t *client_id = length >= 0 ? wire_take(&r, (size_t)length) : NULL;
    if (client_id != NULL) header->client_id = (tm_str){(const char *)client_id, (size_t)length};
    if (header->version >= api->flexible_from) skip_tags(&r);
    *body = wire_rest(&r);
    if (r.problem == NULL) return TM_OK;
    return tm_fail(err, TM_INVALID, "could not read the %s request's header: %s", api->name,
                   r.problem);
}

void wire_response_write_header(const wire_api *api, int16_t version, int32_t correlation_id,
                                tm_frame *frame) {
    wire_write_u32(&frame->bytes, (uint32_t)correlation_id);
    if (response_has_tags(api, version)) wire_write_u8(&frame->bytes, 0);
}

void wire_request_write_header(const wire_api *api, int16_t version, int32_t correlation_id,
                               tm_str client_id, tm_frame *frame) {
    tm_buf *out = &frame->bytes;
    wire_write_u16(out, (uint16_t)api->key);
    wire_write_u16(out, (uint16_t)version);
    wire_write_u32(out, (uint32_t)correlation_id);
    if (client_id.data == NULL) {
        wire_write_u16(out, UINT16_MAX);
    } else {
        size_t size = wire_fitting_size(client_id, WIRE_STRING_BYTES_MAX);
        wire_write_u16(out, (uint16_t)size);
        tm_buf_append(out, client_id.data, size);
    }
    if (version >= api->flexible_from) wire_write_u8(out, 0);
}

tm_rc wire_response_read_header(const wire_api *api, int16_t version, tm_bytes frame,
                                int32_t *correlation_id, tm_bytes *body, tm_error *err) {
    wire_reader r = wire_reader_of(frame);
    *correlation_id = (int32_t)wire_read_u32(&r);
    if (response_has_tags(api, version)) skip_tags(&r);
    *body = wire_rest(&r);
    if (r.problem == NULL) return TM_OK;
    return tm_fail(err, TM_INVALID, "could not read the %s response's header: %s", api->name,
                   r.problem);
}
