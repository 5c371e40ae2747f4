#include "node/topic_settings.h"

#include "base/memory.h"
#include "config/replica_list.h"

/* Empties the list, which would not outlive the image. */
static bool *take_list(tm_str *list, int64_t rate, int32_t broker, int32_t partition_count) {
    bool *listed = NULL;
    if (list->size > 0 && rate != INT64_MAX) {
        listed = tm_alloc((size_t)partition_count, sizeof *listed);
        config_replica_list_mark(*list, broker, listed, partition_count);
    }
    *list = tm_str_of("");
    return listed;
}

void topic_settings_resolve(node_topic_settings *settings, const config_server *server,
                            const meta_topic *topic) {
    if (settings->topic == topic) return;
    topic_settings_free(settings);
    config_topic *config = &settings->config;
    settings->topic = topic;
    *config = config_topic_resolve(&server->topic_defaults, topic->configs, topic->config_count);
    settings->leader_throttled =
        take_list(&config->leader_throttled_replicas, server->leader_throttled_rate,
                  server->node_id, topic->partition_count);
    settings->follower_throttled =
        take_list(&config->follower_throttled_replicas, server->follower_throttled_rate,
                  server->node_id, topic->partition_count);
}

void topic_settings_free(node_topic_settings *settings) {
    free(settings->leader_throttled);
    free(settings->follower_throttled);
    *settings = (node_topic_settings){0};
}
