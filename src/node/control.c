#include "node/control.h"

#include "node/keeper.h"
#include "node/store.h"

enum { PULSE_MS_MAX = 100 };

struct node_control {
    node *node;
    tm_task send;
    tm_timer pulse;
    bool may_register, registered;
    node_outbox told; /* The states that have been passed on. */
};

static void publish(node *n) {
    pthread_mutex_unlock(&n->mutex);
    node_wake_lanes(n);
    keeper_wake(n->keeper);
}

/* Changes the news, and tells the keeper and the lanes. */
#define PUBLISH(n, field, value)                                                                   \
    (pthread_mutex_lock(&(n)->mutex), (n)->news.field = (value), publish(n))

static void on_image(void *context, const meta_image *image, int64_t broker_epoch) {
    node *n = context;
    pthread_mutex_lock(&n->mutex);
    const meta_image *old = n->news.image;
    n->news.image = meta_image_ref(image);
    n->news.broker_epoch = broker_epoch;
    publish(n);
    meta_image_unref(old);
    if (n->handler->on_image != NULL) n->handler->on_image(n->context, image);
}

static void on_session(void *context) {
    PUBLISH((node *)context, new_session, true);
}
static void on_controller(void *context, int32_t id) {
    PUBLISH((node *)context, controller_id, id);
}
static void on_current(void *context, int64_t as_of_ms) {
    PUBLISH((node *)context, current_ms, as_of_ms);
}
static void on_fenced_for_stop(void *context) {
    PUBLISH((node *)context, fenced_for_stop, true);
}
static void on_fatal(void *context, const tm_error *err) {
    node_fail(context, err);
}

static void on_hand_over(void *context, const membership_hand_over *requests, size_t count) {
    node *n = context;
    pthread_mutex_lock(&n->mutex);
    TM_EACH (request, requests, count) {
        /* The controller repeats what is dropped here. */
        if (n->news.hand_overs.count < META_PARTITIONS_MAX)
            TM_VEC_PUSH(&n->news.hand_overs, *request);
    }
    publish(n);
}

static bool is_healthy(void *context) {
    node *n = context;
    return n->handler->is_healthy(n->context);
}

static node_outbox take_outbox(node *n) {
    pthread_mutex_lock(&n->mutex);
    node_outbox outbox = n->outbox;
    memset(&n->outbox.proposals, 0, sizeof n->outbox.proposals);
    memset(&n->outbox.answers, 0, sizeof n->outbox.answers);
    n->outbox.register_unclean = n->outbox.confirm = false;
    pthread_mutex_unlock(&n->mutex);
    return outbox;
}

static void send_outbox(void *context) {
    node_control *control = context;
    node *n = control->node;
    membership *m = n->membership;
    node_outbox outbox = take_outbox(n);
    if (outbox.proposals.count > 0)
        membership_propose(m, outbox.broker_epoch, outbox.proposals.items, outbox.proposals.count);
    if (outbox.answers.count > 0)
        membership_answer_polls(m, outbox.broker_epoch, outbox.answers.items, outbox.answers.count);
    TM_VEC_FREE(&outbox.proposals);
    TM_VEC_FREE(&outbox.answers);

    node_outbox told = control->told;
    control->told = outbox;
    if (outbox.storage_full != told.storage_full)
        membership_set_storage_full(m, outbox.storage_full);
    if (n->config->is_broker && outbox.recovered && control->may_register && !control->registered &&
        !outbox.stopping && !outbox.stopped) {
        control->registered = true;
        membership_register(m, outbox.clean_epoch);
    }
    if (outbox.register_unclean) membership_register(m, META_NO_EPOCH);
    if (outbox.confirm) membership_confirm(m);
    if (outbox.stopping && !told.stopping) membership_set_stopping(m);
    if (outbox.sealed && !told.sealed) membership_set_stopped(m);
    if (outbox.ready && !told.ready) n->handler->on_ready(n->context);
    if (outbox.stopped && !told.stopped) n->handler->on_stopped(n->context);
}

static void pulse(void *context) {
    node_control *control = context;
    node *n = control->node;
    int64_t now_ms = node_time(n, n->control_loop).now_ms;
    n->alive_ms = now_ms;
    int64_t interval_ms = tm_max(1, tm_min(PULSE_MS_MAX, n->config->broker_session_timeout_ms / 4));
    tm_loop_schedule(n->control_loop, &control->pulse, now_ms + interval_ms);
}

void control_start(node *n, const uint16_t *bound_ports) {
    static const membership_handler handler = {
        .on_image = on_image,
        .on_session = on_session,
        .on_controller = on_controller,
        .on_current = on_current,
        .on_hand_over = on_hand_over,
        .on_stopped = on_fenced_for_stop,
        .on_fatal = on_fatal,
        .is_healthy = is_healthy,
    };
    node_control *control = n->control = TM_NEW(node_control);
    *control = (node_control){
        .node = n,
        .send = {.run = send_outbox, .context = control},
        .pulse = {.run = pulse, .context = control},
    };
    membership_options options = {
        .config = n->config,
        .bound_ports = bound_ports,
        .cluster_id = store_cluster_id(n->store),
        .handler = &handler,
        .context = n,
    };
    n->membership = membership_new(n->control_loop, &options);
    n->alive_ms = tm_loop_now_ms(n->control_loop);
    pulse(control);
}

void control_free(node_control *control) {
    node *n = control->node;
    membership_free(n->membership);
    tm_loop_cancel(n->control_loop, &control->send);
    tm_loop_schedule(n->control_loop, &control->pulse, TM_NEVER);
    free(control);
}

void control_wake(node *n) {
    tm_loop_post(n->control_loop, &n->control->send);
}

/* Locks the outbox for a message of that epoch. What an ended registration left there is void. */
static bool open_outbox(node *n, int64_t broker_epoch) {
    pthread_mutex_lock(&n->mutex);
    if (broker_epoch > n->outbox.broker_epoch) {
        n->outbox.proposals.count = n->outbox.answers.count = 0;
        n->outbox.broker_epoch = broker_epoch;
    }
    return broker_epoch == n->outbox.broker_epoch;
}

static void close_outbox(node *n) {
    pthread_mutex_unlock(&n->mutex);
    control_wake(n);
}

void control_propose(node *n, int64_t broker_epoch, const membership_proposal *proposal) {
    if (open_outbox(n, broker_epoch)) TM_VEC_PUSH(&n->outbox.proposals, *proposal);
    close_outbox(n);
}

void control_answer_poll(node *n, int64_t broker_epoch, const membership_answer *answer) {
    if (open_outbox(n, broker_epoch)) TM_VEC_PUSH(&n->outbox.answers, *answer);
    close_outbox(n);
}

void node_allow_registration(node *n) {
    n->control->may_register = true;
    control_wake(n);
}

void node_stop(node *n) {
    PUBLISH(n, stop, true);
}
const meta_image *node_image(const node *n) {
    return membership_image(n->membership);
}
bool node_has_controller(const node *n) {
    return membership_controller(n->membership) != META_NO_BROKER;
}
