/* The limits that take more than a table row to read. */
#include <inttypes.h>
#include <netdb.h>

#include "config/loader.h"

static const char overrides_name[] = "max.connections.per.ip.overrides";

typedef TM_VEC(config_address_limit) address_limits;

static tm_rc add_override(config_loader *loader, tm_str item, address_limits *out) {
    const char *colon = memrchr(item.data, ':', item.size);
    tm_str host = config_trim((tm_str){item.data, colon != NULL ? (size_t)(colon - item.data) : 0});
    int64_t count = 0;
    if (colon == NULL || host.size == 0 ||
        !config_parse_integer(
            config_trim((tm_str){colon + 1, (size_t)(item.data + item.size - colon - 1)}), 0,
            INT32_MAX, &count)) {
        return config_reject(loader, overrides_name, "has %s, but each must be HOST:COUNT",
                             config_quote(loader->arena, item));
    }
    if (host.size > 2 && host.data[0] == '[' && host.data[host.size - 1] == ']')
        host = (tm_str){host.data + 1, host.size - 2};
    struct addrinfo *found = NULL;
    int status = getaddrinfo(tm_arena_str(loader->arena, host).data, NULL,
                             &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (status != 0) {
        return config_reject(loader, overrides_name, "has %s, which does not resolve: %s",
                             config_quote(loader->arena, host), gai_strerror(status));
    }
    for (const struct addrinfo *each = found; each != NULL; each = each->ai_next) {
        char *text = tm_arena_alloc(loader->arena, NI_MAXHOST, 1);
        if (getnameinfo(each->ai_addr, each->ai_addrlen, text, NI_MAXHOST, NULL, 0,
                        NI_NUMERICHOST) == 0)
            TM_VEC_PUSH(out, (config_address_limit){text, (int32_t)count});
    }
    freeaddrinfo(found);
    return TM_OK;
}

static tm_rc load_overrides(config_loader *loader) {
    config_limits *limits = &loader->config->limits;
    tm_str list = tm_str_of(limits->address_overrides_text), item;
    address_limits found = {0};
    tm_rc rc = TM_OK;
    while (rc == TM_OK && config_next_item(&list, &item)) rc = add_override(loader, item, &found);
    limits->address_override_count = found.count;
    limits->address_overrides =
        tm_arena_copy(loader->arena, found.items, found.count * sizeof *found.items);
    TM_VEC_FREE(&found);
    return rc;
}

tm_rc config_load_limits(config_loader *loader) {
    config_server *config = loader->config;
    config_limits *limits = &config->limits;
    TM_TRY(load_overrides(loader));
    if (limits->address_connections == 0 && limits->address_override_count == 0) {
        return config_reject(loader, "max.connections.per.ip",
                             "is 0, which refuses every client unless %s is set", overrides_name);
    }
    /* A request may be held twice: as it was read, and as it waits. */
    int64_t needed = 2 * (int64_t)config->socket_request_max_bytes;
    if (limits->queued_bytes <= 0 || limits->queued_bytes >= needed) return TM_OK;
    if (config_given(loader, "queued.max.request.bytes") == NULL) {
        limits->queued_bytes = needed;
    } else if (limits->queued_bytes < config->socket_request_max_bytes) {
        return config_reject(loader, "queued.max.request.bytes",
                             "is %" PRId64 ", but must be at least socket.request.max.bytes, "
                             "which is %d",
                             limits->queued_bytes, config->socket_request_max_bytes);
    }
    return TM_OK;
}
