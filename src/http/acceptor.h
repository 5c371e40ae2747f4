/* Accepts connections for libmicrohttpd, which by itself spins while no descriptor is free. */
#pragma once

#include "base/error.h"
#include "http/seats.h"

typedef struct http_acceptor http_acceptor;
struct MHD_Daemon;

/* Takes the listening socket, even if it fails. */
TM_MUST_USE tm_rc http_acceptor_start(int socket, struct MHD_Daemon *daemon, http_seats *seats,
                                      http_acceptor **out, tm_error *err);
void http_acceptor_stop(http_acceptor *acceptor); /* NULL is allowed. */
