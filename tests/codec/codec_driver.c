/* Our codec as a process for CodecTest.java: one JSON question a line in, one answer a line out. */
#include <stdio.h>

#include "support/record_headers.h"
#include "values.h"
#include "wire/batch.h"
#include "wire/catalog.h"

typedef struct {
    const json_t *question;
    tm_arena arena;
    wire_scratch *scratch;
} call;

static int64_t number(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

static tm_bytes bytes(call *c, const json_t *object, const char *key) {
    return bytes_of(json_object_get(object, key), &c->arena);
}

static bool flag(const call *c, const char *key) {
    return json_is_true(json_object_get(c->question, key));
}

static const wire_api *api_of(const call *c) {
    for (const wire_api *const *api = wire_catalog_apis; *api != NULL; api++)
        if ((*api)->key == number(c->question, "key")) return *api;
    TM_UNREACHABLE();
}

static const wire_type *type_of(const call *c) {
    return flag(c, "request") ? api_of(c)->request : api_of(c)->response;
}

static int16_t version_of(const call *c) {
    return (int16_t)number(c->question, "version");
}

static json_t *list_apis(call *c TM_UNUSED) {
    json_t *apis = json_array();
    for (const wire_api *const *api = wire_catalog_apis; *api != NULL; api++)
        json_array_append_new(apis,
                              json_pack("{ss si si si}", "name", (*api)->name, "key", (*api)->key,
                                        "min", (*api)->version_min, "max", (*api)->version_max));
    return apis;
}

static json_t *list_errors(call *c TM_UNUSED) {
    json_t *errors = json_object();
#define ADD_ERROR(name, code)                                                                      \
    json_object_set_new(errors, wire_error_name(code), json_integer(code));
    WIRE_ERRORS(ADD_ERROR)
    return errors;
}

static json_t *describe(call *c) {
    json_t *lines = json_array();
    struct_describe(type_of(c), version_of(c), "", lines);
    return lines;
}

static json_t *encode(call *c) {
    void *message = wire_new(&c->arena, type_of(c), 1);
    struct_from_json(type_of(c), json_object_get(c->question, "body"), &c->arena, message);
    int32_t id = (int32_t)number(c->question, "correlation_id");
    tm_str client_id = tm_str_of(json_string_value(json_object_get(c->question, "client_id")));
    tm_frame frame = {0};
    if (flag(c, "request")) {
        wire_request_write_header(api_of(c), version_of(c), id, client_id, &frame);
    } else {
        wire_response_write_header(api_of(c), version_of(c), id, &frame);
    }
    wire_encode(type_of(c), version_of(c), message, &frame);
    json_t *answer = hex_of(tm_buf_bytes(&frame.bytes));
    tm_frame_free(&frame);
    return answer;
}

static json_t *decode(call *c) {
    tm_bytes frame = bytes(c, c->question, "frame");
    wire_request_header header = {.version = version_of(c)};
    void *message = wire_new(&c->arena, type_of(c), 1);
    tm_bytes body;
    tm_error err;
    tm_rc rc = flag(c, "request") ? wire_request_read_header(api_of(c), frame, &header, &body, &err)
                                  : wire_response_read_header(api_of(c), header.version, frame,
                                                              &header.correlation_id, &body, &err);
    if (rc == TM_OK)
        rc = wire_decode_next(type_of(c), header.version, &body, &c->arena, message, &err);
    if (rc != TM_OK) return json_pack("{ss}", "error", err.message);
    return json_pack("{si ss? si so}", "correlation_id", header.correlation_id, "client_id",
                     tm_arena_str(&c->arena, header.client_id).data, "bytes_left", (int)body.size,
                     "body", struct_to_json(type_of(c), message));
}

static json_t *record_to_json(wire_record record) {
    json_t *headers = json_array();
    for (wire_record_header h; wire_record_header_next(&record.headers, &h);)
        json_array_append_new(headers,
                              json_pack("{so so}", "key",
                                        hex_of((tm_bytes){(const uint8_t *)h.key.data, h.key.size}),
                                        "value", hex_of(h.value)));
    return json_pack("{sI sI so so so}", "offset", (json_int_t)record.offset, "timestamp",
                     (json_int_t)record.timestamp, "key", hex_of(record.key), "value",
                     hex_of(record.value), "headers", headers);
}

static json_t *read_batch(call *c) {
    tm_bytes input = bytes(c, c->question, "batch");
    wire_batch batch;
    wire_batch_status status = wire_batch_check(input, &batch);
    if (status != WIRE_BATCH_OK) return json_string(wire_batch_status_text(status));
    json_t *records = json_array();
    wire_batch_reader reader;
    wire_record record;
    for (wire_batch_reader_open(&reader, c->scratch, input); wire_batch_next(&reader, &record);)
        json_array_append_new(records, record_to_json(record));
    if (reader.rc != TM_OK) json_array_append_new(records, json_string(reader.problem));
    return json_pack("{sI si si sI sI si si so}", "base_offset", (json_int_t)batch.base_offset,
                     "leader_epoch", batch.leader_epoch, "codec", (int)wire_batch_codec(&batch),
                     "max_timestamp", (json_int_t)batch.max_timestamp, "producer_id",
                     (json_int_t)batch.producer_id, "producer_epoch", batch.producer_epoch,
                     "base_sequence", batch.base_sequence, "records", records);
}

static void add_record(call *c, wire_batch_builder *builder, const json_t *json) {
    const json_t *given = json_object_get(json, "headers");
    tm_buf headers = {0};
    for (size_t i = 0; i < json_array_size(given); i++) {
        tm_bytes key = bytes(c, json_array_get(given, i), "key");
        tm_bytes value = bytes(c, json_array_get(given, i), "value");
        record_headers_append(&headers,
                              (wire_record_header){{(const char *)key.data, key.size}, value});
    }
    wire_batch_add_at_offset(builder,
                             &(wire_record){.offset = number(json, "offset"),
                                            .timestamp = number(json, "timestamp"),
                                            .key = bytes(c, json, "key"),
                                            .value = bytes(c, json, "value"),
                                            .header_count = (int32_t)json_array_size(given),
                                            .headers = tm_buf_bytes(&headers)});
    tm_buf_free(&headers);
}

static json_t *write_batch(call *c) {
    const json_t *json = c->question;
    const json_t *records = json_object_get(json, "records");
    tm_buf out = {0};
    wire_batch_builder builder;
    wire_batch_begin(&builder, &out, number(json, "base_offset"),
                     (wire_codec)number(json, "codec"));
    builder.batch.leader_epoch = (int32_t)number(json, "leader_epoch");
    builder.batch.producer_id = number(json, "producer_id");
    builder.batch.producer_epoch = (int16_t)number(json, "producer_epoch");
    builder.batch.base_sequence = (int32_t)number(json, "base_sequence");
    for (size_t i = 0; i < json_array_size(records); i++)
        add_record(c, &builder, json_array_get(records, i));
    wire_batch_finish(&builder);
    json_t *answer = hex_of(tm_buf_bytes(&out));
    tm_buf_free(&out);
    return answer;
}

static json_t *validate_batch(call *c) {
    tm_bytes input = bytes(c, c->question, "batch");
    wire_batch_rules rules = {.batch_bytes_max = SIZE_MAX,
                              .refuse_zstd = number(c->question, "produce_version") < 7,
                              .require_keys = flag(c, "compacted"),
                              .bound_timestamps = true,
                              .timestamp_min = number(c->question, "timestamp_min"),
                              .timestamp_max = number(c->question, "timestamp_max")};
    wire_batch batch;
    wire_batch_refusal why = {0};
    wire_error error =
        wire_batch_validate(c->scratch, (uint8_t *)input.data, input.size, &rules, &batch, &why);
    return json_pack("{ss ss so}", "error", wire_error_name(error), "message", why.message, "batch",
                     hex_of(input));
}

static json_t *answer_to(call *c) {
    static const struct {
        const char *name;
        json_t *(*run)(call *c);
    } operations[] = {
        {"apis", list_apis},          {"errors", list_errors},
        {"describe", describe},       {"encode", encode},
        {"decode", decode},           {"read_batch", read_batch},
        {"write_batch", write_batch}, {"validate_batch", validate_batch},
    };
    tm_str name = tm_str_of(json_string_value(json_object_get(c->question, "op")));
    for (size_t i = 0; i < TM_COUNT(operations); i++)
        if (tm_str_is(name, operations[i].name)) return operations[i].run(c);
    TM_UNREACHABLE();
}

int main(void) {
    call c = {.scratch = wire_scratch_new()};
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, stdin) > 0) {
        json_t *question = json_loads(line, 0, NULL);
        c.question = question;
        json_t *answer = answer_to(&c);
        bool written = json_dumpf(answer, stdout, JSON_ENCODE_ANY) == 0 && putchar('\n') != EOF &&
                       fflush(stdout) == 0;
        TM_ASSERT(written);
        json_decref(answer);
        json_decref(question);
        tm_arena_free(&c.arena);
    }
    free(line);
    wire_scratch_free(c.scratch);
    return 0;
}
