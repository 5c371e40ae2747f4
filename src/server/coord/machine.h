/* What a seat needs to know of one kind of coordinator. `shard` is whatever `open` returned. */
#pragma once

#include "coord/shard.h"
#include "node/lane.h"
#include "wire/txn_marker.h"

typedef struct coord_host coord_host;

typedef struct {
    bool changed, deleted;
} coord_topic_news;

/* Of the internal topic, when the first FindCoordinator creates it. */
typedef struct {
    int32_t partitions, replication_factor, segment_bytes;
    int32_t min_insync; /* Zero for the broker's default. */
} coord_topic_shape;

typedef struct {
    const char *topic;
    coord_topic_shape (*topic_shape)(const config_server *config);
    tm_bytes unused_key; /* A tombstone for it changes nothing. */

    /* `wake` may be posted until the shard is freed, to have its output taken. */
    void *(*open)(coord_host *host, int32_t leader_epoch, tm_task *wake);
    void (*free)(void *shard);
    /* These three run on a worker. */
    tm_rc (*replay)(void *shard, const wire_batch *batch, const wire_record *record, tm_error *err);
    void (*replay_marker)(void *shard, const wire_txn_marker *marker); /* Optional. */
    void (*end_replay)(void *shard);                                   /* Optional. */
    void (*start)(void *shard, coord_time time, int64_t log_end);

    /* Runs its timers, and gives its output, whose first record will have the offset `log_end`. */
    coord_output (*take_output)(void *shard, coord_time time, int64_t log_end);
    int64_t (*next_due_ms)(const void *shard);
    void (*on_committed)(void *shard, int64_t high_watermark); /* Optional. */
    void (*on_topics)(void *shard, coord_topic_news news);     /* Optional. */
} coord_machine;

extern const coord_machine coord_groups;

/* NULL until it is created. */
static inline const meta_topic *coord_topic(const coord_machine *machine, const meta_image *image) {
    return meta_image_topic(image, tm_str_of(machine->topic));
}
/* Without the topic, a partition that no seat has. */
static inline int32_t coord_partition_of(const coord_machine *machine, const meta_image *image,
                                         tm_str id) {
    const meta_topic *topic = coord_topic(machine, image);
    return topic != NULL ? coord_partition_for(id, topic->partition_count) : INT32_MAX;
}
