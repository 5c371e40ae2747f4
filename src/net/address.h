/* Socket addresses: finding them from a host's name, and writing them for people. */
#pragma once

#include <netdb.h>

#include "base/core.h"

enum { NET_ADDRESS_TEXT_MAX = 64 };

/* As getaddrinfo(3), for TCP. */
int net_address_resolve(const char *host, uint16_t port, int flags, struct addrinfo **out);
uint16_t net_address_port(const struct sockaddr *address);
void net_address_set_port(struct sockaddr *address, uint16_t port);
/* An IPv4 address that arrived on an IPv6 socket is written as IPv4. */
const char *net_address_host(const struct sockaddr *address, char *out, size_t size);
