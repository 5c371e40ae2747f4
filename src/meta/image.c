#include "meta/image.h"

#include "config/live.h"
#include "meta/layout.h"
#include "meta/shared.h"
#include "meta/topic_name.h"
#include "meta/tree.h"

int meta_order_by_index(const void *a, const void *b) {
    int32_t left = *(const int32_t *)a, right = *(const int32_t *)b;
    return (left > right) - (left < right);
}

int meta_order_by_name(const void *a, const void *b) {
    return meta_topic_name_compare(((const meta_topic *)a)->name, ((const meta_topic *)b)->name);
}

int meta_order_by_id(const void *a, const void *b) {
    return memcmp(&((const meta_topic *)a)->id, &((const meta_topic *)b)->id, sizeof(tm_uuid));
}

const meta_image *meta_image_ref(const meta_image *image) {
    return meta_shared_ref(image);
}

void meta_image_unref(const meta_image *image) {
    meta_shared_unref(image);
}

const meta_broker *meta_image_broker(const meta_image *image, int32_t id) {
    int32_t low = 0, high = image->broker_count;
    while (low < high) {
        int32_t middle = (low + high) / 2;
        const meta_broker *broker = image->brokers[middle];
        if (broker->id == id) return broker;
        if (broker->id < id) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return NULL;
}

const meta_topic *meta_image_colliding_topic(const meta_image *image, tm_str name) {
    return meta_tree_find(image->by_name, meta_order_by_name, &(meta_topic){.name = name});
}

const meta_topic *meta_image_topic(const meta_image *image, tm_str name) {
    const meta_topic *topic = meta_image_colliding_topic(image, name);
    return topic != NULL && tm_str_equal(topic->name, name) ? topic : NULL;
}

const meta_topic *meta_image_topic_by_id(const meta_image *image, tm_uuid id) {
    return meta_tree_find(image->by_id, meta_order_by_id, &(meta_topic){.id = id});
}

const meta_topic *meta_image_next_topic(const meta_image *image, const meta_topic *previous) {
    return meta_tree_next(image->by_name, meta_order_by_name, previous);
}

const meta_partition *meta_topic_partition(const meta_topic *topic, int32_t index) {
    if (topic == NULL) return NULL;
    const meta_partition_item *item =
        meta_tree_find(topic->partitions, meta_order_by_index, &index);
    return item != NULL ? &item->state : NULL;
}

const meta_listener *meta_broker_listener(const meta_broker *broker, const char *name) {
    for (int32_t at = 0; at < broker->listener_count; at++) {
        if (strcmp(broker->listeners[at].name, name) == 0) return &broker->listeners[at];
    }
    return NULL;
}

config_pairs meta_image_settings(const meta_image *image, int32_t broker) {
    for (int32_t at = 0; at < image->settings_count; at++) {
        if (image->settings[at]->broker == broker) return image->settings[at]->pairs;
    }
    return (config_pairs){0};
}

config_server meta_image_configure(const meta_image *image, const config_server *file) {
    config_server config = *file;
    config_live_apply(&config, meta_image_settings(image, META_EVERY_BROKER));
    config_live_apply(&config, meta_image_settings(image, file->node_id));
    return config;
}

bool meta_image_is_cordoned(const meta_image *image, int32_t broker) {
    config_server config = {0};
    config_live_apply(&config, meta_image_settings(image, broker));
    return config.broker_cordoned;
}

bool meta_trusted(const meta_image *image, const meta_partition *partition, int slot) {
    if (!meta_slots_have(partition->isr | partition->elr, slot)) return false;
    const meta_broker *broker = meta_image_broker(image, partition->replicas[slot].broker);
    return broker != NULL && partition->replicas[slot].stamp >= broker->loss_epoch;
}

int32_t meta_awaited_brokers(const meta_image *image, const meta_partition *partition,
                             int32_t brokers[META_REPLICAS_MAX]) {
    if (partition->leader != META_NO_BROKER) return 0;
    meta_slots witnesses = partition->isr | partition->elr, running = 0;
    int32_t trusted_running = 0;
    for (int slot = 0; slot < partition->replica_count; slot++) {
        const meta_broker *broker = meta_image_broker(image, partition->replicas[slot].broker);
        if (broker == NULL || broker->fenced) continue;
        running |= meta_slot_bit(slot);
        trusted_running += meta_trusted(image, partition, slot);
    }
    bool enough = trusted_running >
                  meta_slots_count(witnesses) - meta_quorum_size(partition->quorum, witnesses);
    int32_t count = 0;
    for (int slot = 0; slot < partition->replica_count; slot++) {
        int32_t id = partition->replicas[slot].broker;
        bool needed = id == partition->awaited || (!enough && meta_slots_have(witnesses, slot));
        if (needed && !meta_slots_have(running, slot)) brokers[count++] = id;
    }
    return count;
}
