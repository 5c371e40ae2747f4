#include "process/process.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "admin/dialer.h"
#include "auth/trust.h"
#include "base/descriptors.h"
#include "base/logger.h"
#include "http/server.h"
#include "log/formats.h"
#include "net/listener.h"
#include "process/keyring.h"
#include "process/notify.h"
#include "quorum/engine.h"
#include "quorum/formats.h"
#include "server/core.h"
#include "wire/protocol.h"

enum {
    DATA_LOOP_STUCK_MS = 5 * 1000,
    KEEPER_STUCK_MS = 60 * 1000, /* It waits for the disk, as when creating many partitions. */
    PAUSE_MS = 1000,
    /* Clients of a starting node wait this long in the kernel; then they are sent elsewhere. */
    STARTING_WAIT_MS = 1000,
    URGENT_WORKERS = 16, /* Syncs that run together share the file system's commit. */
};

typedef struct process process;

typedef struct {
    process *owner;
    const config_listener *config;
    net_listener *socket;
} process_listener;

struct process {
    const config_server *config;
    tm_fs *fs;
    net_workers *workers;
    net_loop *control, *keeper;
    TM_VEC(net_loop *) data;
    TM_VEC(tm_loop *) data_bases;
    process_listener listeners[CONFIG_LISTENERS_MAX];
    uint16_t ports[CONFIG_LISTENERS_MAX];
    process_keyring *keyring;
    admin_dialer dialers[TM_TARGET_COUNT];
    server_core *core;
    quorum_engine *engine;
    http_server *http; /* Or NULL. */
    atomic_bool ready, stopping, stuck;
    bool accepting;
    tm_timer accept_clients;
    int64_t health_asked_ms, awake_since_ms;
};

static void log_failure(const char *what, const tm_error *err) {
    if (err->hint[0] != '\0') {
        TM_LOG_ERROR(what, TM_STR("cause", err->message), TM_STR("hint", err->hint));
    } else {
        TM_LOG_ERROR(what, TM_STR("cause", err->message));
    }
}

static void on_fatal(void *context TM_UNUSED, const tm_error *err) {
    log_failure("cannot go on", err);
    _exit(EXIT_FAILURE);
}

static bool is_stuck(const process *s, net_loop *loop, int64_t now_ms, int64_t limit_ms) {
    return tm_max(net_loop_busy_since_ms(loop), s->awake_since_ms) <= now_ms - limit_ms;
}

static bool is_healthy(void *context) {
    process *s = context;
    int64_t now_ms = tm_loop_now_ms(net_loop_base(s->control));
    /* A pause of the whole process is no loop's fault (R33). */
    if (now_ms - s->health_asked_ms > s->config->broker_heartbeat_interval_ms + PAUSE_MS)
        s->awake_since_ms = now_ms;
    s->health_asked_ms = now_ms;
    bool stuck = s->ready && is_stuck(s, s->keeper, now_ms, KEEPER_STUCK_MS);
    TM_EACH (loop, s->data.items, s->data.count)
        stuck |= is_stuck(s, *loop, now_ms, DATA_LOOP_STUCK_MS);
    if (stuck) TM_LOG_ERROR("an event loop is stuck, so this broker has stopped heartbeating");
    s->stuck = stuck;
    return !stuck;
}

static http_phase phase_for_http(void *context) {
    const process *s = context;
    if (s->stuck) return HTTP_NODE_STUCK;
    if (s->stopping) return HTTP_NODE_STOPPING;
    return s->ready ? HTTP_NODE_SERVING : HTTP_NODE_STARTING;
}

static void on_image(void *context, const meta_image *image) {
    process *s = context;
    /* What a starting node replays happened at times that it cannot know. */
    if (s->http != NULL && s->ready)
        http_server_note(s->http, image, tm_loop_wall_ms(net_loop_base(s->control)));
}

