/* Listening sockets. A listener binds when it is opened, so that a taken port is reported early and
 * connections wait in the kernel, and accepts once it is started. */
#pragma once

#include "net/loop.h"
#include "net/tls/tls.h"

typedef struct net_listener net_listener;

/* Called on the link's own loop, which is loops[loop_index]. It sets the link's handler, context
 * and frame_bytes_max, or closes the link. */
typedef void net_accept_callback(void *context, size_t loop_index, tm_link *link);

/* `host` is a name or an address, without brackets; a name is bound on each of its addresses. NULL
 * or empty means every interface, IPv4 and IPv6. Port 0 picks a free one. Blocks to resolve. */
TM_MUST_USE tm_rc net_listener_open(const char *host, uint16_t port, net_listener **out,
                                    tm_error *err);
uint16_t net_listener_port(const net_listener *listener);
/* For a library that accepts by itself: the socket of one address, which the caller then owns. */
int net_listener_take_socket(net_listener *listener);
/* Before it starts. Its links are then handed over at once, and shake hands afterwards. */
void net_listener_use_tls(net_listener *listener, net_tls *tls);
/* Accepts on `home`, where this is called, and deals the links to `loops` in turn. */
void net_listener_start(net_listener *listener, net_loop *home, net_loop *const *loops,
                        size_t loop_count, net_accept_callback *on_accept, void *context);
/* Closes the sockets, so that new connections are refused. Called on `home`. Connections that were
 * accepted just before may still reach on_accept. */
void net_listener_stop(net_listener *listener);
/* Only while none of its loops runs, and before they are freed. */
void net_listener_free(net_listener *listener);
