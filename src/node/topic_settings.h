/* A topic's settings as they bear on this node's replicas, worked out once for all of them. */
#pragma once

#include "meta/image.h"

/* Zeroed is empty. */
typedef struct {
    const meta_topic *topic; /* Set it to NULL when the image changes. */
    config_topic config;     /* Borrows nothing. */
    /* By partition, whether the topic's lists name our replica. NULL if no throttle applies. */
    bool *leader_throttled, *follower_throttled;
} node_topic_settings;

/* Does nothing if they are that topic's already. */
void topic_settings_resolve(node_topic_settings *settings, const config_server *server,
                            const meta_topic *topic);
void topic_settings_free(node_topic_settings *settings);
