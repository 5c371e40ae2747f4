/* The group coordinator, as a seat runs it. */
#include "auth/acl.h"
#include "group/record_kinds.h"
#include "group/shard.h"
#include "server/coord/host.h"

static bool view_topic(const meta_topic *topic, group_topic *out) {
    if (topic != NULL) *out = (group_topic){topic->name, topic->id, topic->partition_count};
    return topic != NULL;
}

static bool topic_by_name(void *context, tm_str name, group_topic *out) {
    return view_topic(meta_image_topic(((coord_host *)context)->image, name), out);
}

static bool topic_by_id(void *context, tm_uuid id, group_topic *out) {
    return view_topic(meta_image_topic_by_id(((coord_host *)context)->image, id), out);
}

static void each_topic(void *context, group_topic_visitor *visit, void *argument) {
    const meta_image *image = ((coord_host *)context)->image;
    group_topic view;
    for (const meta_topic *t = NULL; view_topic(t = meta_image_next_topic(image, t), &view);) {
        visit(argument, &view);
    }
}

static bool may_describe(void *context, const group_viewer *viewer, tm_str name) {
    const coord_host *host = context;
    tm_str address = viewer->client_host; /* It begins with a slash. */
    if (address.size > 0) address = (tm_str){address.data + 1, address.size - 1};
    return acl_allows(host->lane->config, host->image, (acl_subject){viewer->principal, address},
                      ACL_DESCRIBE, ACL_TOPIC, name);
}

static coord_topic_shape topic_shape(const config_server *config) {
    const config_groups *settings = &config->groups;
    return (coord_topic_shape){settings->topic_partitions, settings->topic_replication_factor,
                               settings->topic_segment_bytes};
}

static void *open_shard(coord_host *host, int32_t leader_epoch TM_UNUSED, tm_task *wake TM_UNUSED) {
    return group_shard_new(
        &host->lane->config->groups,
        (group_topics){host, topic_by_name, topic_by_id, each_topic, may_describe},
        tm_loop_random(host->lane->loop));
}

static void free_shard(void *shard) {
    group_shard_free(shard);
}

static tm_rc replay(void *shard, const wire_batch *batch, const wire_record *record,
                    tm_error *err) {
    if (wire_batch_is_transactional(batch)) {
        return group_shard_replay_pending(shard, batch->producer_id, record->key, record->value,
                                          err);
    }
    return group_shard_replay(shard, record->key, record->value, err);
}

static void replay_marker(void *shard, const wire_txn_marker *marker) {
    group_end_transaction(shard, marker->producer_id, marker->commit);
}

static void end_replay(void *shard) {
    group_shard_end_replay(shard);
}

static void start(void *shard, coord_time time, int64_t log_end TM_UNUSED) {
    group_shard_start(shard, time);
}

static coord_output take_output(void *shard, coord_time time, int64_t log_end TM_UNUSED) {
    group_shard_tick(shard, time);
    return group_shard_take_output(shard);
}

static int64_t next_due_ms(const void *shard) {
    return group_shard_next_due_ms(shard);
}

static void on_topics(void *shard, coord_topic_news news) {
    if (news.changed) group_shard_topics_changed(shard);
    if (news.deleted) group_shard_topics_deleted(shard);
}

/* That of the classic group with an empty id, which nobody can join. */
static const uint8_t unused_key[] = {0, GROUP_RECORD_CLASSIC, 0, 0};

const coord_machine coord_groups = {
    .topic = GROUP_OFFSETS_TOPIC,
    .topic_shape = topic_shape,
    .unused_key = {unused_key, sizeof unused_key},
    .open = open_shard,
    .free = free_shard,
    .replay = replay,
    .replay_marker = replay_marker,
    .end_replay = end_replay,
    .start = start,
    .take_output = take_output,
    .next_due_ms = next_due_ms,
    .on_topics = on_topics,
};
