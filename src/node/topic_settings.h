/* A topic's settings as they bear on this node's replicas, worked out once for all of them. */
#pragma once

#include "meta/image.h"

/* Zeroed is empty. */
typedef struct {
    const meta_topic *topic; /* Set it to NULL when the image changes. */
    config_topic config;     /* Borrows nothing. */
    /* By partition. Either is NULL if its throttle applies to none. */
    bool *leader_throttled; /* Our replica. */
    meta_slots *followers_throttled;
} node_topic_settings;

/* Does nothing if they are that topic's already. `server` is `file` with the image's changes. */
void topic_settings_resolve(node_topic_settings *settings, const config_server *server,
                            const config_server *file, const meta_image *image,
                            const meta_topic *topic);
void topic_settings_free(node_topic_settings *settings);
