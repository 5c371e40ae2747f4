/* HTTPS. libmicrohttpd speaks TLS only through GnuTLS, which is given a copy of what net/tls has in
 * force. That way it reads the same stores, and follows their reloads. */
#pragma once

#include <microhttpd.h>

#include "http/server.h"

enum { HTTP_TLS_OPTIONS_MAX = 2 };

/* One such copy. The connections that began with it share it, and may outlast it being in force. */
typedef struct http_keys http_keys;

/* Fills in the options for MHD_OPTION_ARRAY, and returns the flag for MHD_start_daemon. Without
 * TLS there are none. */
unsigned http_tls_options(const http_node *self,
                          struct MHD_OptionItem options[HTTP_TLS_OPTIONS_MAX]);

/* Gives a new connection *latest, which starts as NULL and is replaced after a reload. Returns a
 * reference for http_tls_end, or NULL if the handshake is bound to fail. One thread at a time. */
http_keys *http_tls_begin(const http_node *self, http_keys **latest,
                          struct MHD_Connection *connection);
void http_tls_end(http_keys *keys, struct MHD_Connection *connection);
void http_keys_unref(http_keys *keys); /* NULL is allowed. */
