/* How long a client's connection may take over its handshake, over one request, or doing nothing.
 */
#pragma once

#include "server/connection.h"

void server_patience_start(server_connection *connection);
/* Whether it is part of the way through a request that we are ready to read. */
void server_patience_note_receiving(server_connection *connection, bool is_receiving);