static void on_accept(void *context, size_t loop, tm_link *link) {
    const process_listener *listener = context;
    process *s = listener->owner;
    if (listener->config->is_controller) {
        server_core_accept_peer(s->core, listener->config, link);
    } else if (s->ready) {
        server_core_accept_client(s->core, listener->config, loop, link);
    } else {
        tm_link_close(link);
    }
}

static void accept_clients(void *context) {
    process *s = context;
    if (s->accepting) return;
    s->accepting = true;
    TM_EACH (listener, s->listeners, s->config->listener_count) {
        if (listener->config->is_controller) continue;
        net_listener_start(listener->socket, s->control, s->data.items, s->data.count, on_accept,
                           listener);
    }
}

static void on_ready(void *context) {
    process *s = context;
    s->ready = true;
    on_image(s, node_image(server_core_node(s->core)));
    accept_clients(s);
    tm_arena arena = {0};
    tm_buf addresses = {0};
    for (size_t i = 0; i < s->config->listener_count; i++) {
        const config_listener *listener = &s->config->listeners[i];
        uint16_t port = listener->advertised_port != 0 ? listener->advertised_port : s->ports[i];
        const char *address = config_address_format(&arena, listener->advertised_host, port);
        tm_buf_format(&addresses, "%s%s://%s", i > 0 ? "," : "", listener->name, address);
    }
    TM_LOG_INFO("ready", TM_I64("node", s->config->node_id),
                TM_STR("listeners", (const char *)addresses.data));
    if (!s->stopping) process_notify("READY=1\nSTATUS=Serving");
    tm_buf_free(&addresses);
    tm_arena_free(&arena);
}

static void on_stopped(void *context) {
    net_loop_stop(((process *)context)->control);
}

static void on_signal(void *context) {
    process *s = context;
    if (!s->stopping) {
        TM_LOG_INFO("stopping");
        process_notify("STOPPING=1\nSTATUS=Handing over and syncing");
    }
    s->stopping = true;
    server_core_stop(s->core);
}

static bool claim_for_quorum(void *context, tm_link *link, tm_bytes frame) {
    process *s = context;
    if (!quorum_engine_claims(frame.data, frame.size)) return false;
    quorum_engine_accept(s->engine, link, frame.data, frame.size);
    return true;
}

static void share_descriptors(process *s) {
    tm_descriptors_plan();
    const tm_descriptor_shares *shares = tm_descriptors();
    s->fs = tm_fs_posix_new(shares->files);
    if (!s->config->is_broker || shares->clients >= s->config->max_connections) return;
    TM_LOG_INFO("the limit on open files allows fewer clients than max.connections",
                TM_I64("open_files", shares->limit), TM_I64("connections", shares->clients));
}

static tm_rc open_loops(process *s, tm_error *err) {
    s->workers = net_workers_new(s->config->num_io_threads, URGENT_WORKERS);
    TM_TRY(net_loop_new("control", s->workers, &s->control, err));
    TM_TRY(net_loop_new("keeper", s->workers, &s->keeper, err));
    for (int i = 0; i < (s->config->is_broker ? s->config->num_network_threads : 1); i++) {
        char name[24];
        (void)snprintf(name, sizeof name, "data-%d", i);
        net_loop *loop = NULL;
        TM_TRY(net_loop_new(name, s->workers, &loop, err));
        TM_VEC_PUSH(&s->data, loop);
        TM_VEC_PUSH(&s->data_bases, net_loop_base(loop));
    }
    return TM_OK;
}

static void set_dialers(process *s) {
    const config_security *targets[] = {
        [TM_TO_BROKER] = s->config->to_brokers, [TM_TO_CONTROLLER] = s->config->to_controllers};
    for (int to = 0; to < TM_TARGET_COUNT; to++) {
        const tm_dialer *transport = net_tls_dialer(process_keyring_find(s->keyring, targets[to]));
        admin_dialer_init(&s->dialers[to], targets[to], transport);
        const tm_dialer *dialer = s->dialers[to].dialer;
        net_loop_base(s->control)->dialers[to] = net_loop_base(s->keeper)->dialers[to] = dialer;
        TM_EACH (loop, s->data_bases.items, s->data_bases.count) (*loop)->dialers[to] = dialer;
    }
}

