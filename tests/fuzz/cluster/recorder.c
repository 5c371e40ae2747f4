#include "fuzz/cluster/recorder.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

enum { TRIES_MAX = 12, RETRY_WAIT = 5 };

static struct {
    tm_buf *input;
    size_t steps_done;
    fuzz_message answer; /* Its type is NULL until one comes. */
    tm_arena arena;
} recorder;

static void on_response(const wire_api *api, tm_bytes bytes) {
    bytes.data = tm_arena_copy(&recorder.arena, bytes.data, bytes.size);
    FUZZ_REQUIRE(fuzz_message_read(api->response, bytes, &recorder.arena, &recorder.answer));
}

static void perform_last_step(size_t start) {
    fuzz_steps steps =
        fuzz_steps_read(fuzz_after(tm_buf_bytes(recorder.input), start), CLUSTER_KIND_COUNT);
    cluster_perform(steps.items[0]);
    fuzz_steps_free(&steps);
    FUZZ_REQUIRE(++recorder.steps_done < FUZZ_STEPS_MAX);
}

void perform(int kind, int argument) {
    size_t start = recorder.input->size;
    fuzz_step_write(recorder.input, (fuzz_step){(uint8_t)kind, (uint8_t)argument});
    perform_last_step(start);
}

void post_bare(int connection, tm_str token) {
    size_t start = recorder.input->size;
    fuzz_step_write(recorder.input,
                    (fuzz_step){CLUSTER_FRAME, (uint8_t)connection, fuzz_bytes(token)});
    perform_last_step(start);
}

fuzz_message compose(const char *api, const char *format, ...) {
    char text[512], *words = text;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    const char *name = tm_arena_format(&recorder.arena, "%s_request", api).data;
    fuzz_message request = fuzz_message_sample(fuzz_type_named(name), &recorder.arena);
    if (text[0] == 'v' && isdigit((unsigned char)text[1]) && text[2] != '_')
        request.version = (int16_t)strtol(text + 1, &words, 10);
    fuzz_message_set(request, words + strspn(words, " "), &recorder.arena);
    return request;
}

void embed(fuzz_message request, const char *field, tm_buf *bytes) {
    tm_bytes *place = fuzz_message_find(request, field);
    FUZZ_REQUIRE(place != NULL);
    *place = (tm_bytes){tm_arena_copy(&recorder.arena, bytes->data, bytes->size), bytes->size};
    tm_buf_free(bytes);
}

void script_write_request(tm_buf *input, uint8_t argument, fuzz_message request) {
    tm_buf payload = {0};
    tm_store_be16(tm_buf_extend(&payload, sizeof(int16_t)), (uint16_t)request.type->key);
    fuzz_message_write(request, &payload);
    fuzz_step_write(input, (fuzz_step){CLUSTER_REQUEST, argument, tm_buf_bytes(&payload)});
    tm_buf_free(&payload);
}

static void send_request(int argument, fuzz_message request) {
    size_t start = recorder.input->size;
    script_write_request(recorder.input, (uint8_t)argument, request);
    recorder.answer.type = NULL;
    perform_last_step(start);
}

void post(int connection, fuzz_message request) {
    send_request(connection | CLUSTER_AT_ONCE, request);
}

static wire_error first_error(void) {
    if (recorder.answer.type == NULL) return WIRE_NETWORK_EXCEPTION;
    fuzz_sites sites = {0};
    fuzz_message_sites(recorder.answer, &sites);
    wire_error error = WIRE_NONE;
    TM_EACH (site, sites.items, sites.count) {
        if (error == WIRE_NONE && strstr(site->field->name, "error_code") != NULL)
            error = *(int16_t *)site->at;
    }
    TM_VEC_FREE(&sites);
    return error;
}

static bool passes_with_time(wire_error error) {
    return error == WIRE_COORDINATOR_NOT_AVAILABLE || error == WIRE_COORDINATOR_LOAD_IN_PROGRESS ||
           error == WIRE_NOT_COORDINATOR || error == WIRE_CONCURRENT_TRANSACTIONS ||
           error == WIRE_NOT_LEADER_OR_FOLLOWER || error == WIRE_LEADER_NOT_AVAILABLE ||
           error == WIRE_UNKNOWN_TOPIC_OR_PARTITION;
}

void expect(int connection, wire_error error, fuzz_message request) {
    for (int tries = 1;; tries++) {
        send_request(connection, request);
        if (first_error() == error) return;
        if (tries == TRIES_MAX || !passes_with_time(first_error())) {
            fuzz_fail("step %zu of a script, a %s, got error %d and not %d", recorder.steps_done,
                      request.type->name, first_error(), error);
        }
        perform(CLUSTER_WAIT, RETRY_WAIT * tries);
    }
}

static fuzz_site answered(const char *field) {
    fuzz_sites sites = {0};
    fuzz_message_sites(recorder.answer, &sites);
    fuzz_site found = {.at = fuzz_message_find(recorder.answer, field)};
    TM_EACH (site, sites.items, sites.count) {
        if (site->at == found.at && !site->is_holder) found = *site;
    }
    TM_VEC_FREE(&sites);
    if (found.field == NULL) fuzz_fail("the %s has no %s", recorder.answer.type->name, field);
    return found;
}

int64_t answered_number(const char *field) {
    fuzz_site site = answered(field);
    switch (site.field->kind) {
    case WIRE_KIND_INT16: return *(int16_t *)site.at;
    case WIRE_KIND_INT32: return *(int32_t *)site.at;
    case WIRE_KIND_INT64: return *(int64_t *)site.at;
    case WIRE_KIND_RECORDS: return (int64_t)((wire_records *)site.at)->bytes.size;
    default: fuzz_fail("%s is no number", field);
    }
}

const char *answered_text(const char *field) {
    fuzz_site site = answered(field);
    if (site.field->kind != WIRE_KIND_UUID)
        return tm_arena_str(&recorder.arena, *(tm_str *)site.at).data;
    return tm_arena_format(&recorder.arena, "%s", tm_uuid_format(*(tm_uuid *)site.at).text).data;
}

size_t script_count(void) {
    size_t count = 0;
    while (scripts[count].run != NULL) count++;
    return count;
}

uint8_t script_shape(size_t index) {
    return scripts[index].shape;
}

size_t script_steps_done(void) {
    return recorder.steps_done;
}

void script_record(size_t index, cluster_options options, tm_buf *input) {
    recorder.input = input;
    recorder.steps_done = 0;
    options.on_response = on_response;
    cluster_begin(options, scripts[index].shape);
    perform(CLUSTER_SHAPE, scripts[index].shape);
    scripts[index].run();
    cluster_end();
    tm_arena_free(&recorder.arena);
}
