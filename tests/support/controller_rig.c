#include "support/controller_rig.h"

#include "base/logger.h"
#include "controller/proposals.h"
#include "controller/rebalance.h"
#include "meta/diff.h"
#include "meta/record.h"
#include "support/test.h"

config_server *rig_config(int32_t id, const char *roles, int32_t voters, const char *setting) {
    tm_arena arena = {0};
    const char *list = "controller.quorum.voters=1@n1:9093";
    for (int32_t voter = 2; voter <= voters; voter++)
        list = tm_arena_format(&arena, "%s,%d@n%d:9093", list, voter, voter).data;
    const char *client = tm_arena_format(&arena, "PLAINTEXT://n%d:9092", id).data;
    const char *control = tm_arena_format(&arena, "CONTROLLER://n%d:9093", id).data;
    bool is_broker = strstr(roles, "broker") != NULL, votes = strstr(roles, "controller") != NULL;
    const char *overrides[] = {
        tm_arena_format(&arena, "node.id=%d", id).data,
        tm_arena_format(&arena, "process.roles=%s", roles).data,
        tm_arena_format(&arena, "listeners=%s%s%s", is_broker ? client : "",
                        is_broker && votes ? "," : "", votes ? control : "")
            .data,
        "controller.listener.names=CONTROLLER",
        list,
        setting,
    };
    config_server *config = NULL;
    tm_error err;
    if (config_server_load(NULL, overrides, TM_COUNT(overrides) - (setting == NULL), &config,
                           &err) != TM_OK) {
        fail_msg("%s", err.message);
    }
    tm_arena_free(&arena);
    return config;
}

static void count_broker(void *count, const meta_broker *a TM_UNUSED,
                         const meta_broker *b TM_UNUSED) {
    ++*(int32_t *)count;
}
static void count_topic(void *count, const meta_topic *a TM_UNUSED, const meta_topic *b TM_UNUSED) {
    ++*(int32_t *)count;
}
static void count_partition(void *count, const meta_topic *topic TM_UNUSED, int32_t index TM_UNUSED,
                            const meta_partition *a TM_UNUSED, const meta_partition *b TM_UNUSED) {
    ++*(int32_t *)count;
}

int32_t rig_differences(const meta_image *a, const meta_image *b) {
    int32_t count = 0;
    meta_diff(a, b, &(meta_visitor){count_broker, count_topic, count_partition}, &count);
    return count;
}

static void keep_line(void *context, tm_log_level level TM_UNUSED, const char *line) {
    tm_buf_format(&((rig *)context)->log, "%s\n", line);
}

bool rig_logged(const rig *r, const char *text) {
    return r->log.size > 0 && strstr((const char *)r->log.data, text) != NULL;
}

static uint64_t draw(void *random) {
    return rng_next(random);
}

void rig_replace_controller(rig *r) {
    controller_free(r->c);
    r->c = controller_new(r->config, r->committed, tm_uuid_from_random(1, 2), r->now_ms);
    r->c->random = draw;
    r->c->random_context = &r->random;
}

rig *rig_new(int32_t voters, int32_t running, const char *setting) {
    rig *r = TM_NEW(rig);
    tm_log_set_sink(keep_line, r);
    r->config = rig_config(1, "broker,controller", voters, setting);
    r->committed = meta_image_empty();
    r->now_ms = 1000000;
    rig_replace_controller(r);
    for (int32_t id = 1; id <= running; id++) rig_start(r, id, false);
    return r;
}

void rig_free(rig *r) {
    controller_journal_finish(&r->journal);
    tm_log_set_sink(NULL, NULL);
    controller_free(r->c);
    meta_image_unref(r->committed);
    config_server_free(r->config);
    tm_buf_free(&r->log);
    tm_arena_free(&r->arena);
    free(r);
}

void rig_decide(rig *r) {
    controller_advance(r->c, r->now_ms);
    controller_decide_liveness(r->c);
    controller_decide_elections(r->c);
    controller_decide_rebalance(r->c);
    tm_buf entry = {0};
    if (meta_entry_write(r->committed, r->c->image, &entry)) {
        const meta_image *next = NULL;
        tm_error err;
        assert_int_equal(meta_record_apply(r->committed, tm_buf_bytes(&entry), &next, &err), TM_OK);
        assert_int_equal(rig_differences(next, r->c->image), 0);
        meta_image_unref(r->committed);
        r->committed = next;
        controller_committed(r->c, next, &r->journal);
        controller_journal_write(&r->journal, SIZE_MAX);
    }
    tm_buf_free(&entry);
}

void rig_run(rig *r, int64_t span_ms) {
    for (int64_t end_ms = r->now_ms + span_ms; r->now_ms < end_ms;) {
        r->now_ms += 10;
        controller_advance(r->c, r->now_ms);
        for (int32_t id = 1; id < RIG_BROKERS_MAX; id++) {
            r->reports[id].applied_index = r->committed->index;
            if (r->beating[id]) controller_heartbeat(r->c, id, r->reports[id]);
        }
        rig_decide(r);
    }
}

