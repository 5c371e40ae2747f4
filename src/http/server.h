/* The HTTP listener: metrics, health, read-only JSON and the console. It has threads of its own,
 * so nothing that it does holds up an event loop. */
#pragma once

#include "net/tls/tls.h"
#include "server/core.h"

enum { HTTP_CONNECTIONS_MAX = 64, HTTP_INQUIRIES_MAX = 16, HTTP_IDLE_SECONDS_MAX = 30 };

typedef struct http_server http_server;

typedef enum {
    HTTP_NODE_STARTING,
    HTTP_NODE_SERVING,
    HTTP_NODE_STOPPING,
    HTTP_NODE_STUCK
} http_phase;

/* All borrowed. */
typedef struct {
    const config_server *config;
    server_core *core;
    http_phase (*phase)(void *context); /* On any thread. */
    void *context;
    const tm_dialer *dialer;                     /* To brokers. */
    net_tls *tls;                                /* NULL unless the listener is https. */
    net_tls *listener_tls[CONFIG_LISTENERS_MAX]; /* Of the config's listeners, or NULL. */
} http_node;

/* Binds http.listener. */
TM_MUST_USE tm_rc http_server_open(const config_server *config, http_server **out, tm_error *err);
TM_MUST_USE tm_rc http_server_start(http_server *server, http_node self, tm_error *err);
const char *http_server_url(const http_server *server);
/* Give it every image, for the timeline. */
void http_server_note(http_server *server, const meta_image *image, int64_t wall_ms);
/* Stops and frees it. False if a request still waits for other nodes: the core is then in use, and
 * the process must end without freeing it. */
TM_MUST_USE bool http_server_close(http_server *server);
