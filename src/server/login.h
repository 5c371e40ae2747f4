/* Who a client's connection is, and what it may send until that is known. */
#pragma once

#include "server/connection.h"

void server_login_begin(server_connection *connection); /* As it is accepted. */
/* Before each frame is looked at. False, and logged, if the connection must end instead. */
bool server_login_admits(server_connection *connection, tm_bytes frame);
/* After SaslHandshake v0, a frame is a token with no header. */
bool server_login_expects_bare(const server_connection *connection);
void server_login_take_bare(server_request *request, tm_bytes frame);
