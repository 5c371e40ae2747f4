/* The recent changes of leaders, ISRs and brokers, as one node has seen them in the metadata. Safe
 * on any thread. */
#pragma once

#include <jansson.h>

#include "meta/image.h"

enum { HTTP_HISTORY_EVENTS_MAX = 32768 }; /* Older ones are forgotten. */

typedef struct http_history http_history;

/* In the partitions that this node leads. */
typedef struct {
    int64_t left, joined;
} http_isr_changes;

http_history *http_history_new(int32_t node_id);
void http_history_free(http_history *history);
/* Records what differs from the image before. The first image is only the starting point. */
void http_history_note(http_history *history, const meta_image *image, int64_t wall_ms);

/* The newest `count` events, newest first: of all, of a topic, or with `partition` from zero, of
 * one of its partitions. */
json_t *http_history_json(http_history *history, const meta_topic *topic, int32_t partition,
                          size_t count);
http_isr_changes http_history_isr_changes(http_history *history);
