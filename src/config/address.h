/* HOST:PORT as people write it, with an IPv6 address in brackets. */
#pragma once

#include "base/arena.h"

typedef struct {
    const char *host; /* Without brackets. May be empty. */
    uint16_t port;
} config_address;

/* Returns NULL, or what is wrong with the text as a clause such as "has no port". */
const char *config_address_parse(tm_str text, tm_arena *arena, config_address *out);
const char *config_address_format(tm_arena *arena, const char *host, uint16_t port);

/* AF_INET or AF_INET6 for an address, AF_UNSPEC for a name. */
int config_host_family(const char *host);
bool config_host_is_wildcard(const char *host); /* Empty, 0.0.0.0 or ::. */
bool config_host_is_loopback(const char *host);
/* Whether one port surely cannot be bound on both. No name is looked up. */
bool config_hosts_overlap(const char *a, const char *b);
