/* HTTPS. libmicrohttpd speaks TLS only through GnuTLS, so each connection is given a copy of what
 * net/tls has in force. That way it reads the same stores, and follows their reloads. */
#pragma once

#include <microhttpd.h>

#include "http/server.h"

enum { HTTP_TLS_OPTIONS_MAX = 3 };

/* Fills in the options for MHD_OPTION_ARRAY, and returns the flag for MHD_start_daemon. Without
 * TLS there are none. `self` must outlast the daemon. */
unsigned http_tls_options(http_node *self, struct MHD_OptionItem options[HTTP_TLS_OPTIONS_MAX]);
