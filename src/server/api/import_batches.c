/* ImportBatches, which `tidemark log import` sends to a partition's leader. */
#include "wire/gen/import_batches.h"

#include <inttypes.h>

#include "log/transplant.h"
#include "meta/topic_name.h"
#include "node/partition_import.h"
#include "server/api/table.h"
#include "server/api/target.h"
#include "wire/txn_marker.h"

typedef struct {
    node_write_group group;
    node_write write;
} import_state;

static void answer(server_request *request, wire_error error, tm_str message) {
    server_respond(request, &(wire_import_batches_response){(int16_t)error, message});
}

static const char *problem_of(server_request *request, tm_bytes rest, int64_t end,
                              wire_batch *batch) {
    wire_batch_status status = wire_batch_check(rest, batch);
    if (status != WIRE_BATCH_OK) return wire_batch_status_text(status);
    if (batch->base_offset < end || wire_batch_last_offset(batch) - end > INT32_MAX)
        return "the batch does not follow the one before it";
    /* Or it could end, or fence, a transaction of this cluster. */
    if (wire_batch_is_transactional(batch) ? batch->producer_id < LOG_FOREIGN_PRODUCER
                                           : batch->producer_id != -1)
        return "the batch names a producer that this cluster may have";
    return log_transplant_problem(request->lane->scratch, (tm_bytes){rest.data, batch->size},
                                  batch);
}

static wire_error check(server_request *request, const config_topic *config, tm_str *message) {
    const wire_import_batches_request *body = request->body;
    int64_t end = body->offset;
    if (end < 0) return WIRE_INVALID_REQUEST;
    for (tm_bytes rest = body->batches; rest.size > 0;) {
        wire_batch batch;
        const char *problem = problem_of(request, rest, end, &batch);
        if (problem != NULL) {
            *message = tm_arena_format(&request->arena, "At offset %" PRId64 ", %s.", end, problem);
            return WIRE_INVALID_RECORD;
        }
        if (batch.size > (size_t)config->max_message_bytes) {
            *message = tm_arena_format(&request->arena,
                                       "The batch at offset %" PRId64 " has %zu bytes, which is "
                                       "above the topic's max.message.bytes.",
                                       batch.base_offset, batch.size);
            return WIRE_MESSAGE_TOO_LARGE;
        }
        end = wire_batch_end_offset(&batch);
        rest = (tm_bytes){rest.data + batch.size, rest.size - batch.size};
    }
    return WIRE_NONE;
}

static void end_write(server_request *request) {
    import_state *state = request->state;
    node_write_end(&state->write);
    tm_loop_cancel(state->group.loop, &state->group.task);
}

static void finish(server_request *request) {
    end_write(request);
    request->release = NULL;
    answer(request, ((import_state *)request->state)->write.error, (tm_str){0});
}

static void on_answered(void *context) {
    finish(context);
}

void api_import_batches(server_request *request) {
    const wire_import_batches_request *body = request->body;
    const meta_topic *topic = meta_image_topic(request->lane->image, body->topic);
    api_target target;
    config_topic config;
    tm_str message = {0};
    wire_error error = api_find_target(request, topic, body->partition, &target);
    if (target.state != NULL && meta_topic_is_internal(topic->name))
        error = WIRE_INVALID_TOPIC_EXCEPTION;
    if (error == WIRE_NONE && !node_partition_leads(target.replica, &config))
        error = WIRE_NOT_LEADER_OR_FOLLOWER;
    if (error == WIRE_NONE) error = check(request, &config, &message);
    if (error != WIRE_NONE) {
        answer(request, error, message);
        return;
    }
    import_state *state = request->state = TM_ARENA_NEW(&request->arena, import_state, 1);
    state->group.loop = request->lane->loop;
    state->group.task = (tm_task){.run = on_answered, .context = request};
    state->group.unanswered = 1;
    state->write.group = &state->group;
    request->release = end_write;
    node_import import = {body->offset, (uint8_t *)body->batches.data, body->batches.size,
                          body->log_start_offset};
    node_partition_import(target.replica, &state->write, &import);
    if (--state->group.unanswered == 0) {
        finish(request);
    } else {
        server_wait_until(request, server_now_ms(request) + body->timeout_ms, finish);
    }
}