static tm_rc bind_listeners(process *s, tm_error *err) {
    for (size_t i = 0; i < s->config->listener_count; i++) {
        const config_listener *config = &s->config->listeners[i];
        process_listener *listener = &s->listeners[i];
        *listener = (process_listener){.owner = s, .config = config};
        if (net_listener_open(config->host, config->port, &listener->socket, err) != TM_OK)
            return tm_wrap(err, "listener %s", config->name);
        net_listener_use_tls(listener->socket, process_keyring_find(s->keyring, &config->security));
        s->ports[i] = net_listener_port(listener->socket);
    }
    return s->config->http.host != NULL ? http_server_open(s->config, &s->http, err) : TM_OK;
}

static char *metadata_directory(const config_server *config) {
    return tm_format("%s/__cluster_metadata", config->metadata_log_dir);
}

/* Of every directory, before anything is changed in any. */
static tm_rc check_formats(const config_server *config, tm_error *err) {
    tm_fs *reader = tm_fs_posix_new_reader();
    tm_rc rc = TM_OK;
    for (size_t i = 0; i < config->log_dir_count && rc == TM_OK; i++)
        rc = log_check_formats(reader, config->log_dirs[i], config->node_id, err);
    char *directory = metadata_directory(config);
    if (rc == TM_OK && config->is_controller)
        rc = quorum_check_formats(reader, directory, wire_protocol_spoken().max, err);
    free(directory);
    tm_fs_posix_free(reader);
    return rc;
}

static tm_rc open_quorum(process *s, tm_error *err) {
    const config_server *config = s->config;
    quorum_voter voters[CONFIG_VOTERS_MAX];
    for (size_t i = 0; i < config->voter_count; i++) {
        const config_voter *voter = &config->voters[i];
        uint16_t bound = s->ports[config->controller_listener - config->listeners];
        voters[i] = (quorum_voter){voter->id, voter->host, voter->port != 0 ? voter->port : bound};
    }
    quorum_voter seeds[CONFIG_SEEDS_MAX];
    for (size_t i = 0; i < config->seed_count; i++)
        seeds[i] = (quorum_voter){QUORUM_NO_NODE, config->seeds[i].host, config->seeds[i].port};
    char *directory = metadata_directory(config);
    quorum_engine_options options = {
        .directory = directory,
        .node_id = config->node_id,
        .voters = voters,
        .voter_count = config->voter_count,
        .seeds = seeds,
        .seed_count = config->seed_count,
        .cluster_id = node_stored_cluster_id(server_core_node(s->core)),
        .election_timeout_ms = config->controller_quorum_election_timeout_ms,
        .snapshot_entries = config->metadata_log_max_entries_between_snapshots,
        .on_failure = on_fatal,
        .context = s,
    };
    tm_rc rc = quorum_engine_open(s->control, &options, &s->engine, err);
    free(directory);
    return rc;
}

static void watch_signals(process *s) {
    struct sigaction hang_up = {0};
    net_loop_on_signal(s->control, SIGTERM, on_signal, s);
    net_loop_on_signal(s->control, SIGINT, on_signal, s);
    sigaction(SIGHUP, NULL, &hang_up);
    if (hang_up.sa_handler != SIG_IGN)
        net_loop_on_signal(s->control, SIGHUP, on_signal, s); /* Unless under nohup. */
    (void)signal(SIGXFSZ, SIG_IGN); /* A limit on file size is then an error like a full disk. */
}

