/* One `tidemark serve` process of a local cluster, and its files. */
#pragma once

#include <sys/types.h>

#include "cli/command.h"

typedef struct {
    int32_t id;
    uint16_t port, controller_port; /* The second is zero unless it votes. */
    const char *http_address;       /* NULL for no HTTP listener. */
    const char *directory, *settings_path, *log_path;
    pid_t pid;       /* Zero unless it runs. */
    int wait_status; /* Once it has ended. */
    long log_start;  /* Where this run's output begins. */
} cli_local_node;

/* Writes its server.properties from "name=value" texts. */
TM_MUST_USE tm_rc cli_local_node_write(const cli_local_node *node, cli_texts settings,
                                       tm_arena *arena, tm_error *err);
/* It is stopped too if this process is killed. */
TM_MUST_USE tm_rc cli_local_node_start(cli_local_node *node, tm_arena *arena, tm_error *err);
bool cli_local_node_reap(cli_local_node *node); /* True if it has just ended. */
void cli_local_node_signal(const cli_local_node *node, int signal);
const char *cli_local_node_ending(const cli_local_node *node, tm_arena *arena);
void cli_local_node_show_log(const cli_local_node *node, tm_arena *arena);    /* Its last lines. */
bool cli_local_node_has_logged(const cli_local_node *node, const char *text); /* Lately. */
