/* Connections that behave as TCP's do: ordered, delayed, held while a path is cut, and limited by a
 * window. A node's host is named "n" and its id. */
#pragma once

#include "sim/world/loop.h"

enum { SIM_BROKER_PORT = 9092, SIM_CONTROLLER_PORT = 9093 };

typedef enum {
    SIM_CONTROL = 1, /* Between a node and the controller. */
    SIM_RECORDS = 2, /* Between a follower and a leader. */
    SIM_CLIENTS = 4,
    SIM_VOTES = 8, /* Within the quorum. */
    SIM_ALL_TRAFFIC = 15,
} sim_traffic;

/* One direction between two hosts. Each set is of sim_traffic. */
typedef struct {
    unsigned cut;     /* Nothing gets through, and nothing says so. */
    unsigned refused; /* New connections are refused, as by a firewall. */
    int64_t slow_us;  /* Added to each packet. */
} sim_path;

void sim_network_begin(void);
void sim_network_end(void);

sim_path sim_network_path(int from, int to);
void sim_network_set_path(int from, int to, sim_path path);
void sim_network_cut(int from, int to, unsigned traffic);
void sim_network_mend(int from, int to, unsigned traffic);
/* Breaks the connections between the two: what is under way is lost, and both ends are told. */
void sim_network_reset(int one, int other, unsigned traffic);
/* Also ends the clients' connections to machines that have lost power, as keep-alives would. */
void sim_network_mend_all(void);

/* For machines. */
tm_link *sim_network_accept(int host, uint16_t port, sim_loop *loop); /* NULL if none waits. */
/* The process has ended. Its peers are told, unless the host has no power. */
void sim_network_close_all(int host);
void sim_network_power_restored(void);

/* For loops. */
tm_link *sim_network_connect(sim_loop *loop, const char *host, uint16_t port);
void sim_network_deliver(sim_loop *loop);
void sim_network_flush(sim_loop *loop);
