#include "node/topic_settings.h"

#include "base/memory.h"
#include "config/replica_list.h"

static bool *mark_listed(tm_str list, int64_t rate, int32_t broker, int32_t partition_count) {
    if (list.size == 0 || rate == INT64_MAX) return NULL;
    bool *listed = tm_alloc((size_t)partition_count, sizeof *listed);
    config_replica_list_mark(list, broker, listed, partition_count);
    return listed;
}

/* For every broker, so that a leader can tell a follower that waits for its turn from one that is
 * stuck. Our file stands in for theirs, which we cannot see. */
static meta_slots *mark_followers(tm_str list, const config_server *file, const meta_image *image,
                                  const meta_topic *topic) {
    if (list.size == 0) return NULL;
    meta_slots *slots = tm_alloc((size_t)topic->partition_count, sizeof *slots);
    TM_EACH (broker, image->brokers, image->broker_count) {
        config_server theirs = *file;
        theirs.node_id = (*broker)->id;
        theirs = meta_image_configure(image, &theirs);
        bool *listed = mark_listed(list, theirs.follower_throttled_rate, theirs.node_id,
                                   topic->partition_count);
        for (int32_t index = 0; listed != NULL && index < topic->partition_count; index++) {
            if (!listed[index]) continue;
            int slot = meta_partition_slot(meta_topic_partition(topic, index), theirs.node_id);
            if (slot >= 0) slots[index] |= meta_slot_bit(slot);
        }
        free(listed);
    }
    return slots;
}

void topic_settings_resolve(node_topic_settings *settings, const config_server *server,
                            const config_server *file, const meta_image *image,
                            const meta_topic *topic) {
    if (settings->topic == topic) return;
    topic_settings_free(settings);
    config_topic *config = &settings->config;
    settings->topic = topic;
    *config = config_topic_resolve(&server->topic_defaults, topic->configs, topic->config_count);
    settings->leader_throttled =
        mark_listed(config->leader_throttled_replicas, server->leader_throttled_rate,
                    server->node_id, topic->partition_count);
    settings->followers_throttled =
        mark_followers(config->follower_throttled_replicas, file, image, topic);
    /* The lists would not outlive the image. */
    config->leader_throttled_replicas = config->follower_throttled_replicas = tm_str_of("");
}

void topic_settings_free(node_topic_settings *settings) {
    free(settings->leader_throttled);
    free(settings->followers_throttled);
    *settings = (node_topic_settings){0};
}