controller_applicant rig_applicant(rig *r, int32_t id) {
    meta_listener *listener = TM_ARENA_NEW(&r->arena, meta_listener, 1);
    *listener = (meta_listener){"PLAINTEXT", tm_arena_format(&r->arena, "n%d", id).data, 9092};
    return (controller_applicant){
        .broker = {.id = id,
                   .rack = r->racks[id],
                   .listeners = listener,
                   .listener_count = 1,
                   .process = tm_uuid_from_random(rng_next(&r->random), 1),
                   .attempt = 1},
        .clean_epoch = META_NO_EPOCH,
        .since_ms = r->c->running_ms,
    };
}

void rig_start(rig *r, int32_t id, bool clean) {
    controller_applicant applicant = rig_applicant(r, id);
    if (clean) applicant.clean_epoch = rig_broker(r, id)->epoch;
    tm_error err;
    assert_int_equal(controller_register(r->c, &applicant, &err), CONTROLLER_REGISTERED);
    rig_decide(r);
    r->beating[id] = true;
    r->reports[id] = (controller_report){0};
    rig_run(r, 10);
    assert_false(rig_broker(r, id)->fenced);
}

void rig_kill(rig *r, int32_t id) {
    r->beating[id] = false;
    controller_link_closed(r->c, id);
    controller_connection_refused(r->c, id);
    rig_decide(r);
}

const meta_broker *rig_broker(const rig *r, int32_t id) {
    return meta_image_broker(r->committed, id);
}

controller_partition_id rig_partition_new(rig *r, const char *name, int32_t factor,
                                          const wire_create_topics_request_config *config) {
    wire_create_topics_request_assignment on = {0, (int32_t[]){1, 2, 3, 4, 5}, factor};
    wire_create_topics_response_topic made =
        rig_create(r, (wire_create_topics_request_topic){
                          tm_str_of(name), -1, -1, &on, 1,
                          (wire_create_topics_request_config *)config, config != NULL});
    assert_int_equal(made.error_code, WIRE_NONE);
    return (controller_partition_id){made.topic_id, 0};
}

const meta_partition *rig_partition(const rig *r, controller_partition_id id) {
    return meta_topic_partition(meta_image_topic_by_id(r->committed, id.topic), id.index);
}

meta_proposal rig_proposal(const rig *r, controller_partition_id id) {
    const meta_partition *p = rig_partition(r, id);
    meta_proposal proposal = {p->leader_epoch, p->partition_epoch, p->isr,
                              p->elr,          p->quorum,          .successor = META_NO_BROKER};
    for (int slot = 0; slot < p->replica_count; slot++)
        proposal.stamps[slot] = p->replicas[slot].stamp;
    return proposal;
}

void rig_propose(rig *r, controller_partition_id id, meta_proposal proposal) {
    int32_t leader = rig_partition(r, id)->leader;
    controller_take_proposal(r->c, id, leader, rig_broker(r, leader)->epoch, &proposal);
    rig_decide(r);
}

void rig_answer(rig *r, controller_partition_id id, int32_t broker, int32_t epoch, int64_t offset) {
    controller_take_answer(r->c, id, rig_partition(r, id)->leader_epoch, broker,
                           (controller_answer){rig_broker(r, broker)->epoch, {epoch, offset}});
    rig_decide(r);
}

controller_call *rig_call(rig *r, const wire_api *api, const void *request) {
    tm_frame body = {0};
    wire_encode(api->request, api->version_max, request, &body);
    controller_call *call =
        controller_call_open(&(wire_controller_call){.id = (int64_t)rng_next(&r->random),
                                                     .kind = api->key,
                                                     .version = api->version_max,
                                                     .timeout_ms = 5000,
                                                     .repeated_since = -1,
                                                     .body = tm_buf_bytes(&body.bytes)},
                             r->now_ms);
    tm_frame_free(&body);
    assert_non_null(call);
    return call;
}

void *rig_try(rig *r, const wire_api *api, controller_call *call) {
    tm_frame frame = {0};
    bool done = controller_call_run(r->c, call, &frame);
    rig_decide(r);
    if (!done) return NULL;
    tm_bytes bytes = {tm_arena_copy(&r->arena, frame.bytes.data, frame.bytes.size),
                      frame.bytes.size};
    void *response = wire_new(&r->arena, api->response, 1);
    tm_error err;
    assert_int_equal(wire_decode(api->response, call->version, bytes, &r->arena, response, &err),
                     TM_OK);
    tm_frame_free(&frame);
    controller_call_free(call);
    return response;
}

void *rig_finish(rig *r, const wire_api *api, controller_call *call) {
    for (;; rig_run(r, 50)) {
        assert_true(r->now_ms <= call->deadline_ms + 50);
        void *response = rig_try(r, api, call);
        if (response != NULL) return response;
    }
}

wire_create_topics_response_topic rig_create(rig *r, wire_create_topics_request_topic topic) {
    const wire_api *api = &wire_create_topics_api;
    wire_create_topics_response *response =
        rig_finish(r, api, rig_call(r, api, &(wire_create_topics_request){&topic, 1}));
    assert_int_equal(response->topics_count, 1);
    return response->topics[0];
}
