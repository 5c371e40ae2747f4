#include <utlist.h>

#include "node/membership_state.h"

enum {
    TIMEOUT_MS_MIN = 5000,
    TIMEOUT_MS_MAX = 60000,
    ANSWER_MS = 500, /* The controller gives up this much earlier, so that its reasons arrive. */
};

typedef enum { UNSENT, SENT, COMPLETE } call_stage;

struct membership_call {
    membership *m;
    tm_loop *loop;
    membership_call_done *done;
    void *context;
    tm_task deliver;

    controller_request request; /* Owns its body, until the call is complete. */
    int64_t id, deadline_ms;
    int64_t first_sent_index; /* -1 until then. */
    call_stage stage;
    tm_frame response;
    int64_t index;
    membership_call *prev, *next;
};

/* The mutex is held in these three. */

static void close_call(membership_call *call) {
    membership_calls *calls = &call->m->calls;
    if (call->stage == COMPLETE) return;
    call->stage = COMPLETE;
    calls->open_count--;
    calls->open_bytes -= call->request.body.size;
    free((void *)call->request.body.data);
}

static void send_call(membership_call *call, int64_t now_ms) {
    membership *m = call->m;
    wire_controller_call message = {
        .id = call->id,
        .kind = (int16_t)call->request.kind,
        .version = call->request.version,
        .timeout_ms = (int32_t)tm_max(0, call->deadline_ms - now_ms - ANSWER_MS),
        .fit_to_cluster = call->request.fit_to_cluster,
        .repeated_since = call->first_sent_index,
        .body = call->request.body,
    };
    membership_send(m, &wire_controller_call_type, &message);
    if (call->first_sent_index < 0) call->first_sent_index = m->image->index;
    call->stage = SENT;
}

static void complete(membership_call *call) {
    close_call(call);
    tm_loop_post(call->loop, &call->deliver);
}

/* A request that does not decode leaves the response null, as the caller expects. */
static void refuse(membership_call *call, const controller_request *request, int16_t error_code,
                   const char *message) {
    if (!controller_request_refuse(request, error_code, message, &call->response))
        tm_frame_free(&call->response);
}

void membership_call_cancel(membership_call *call) {
    membership_calls *calls = &call->m->calls;
    pthread_mutex_lock(&calls->mutex);
    close_call(call);
    DL_DELETE(calls->list, call);
    pthread_mutex_unlock(&calls->mutex);
    tm_loop_cancel(call->loop, &call->deliver);
    tm_frame_free(&call->response);
    free(call);
}

static void deliver(void *context) {
    membership_call *call = context;
    membership_call_done *done = call->done;
    void *done_context = call->context;
    int64_t index = call->index;
    tm_frame response = call->response;
    call->response = (tm_frame){0};
    membership_call_cancel(call);
    done(done_context, tm_buf_bytes(&response.bytes), index);
    tm_frame_free(&response);
}

membership_call *membership_call_start(membership *m, tm_loop *loop,
                                       const controller_request *request,
                                       membership_call_done *done, void *context) {
    membership_call *call = TM_NEW(membership_call);
    int64_t timeout_ms = tm_max(TIMEOUT_MS_MIN, tm_min(request->timeout_ms, TIMEOUT_MS_MAX));
    *call = (membership_call){
        .m = m,
        .loop = loop,
        .done = done,
        .context = context,
        .deliver = {.run = deliver, .context = call},
        .request = *request,
        .id = (int64_t)tm_loop_random(loop),
        .deadline_ms = tm_loop_now_ms(loop) + timeout_ms,
        .first_sent_index = -1,
        .stage = COMPLETE,
    };
    membership_calls *calls = &m->calls;
    size_t size = request->body.size;
    bool too_large = size > CONTROLLER_REQUEST_BYTES_MAX;
    pthread_mutex_lock(&calls->mutex);
    DL_APPEND(calls->list, call);
    bool admitted = !too_large && calls->open_count < MEMBERSHIP_CALLS_MAX &&
                    calls->open_bytes + size <= MEMBERSHIP_CALL_BYTES_MAX;
    if (admitted) {
        call->stage = UNSENT;
        call->request.body.data = size > 0 ? tm_copy(request->body.data, size) : NULL;
        calls->open_count++;
        calls->open_bytes += size;
    }
    pthread_mutex_unlock(&calls->mutex);
    if (admitted) {
        tm_loop_post(m->loop, &calls->send);
        return call;
    }
    refuse(call, request, too_large ? WIRE_INVALID_REQUEST : WIRE_REQUEST_TIMED_OUT,
           too_large ? "The request is above the controller's limit of 4 MiB."
                     : "Too many requests wait for the controller; this one was not sent.");
    tm_loop_post(loop, &call->deliver);
    return call;
}

void membership_calls_tend(membership *m) {
    int64_t now_ms = tm_loop_now_ms(m->loop);
    pthread_mutex_lock(&m->calls.mutex);
    membership_call *call;
    DL_FOREACH (m->calls.list, call) {
        if (call->stage != COMPLETE && now_ms >= call->deadline_ms) {
            refuse(call, &call->request, WIRE_REQUEST_TIMED_OUT,
                   call->first_sent_index < 0
                       ? "There is no controller: a majority of the voters must be running."
                       : "The controller did not answer in time; the request may yet take effect.");
            complete(call);
        } else if (call->stage == UNSENT && m->controller != NULL) {
            send_call(call, now_ms);
        }
    }
    pthread_mutex_unlock(&m->calls.mutex);
}

void membership_calls_repeat(membership *m) {
    pthread_mutex_lock(&m->calls.mutex);
    membership_call *call;
    DL_FOREACH (m->calls.list, call) {
        if (call->stage == SENT) call->stage = UNSENT;
    }
    pthread_mutex_unlock(&m->calls.mutex);
    membership_calls_tend(m);
}

void membership_calls_complete(membership *m, const wire_controller_result *result) {
    pthread_mutex_lock(&m->calls.mutex);
    membership_call *call = NULL;
    DL_SEARCH_SCALAR(m->calls.list, call, id, result->id);
    if (call != NULL && call->stage == SENT) {
        tm_buf_append(&call->response.bytes, result->body.data, result->body.size);
        call->index = result->index;
        complete(call);
    }
    pthread_mutex_unlock(&m->calls.mutex);
}

static void send_new(void *m) {
    membership_calls_tend(m);
}

void membership_calls_start(membership *m) {
    pthread_mutex_init(&m->calls.mutex, NULL);
    m->calls.send = (tm_task){.run = send_new, .context = m};
}

void membership_calls_free(membership *m) {
    membership_call *call, *following;
    DL_FOREACH_SAFE (m->calls.list, call, following) membership_call_cancel(call);
    tm_loop_cancel(m->loop, &m->calls.send);
    pthread_mutex_destroy(&m->calls.mutex);
}
