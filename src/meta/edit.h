/* Building the next image. A draft is an image that nobody else refers to yet. Changing it ends the
 * life of what was read from it, unless another image holds that too. */
#pragma once

#include "meta/image.h"

/* A draft with the same content, in constant time. Release it with meta_image_unref. */
meta_image *meta_image_edit(const meta_image *image);

void meta_image_put_broker(meta_image *draft, const meta_broker *broker); /* Copies it all. */
void meta_image_remove_broker(meta_image *draft, int32_t id);
/* Replaces all that is set for the broker, or for META_EVERY_BROKER. Copies the pairs. */
void meta_image_put_settings(meta_image *draft, int32_t broker, config_pairs pairs);
void meta_image_set_dedicated_controllers(meta_image *draft, const int32_t *ids, int32_t count);

/* A topic is changed apart from any image, then put into one or discarded. */
meta_topic *meta_topic_new(tm_uuid id, tm_str name, const config_pair *configs, size_t config_count,
                           int64_t creator);
meta_topic *meta_topic_edit(const meta_topic *topic);
void meta_topic_set_configs(meta_topic *topic, const config_pair *configs, size_t count);
/* Replaces a partition, or adds the next one. */
void meta_topic_put_partition(meta_topic *topic, int32_t index, const meta_partition *partition);
void meta_topic_discard(meta_topic *topic);

/* Takes the topic. Any other of that name or id must be an earlier state of it. */
void meta_image_put_topic(meta_image *draft, meta_topic *topic);
void meta_image_remove_topic(meta_image *draft, const meta_topic *topic);

/* Whether the state keeps I1. Every partition of an image does. */
bool meta_partition_is_sound(const meta_partition *partition);
