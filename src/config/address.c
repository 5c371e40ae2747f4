#include "config/address.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <strings.h>

#include "config/text.h"

enum { HOST_BYTES_MAX = 253 };

/* An IPv6 address may end with %ZONE. */
static bool parse_ipv6(const char *host, struct in6_addr *out) {
    char bare[INET6_ADDRSTRLEN] = {0};
    size_t size = strcspn(host, "%");
    return size < sizeof bare && inet_pton(AF_INET6, memcpy(bare, host, size), out) == 1;
}

int config_host_family(const char *host) {
    struct in6_addr address;
    if (inet_pton(AF_INET, host, &address) == 1) return AF_INET;
    return parse_ipv6(host, &address) ? AF_INET6 : AF_UNSPEC;
}

bool config_host_is_wildcard(const char *host) {
    struct in6_addr address;
    return host[0] == '\0' || strcmp(host, "0.0.0.0") == 0 ||
           (parse_ipv6(host, &address) && IN6_IS_ADDR_UNSPECIFIED(&address));
}

bool config_host_is_loopback(const char *host) {
    struct in6_addr address;
    if (parse_ipv6(host, &address)) return IN6_IS_ADDR_LOOPBACK(&address);
    return config_is_word(tm_str_of(host), "localhost") ||
           (config_host_family(host) == AF_INET && config_starts_with(tm_str_of(host), "127."));
}

/* Bound to the IPv6 wildcard, a listener takes IPv4 too. */
static bool covers(const char *host, const char *other) {
    if (strcasecmp(other, "localhost") == 0 && strcasecmp(host, other) != 0) other = "127.0.0.1";
    if (strcmp(host, "0.0.0.0") == 0) return config_host_family(other) == AF_INET;
    return config_host_is_wildcard(host) || strcasecmp(host, other) == 0;
}

bool config_hosts_overlap(const char *a, const char *b) {
    return covers(a, b) || covers(b, a);
}

static const char *check_host(tm_str host, bool bracketed) {
    if (host.size > HOST_BYTES_MAX) return "has a host name that is too long";
    for (size_t i = 0; i < host.size; i++) {
        char letter = host.data[i];
        if (letter == '\0' || (!isalnum((unsigned char)letter) && strchr(".-_:%", letter) == NULL))
            return "has a character that no host name has";
    }
    int family = config_host_family(host.data);
    if (bracketed) return family == AF_INET6 ? NULL : "has no IPv6 address in its brackets";
    if (strchr(host.data, ':') != NULL) return "needs brackets around an IPv6 address";
    bool numeric = host.size > 0 && strspn(host.data, "0123456789.") == host.size;
    return numeric && family != AF_INET ? "has an IPv4 address that is not valid" : NULL;
}

const char *config_address_parse(tm_str text, tm_arena *arena, config_address *out) {
    const char *colon = text.size > 0 ? memrchr(text.data, ':', text.size) : NULL;
    if (colon == NULL || text.data[text.size - 1] == ']') return "has no port";
    tm_str host = {text.data, (size_t)(colon - text.data)};
    int64_t port = 0;
    if (!config_parse_integer((tm_str){colon + 1, text.size - host.size - 1}, 0, UINT16_MAX, &port))
        return "needs a port from 0 to 65535";
    bool bracketed = host.size >= 2 && host.data[0] == '[' && host.data[host.size - 1] == ']';
    host = tm_arena_str(arena, bracketed ? (tm_str){host.data + 1, host.size - 2} : host);
    *out = (config_address){host.data, (uint16_t)port};
    return check_host(host, bracketed);
}

const char *config_address_format(tm_arena *arena, const char *host, uint16_t port) {
    return tm_arena_format(arena, strchr(host, ':') != NULL ? "[%s]:%u" : "%s:%u", host, port).data;
}
