/* The clients' connections. Every answer must decode, and come in the order of the requests. */
#pragma once

#include "fuzz/cluster/cluster.h"

void connections_begin(const cluster_options *options);
void connections_end(void);
void connection_send(int number, tm_frame *frame); /* Connects if need be. */
bool connection_is_waiting(int number);
void connection_hang_up(int number);
