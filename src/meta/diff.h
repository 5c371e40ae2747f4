/* What differs between any two images, at a cost in proportion to what they do not share. */
#pragma once

#include "meta/image.h"

/* Each is optional. `before` is NULL for what was added, and `after` for what was removed. */
typedef struct {
    void (*broker)(void *context, const meta_broker *before, const meta_broker *after);
    /* Added, removed, or with other configs or another partition count. */
    void (*topic)(void *context, const meta_topic *before, const meta_topic *after);
    /* Also called for each partition of an added or removed topic. `topic` is the newer one, if it
     * still exists. */
    void (*partition)(void *context, const meta_topic *topic, int32_t index,
                      const meta_partition *before, const meta_partition *after);
} meta_visitor;

/* Visits brokers, then topics by name, each followed by its partitions in order. A topic that was
 * created again under its name is visited as removed, then as added. NULL is the empty image. */
void meta_diff(const meta_image *before, const meta_image *after, const meta_visitor *visitor,
               void *context);
