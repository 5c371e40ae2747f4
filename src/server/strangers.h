/* The links of the controller listeners, from when they are accepted until they have shown that
 * they come from a node and have sent it their first message. On the control loop. */
#pragma once

#include "node/node.h"

typedef struct {
    tm_loop *loop;
    const config_server *config;
    const node *node;
    /* Takes the link, from its on_frame. */
    void (*on_node)(void *context, tm_link *link, tm_bytes first_frame);
    void *context;

    struct server_stranger *list;
    size_t count, held_bytes;
} server_strangers;

void server_strangers_accept(server_strangers *all, const config_listener *listener, tm_link *link);
void server_strangers_dismiss(server_strangers *all);
