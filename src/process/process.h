/* The process of one node: threads, sockets, signals and the real disk around a server_core. */
#pragma once

#include "config/server.h"

/* Runs the node until SIGTERM or SIGINT has stopped it, and returns the exit status. A failure that
 * leaves the node unable to go on is logged, and ends the process at once with status 1. */
int process_run(const config_server *config);
