/* Lays out a local cluster: its ports, its directory, and each node's settings. */
#pragma once

#include "cli/local_node.h"
#include "config/address.h"
#include "config/server.h"

enum {
    CLI_LOCAL_NODES_MAX = 16,
    CLI_LOCAL_VOTERS_MAX = 5,
    CLI_CONTROLLER_PORT_GAP = 100,
    CLI_HTTP_PORT_GAP = 200
};

typedef struct {
    const char *directory; /* Made absolute by cli_local_plan_write. */
    uint16_t first_port;   /* Zero for any that are free. */
    cli_texts overrides;
    size_t count;

    cli_local_node nodes[CLI_LOCAL_NODES_MAX];
    config_address http; /* The first node's. The host is NULL for none. */
    bool http_is_default;
    int lock;              /* Holds the directory until the process ends. */
    config_server *config; /* What the overrides amount to. The caller frees it. */
} cli_local_plan;

/* The caller sets the first group of fields. Nothing is written unless the settings are good. */
TM_MUST_USE tm_rc cli_local_plan_write(cli_local_plan *plan, tm_arena *arena, tm_error *err);
