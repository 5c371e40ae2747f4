#include "controller/probe.h"

#include <utlist.h>

enum { FIRST_PAUSE_MS = 5, TRIES_MAX = 6 }; /* Each pause is twice the one before. */

typedef struct controller_probe {
    controller_probes *probes;
    int32_t node;
    char *host;
    uint16_t port;
    int32_t tries;
    tm_link *link;
    tm_timer retry;
    struct controller_probe *prev, *next;
} controller_probe;

static void end(controller_probe *probe) {
    if (probe->link != NULL) tm_link_close(probe->link);
    tm_loop_schedule(probe->probes->loop, &probe->retry, TM_NEVER);
    DL_DELETE(probe->probes->running, probe);
    free(probe->host);
    free(probe);
}

static void on_close(void *context, tm_link_end why) {
    controller_probe *probe = context;
    controller_probes *probes = probe->probes;
    int32_t node = probe->node;
    probe->link = NULL;
    if (why != TM_LINK_REFUSED && probe->tries < TRIES_MAX) {
        int64_t pause_ms = FIRST_PAUSE_MS << (probe->tries - 1);
        tm_loop_schedule(probes->loop, &probe->retry, tm_loop_now_ms(probes->loop) + pause_ms);
        return;
    }
    end(probe);
    if (why == TM_LINK_REFUSED) probes->on_refused(probes->context, node);
}

static void on_open(void *context) {
    controller_probe *probe = context;
    tm_link_close(probe->link);
    on_close(probe, TM_LINK_LOST);
}

static void on_frame(void *context, uint8_t *frame TM_UNUSED, size_t size TM_UNUSED) {
    on_open(context);
}

static void try_once(void *context) {
    static const tm_link_handler handler = {
        .on_open = on_open, .on_frame = on_frame, .on_close = on_close};
    controller_probe *probe = context;
    probe->tries++;
    probe->link =
        tm_loop_connect(probe->probes->loop, probe->host, probe->port, &handler, probe, 0);
}

void controller_probe_start(controller_probes *probes, int32_t node, const char *host,
                            uint16_t port) {
    controller_probe_cancel(probes, node);
    controller_probe *probe = TM_NEW(controller_probe);
    *probe = (controller_probe){.probes = probes,
                                .node = node,
                                .host = tm_strdup(host),
                                .port = port,
                                .retry = {.run = try_once, .context = probe}};
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the cancelled one has left the list. */
    DL_APPEND(probes->running, probe);
    try_once(probe);
}

void controller_probe_cancel(controller_probes *probes, int32_t node) {
    controller_probe *probe = NULL;
    DL_SEARCH_SCALAR(probes->running, probe, node, node);
    if (probe != NULL) end(probe);
}

void controller_probes_free(controller_probes *probes) {
    controller_probe *probe, *following;
    DL_FOREACH_SAFE (probes->running, probe, following) end(probe);
}
