#include "net/address.h"

#include <arpa/inet.h>
#include <stdio.h>

int net_address_resolve(const char *host, uint16_t port, int flags, struct addrinfo **out) {
    char service[8];
    (void)snprintf(service, sizeof service, "%u", port);
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = flags | AI_NUMERICSERV};
    *out = NULL;
    return getaddrinfo(host, service, &hints, out);
}

uint16_t net_address_port(const struct sockaddr *address) {
    return ntohs(address->sa_family == AF_INET6 ? ((const struct sockaddr_in6 *)address)->sin6_port
                                                : ((const struct sockaddr_in *)address)->sin_port);
}

void net_address_set_port(struct sockaddr *address, uint16_t port) {
    if (address->sa_family == AF_INET6) {
        ((struct sockaddr_in6 *)address)->sin6_port = htons(port);
    } else {
        ((struct sockaddr_in *)address)->sin_port = htons(port);
    }
}

const char *net_address_host(const struct sockaddr *address, char *out, size_t size) {
    int family = address->sa_family;
    const void *bytes = &((const struct sockaddr_in *)address)->sin_addr;
    if (family == AF_INET6) {
        const struct in6_addr *v6 = &((const struct sockaddr_in6 *)address)->sin6_addr;
        bool mapped = IN6_IS_ADDR_V4MAPPED(v6);
        family = mapped ? AF_INET : AF_INET6;
        bytes = v6->s6_addr + (mapped ? 12 : 0);
    }
    if (inet_ntop(family, bytes, out, (socklen_t)size) == NULL) (void)snprintf(out, size, "?");
    return out;
}