static tm_rc start(process *s, tm_error *err) {
    static const node_handler handler = {on_ready, on_stopped, on_fatal, is_healthy, on_image};
    share_descriptors(s);
    TM_TRY(open_loops(s, err));
    TM_TRY(process_keyring_open(s->config, &s->keyring, err));
    process_keyring_watch(s->keyring, net_loop_base(s->control), s->workers);
    set_dialers(s);
    watch_signals(s);
    TM_TRY(bind_listeners(s, err));
    tm_loop *control = net_loop_base(s->control);
    node_options options = {
        .config = s->config,
        .bound_ports = s->ports,
        .fs = s->fs,
        .control = control,
        .keeper = net_loop_base(s->keeper),
        .data_loops = s->data_bases.items,
        .data_loop_count = s->data_bases.count,
        .handler = &handler,
        .context = s,
    };
    TM_TRY(check_formats(s->config, err));
    TM_TRY(server_core_open(&options, &s->core, err));
    if (s->config->is_controller) TM_TRY(open_quorum(s, err));
    server_core_start(s->core, s->engine != NULL ? quorum_engine_quorum(s->engine) : NULL,
                      claim_for_quorum);

    TM_EACH (listener, s->listeners, s->config->listener_count) {
        if (listener->config->is_controller)
            net_listener_start(listener->socket, s->control, &s->control, 1, on_accept, listener);
    }
    s->accept_clients = (tm_timer){.run = accept_clients, .context = s};
    tm_loop_schedule(control, &s->accept_clients, tm_loop_now_ms(control) + STARTING_WAIT_MS);
    TM_TRY(net_loop_start(s->keeper, err));
    TM_EACH (loop, s->data.items, s->data.count) TM_TRY(net_loop_start(*loop, err));
    if (s->http == NULL) return TM_OK;
    http_node self = {s->config,
                      s->core,
                      phase_for_http,
                      s,
                      .dialer = s->dialers[TM_TO_BROKER].dialer,
                      .tls = process_keyring_find(s->keyring, &s->config->http.security)};
    for (size_t i = 0; i < s->config->listener_count; i++)
        self.listener_tls[i] = process_keyring_find(s->keyring, &s->config->listeners[i].security);
    TM_TRY(http_server_start(s->http, self, err));
    TM_LOG_INFO("serving the console and metrics", TM_STR("url", http_server_url(s->http)));
    return TM_OK;
}

static void halt(net_loop *loop) {
    if (loop == NULL) return;
    net_loop_stop(loop);
    net_loop_join(loop);
}

static void end(process *s) {
    halt(s->keeper);
    TM_EACH (loop, s->data.items, s->data.count) halt(*loop);
    net_workers_free(s->workers);
    TM_EACH (listener, s->listeners, s->config->listener_count) {
        if (listener->socket != NULL) net_listener_free(listener->socket);
    }
    if (s->core != NULL) server_core_free(s->core);
    if (s->engine != NULL) quorum_engine_close(s->engine);
    TM_EACH (loop, s->data.items, s->data.count) net_loop_free(*loop);
    net_loop_free(s->keeper);
    net_loop_free(s->control);
    process_keyring_free(s->keyring);
    tm_fs_posix_free(s->fs);
    TM_VEC_FREE(&s->data);
    TM_VEC_FREE(&s->data_bases);
}

int process_run(const config_server *config) {
    process s = {.config = config};
    tm_error err;
    tm_log_set_level((tm_log_level)config->logger_level);
    tm_log_set_json(config->logger_format == CONFIG_LOG_JSON);
    TM_LOG_INFO("starting", TM_I64("node", config->node_id), TM_STR("version", TM_VERSION),
                TM_STR("protocol", wire_protocol_format(wire_protocol_spoken()).text),
                TM_I64("pid", getpid()));
    auth_trust_warn(config);
    tm_rc rc = start(&s, &err);
    if (rc == TM_OK) {
        process_notify("STATUS=Recovering, and waiting for a majority of the voters");
        net_loop_run(s.control);
    } else {
        log_failure("could not start", &err);
    }
    bool is_idle = s.http == NULL || http_server_close(s.http);
    if (is_idle) end(&s);
    if (rc == TM_OK) TM_LOG_INFO("stopped");
    if (!is_idle) _exit(EXIT_SUCCESS); /* Everything is on disk; only a page is left unanswered. */
    return rc == TM_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
