#include "server/core.h"

#include "base/logger.h"
#include "server/connection.h"
#include "server/meters.h"
#include "server/strangers.h"
#include "server/txn/service.h"
#include "wire/peer.h"

enum {
    CONTROLLER_KEY_MIN = 1020,
    CONTROLLER_KEY_MAX = 1059,
    LINGER_MS = 500,
    LINGER_POLL_MS = 10,
};

struct server_core {
    node_options options;
    node *node;
    quorum *quorum;
    controller_service *controller;
    server_link_claim *claim;
    server_shared shared;
    server_lane *lanes;
    server_strangers strangers;
    int64_t linger_end_ms;
    tm_timer linger;
};

/* ---- The controller listener ---- */

static void on_first_frame(void *context, tm_link *link, tm_bytes frame) {
    server_core *core = context;
    int16_t key = wire_peer_key(frame);
    if (key >= CONTROLLER_KEY_MIN && key <= CONTROLLER_KEY_MAX) {
        controller_service_accept(core->controller, link, frame);
    } else if (core->claim == NULL || !core->claim(core->options.context, link, frame)) {
        TM_LOG_WARN("closed a connection: the controller listener is not for clients",
                    TM_STR("peer", link->peer));
        tm_link_close(link);
    }
}

void server_core_accept_peer(server_core *core, const config_listener *listener, tm_link *link) {
    server_strangers_accept(&core->strangers, listener, link);
}

void server_core_accept_client(server_core *core, const config_listener *listener, size_t data_loop,
                               tm_link *link) {
    server_connection_accept(&core->lanes[data_loop], listener, link);
}

/* ---- Stopping: the broker first, then the voter ---- */

static bool others_are_stopping(const meta_image *image, int32_t self) {
    TM_EACH (broker, image->brokers, image->broker_count) {
        if ((*broker)->id != self && (*broker)->stopping && !(*broker)->fenced) return true;
    }
    return false;
}

static bool another_voter_stays(const meta_image *image, const quorum_roster *roster,
                                int32_t self) {
    TM_EACH (voter, roster->seats, roster->count) {
        const meta_broker *broker = meta_image_broker(image, voter->node);
        if (voter->node != self && (broker == NULL || (!broker->stopping && !broker->fenced)))
            return true;
    }
    return false;
}

static void finish(void *context) {
    server_core *core = context;
    core->options.handler->on_stopped(core->options.context);
}

/* Brokers that stop at the same time still need a quorum, to leave in good order. */
static void linger(void *context) {
    server_core *core = context;
    const config_server *config = core->options.config;
    const meta_image *image = node_image(core->node);
    int64_t now_ms = tm_loop_now_ms(core->options.control);
    if (now_ms < core->linger_end_ms && node_has_controller(core->node) &&
        others_are_stopping(image, config->node_id)) {
        tm_loop_schedule(core->options.control, &core->linger, now_ms + LINGER_POLL_MS);
    } else if (another_voter_stays(image, controller_service_roster(core->controller),
                                   config->node_id)) {
        controller_service_step_aside(core->controller, finish, core);
    } else {
        finish(core);
    }
}

static void on_node_stopped(void *context) {
    server_core *core = context;
    if (core->controller == NULL) {
        finish(core);
        return;
    }
    core->linger_end_ms = tm_loop_now_ms(core->options.control) + LINGER_MS;
    linger(core);
}

void server_core_stop(server_core *core) {
    node_stop(core->node);
}

/* ---- Its life ---- */

static void on_ready(void *context) {
    const node_options *options = &((server_core *)context)->options;
    options->handler->on_ready(options->context);
}

static void on_fatal(void *context, const tm_error *err) {
    const node_options *options = &((server_core *)context)->options;
    options->handler->on_fatal(options->context, err);
}

static bool is_healthy(void *context) {
    const node_options *options = &((server_core *)context)->options;
    return options->handler->is_healthy(options->context);
}

static void on_image(void *context, const meta_image *image) {
    const node_options *options = &((server_core *)context)->options;
    if (options->handler->on_image != NULL) options->handler->on_image(options->context, image);
}

tm_rc server_core_open(const node_options *options, server_core **out, tm_error *err) {
    static const node_handler handler = {on_ready, on_node_stopped, on_fatal, is_healthy, on_image};
    server_core *core = TM_NEW(server_core);
    core->options = *options;
    core->linger = (tm_timer){.run = linger, .context = core};
    node_options inner = *options;
    inner.handler = &handler;
    inner.context = core;
    if (node_open(&inner, &core->node, err) != TM_OK) {
        free(core);
        return err->code;
    }
    core->strangers =
        (server_strangers){options->control, options->config, core->node, on_first_frame, core};
    core->lanes = tm_alloc(options->data_loop_count, sizeof *core->lanes);
    for (size_t i = 0; i < options->data_loop_count; i++) {
        core->lanes[i] =
            (server_lane){.shared = &core->shared, .node = node_get_lane(core->node, i)};
        server_holdings_init(&core->lanes[i]);
    }
    core->shared.lanes = core->lanes;
    core->shared.lane_count = options->data_loop_count;
    server_admission_init(&core->shared.admission);
    core->shared.meters = server_meters_new(&options->config->limits);
    core->shared.groups =
        coord_service_new(&coord_groups, NULL, core->node, options->data_loop_count);
    core->shared.txn = txn_service_new(core->node, options->data_loop_count, core->shared.groups);
    *out = core;
    return TM_OK;
}

static void on_quorum_change(void *context) {
    server_core *core = context;
    const tm_error *failure =
        core->controller != NULL ? controller_service_failure(core->controller) : NULL;
    if (failure != NULL) {
        on_fatal(core, failure);
        return;
    }
    if (core->quorum == NULL || quorum_votes(core->quorum) || quorum_stands_by(core->quorum))
        node_allow_registration(core->node);
}

void server_core_start(server_core *core, quorum *q, server_link_claim *claim) {
    core->quorum = q;
    core->claim = claim;
    if (q != NULL) {
        core->controller = controller_service_new(core->options.control, q, core->options.config);
        controller_service_watch(core->controller, on_quorum_change, core);
    }
    on_quorum_change(core);
}

void server_core_free(server_core *core) {
    TM_EACH (lane, core->lanes, core->options.data_loop_count) {
        while (lane->connections != NULL) server_connection_close(lane->connections);
        while (lane->trials != NULL) server_connection_close(lane->trials);
        tm_loop_cancel(lane->node->loop, &lane->holdings.shed);
    }
    server_admission_destroy(&core->shared.admission);
    server_meters_free(core->shared.meters);
    txn_service_free(core->shared.txn);
    coord_service_free(core->shared.groups);
    server_strangers_dismiss(&core->strangers);
    tm_loop_schedule(core->options.control, &core->linger, TM_NEVER);
    if (core->controller != NULL) controller_service_free(core->controller);
    node_free(core->node);
    free(core->lanes);
    free(core);
}

node *server_core_node(server_core *core) {
    return core->node;
}
controller_service *server_core_controller(server_core *core) {
    return core->controller;
}

const server_stats *server_core_stats(const server_core *core, size_t data_loop) {
    return data_loop < core->options.data_loop_count ? &core->lanes[data_loop].stats : NULL;
}

int32_t server_core_connections(const server_core *core) {
    return core->shared.admission.connections;
}

int64_t server_core_held_bytes(const server_core *core) {
    return core->shared.held_bytes;
}
