/* Finding out whether a node whose link has closed is dead: its address then refuses connections
 * (R33). A dying process may close its listener last, so a probe tries a few times. */
#pragma once

#include "base/loop.h"

typedef struct {
    tm_loop *loop;
    void (*on_refused)(void *context, int32_t node);
    void *context;
    struct controller_probe *running;
} controller_probes;

void controller_probe_start(controller_probes *probes, int32_t node, const char *host,
                            uint16_t port);
void controller_probe_cancel(controller_probes *probes, int32_t node); /* If there is one. */
void controller_probes_free(controller_probes *probes);
