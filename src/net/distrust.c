/* Tells the operator why a link could not be secured, without repeating it for every attempt. */
#include "base/logger.h"
#include "net/address.h"
#include "net/driver.h"

enum { REPEAT_MS = 10 * 1000, TLS_ALERT = 21, TLS_HANDSHAKE = 22, TLS_MAJOR_VERSION = 3 };

const char *net_distrust_of_plain_input(tm_bytes input, bool dialled) {
    if (input.size < 2 || input.data[1] != TLS_MAJOR_VERSION) return NULL;
    if (dialled && input.data[0] == TLS_ALERT)
        return "speaks TLS on this port, so security.protocol must be SSL or SASL_SSL";
    if (!dialled && input.data[0] == TLS_HANDSHAKE)
        return "speaks TLS, but this listener's protocol has none";
    return NULL;
}

static uint64_t fold(uint64_t hash, const char *text, size_t size) { /* FNV-1a. */
    for (size_t i = 0; i < size; i++) hash = (hash ^ (uint8_t)text[i]) * 0x100000001b3U;
    return hash;
}

static bool is_repeat(net_loop *loop, const tm_link *link, bool dialled) {
    /* A client comes from another port each time. */
    size_t size = dialled ? strlen(link->peer) : (size_t)(strrchr(link->peer, ':') - link->peer);
    uint64_t hash = fold(0xcbf29ce484222325U, link->peer, size);
    hash = fold(hash, link->distrust, strlen(link->distrust));
    int64_t now_ms = tm_loop_now_ms(&loop->base);
    net_complaint *oldest = loop->complaints;
    TM_EACH (complaint, loop->complaints, NET_COMPLAINTS_MAX) {
        if (complaint->hash == hash && now_ms < complaint->again_ms) return true;
        if (complaint->again_ms < oldest->again_ms) oldest = complaint;
    }
    *oldest = (net_complaint){hash, now_ms + REPEAT_MS};
    return false;
}

void net_distrust_log(net_loop *loop, const tm_link *link, int socket, bool dialled) {
    if (link->distrust_is_a_guess || is_repeat(loop, link, dialled)) return;
    char *cause = tm_format("the peer %s", link->distrust);
    if (dialled) {
        TM_LOG_WARN("could not secure a connection", TM_STR("peer", link->peer),
                    TM_STR("cause", cause));
    } else {
        struct sockaddr_storage own = {0};
        getsockname(socket, (struct sockaddr *)&own, &(socklen_t){sizeof own});
        TM_LOG_WARN("could not secure an incoming connection", TM_STR("peer", link->peer),
                    TM_I64("port", net_address_port((struct sockaddr *)&own)),
                    TM_STR("cause", cause));
    }
    free(cause);
}
