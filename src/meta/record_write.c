#include "meta/diff.h"
#include "meta/record.h"
#include "wire/wire.h"

_Static_assert(META_REPLICAS_MAX <= 16, "sets of slots are stored in 16 bits");

typedef struct {
    tm_arena arena;
    TM_VEC(wire_meta_record_broker) brokers;
    TM_VEC(tm_uuid) removed;
    TM_VEC(wire_meta_record_topic) topics;
    TM_VEC(wire_meta_record_partition) partitions; /* Of each of `topics` in turn. */
} writer;

wire_meta_record_identity meta_identity_write(const meta_broker *broker, tm_arena *arena) {
    wire_meta_record_identity identity = {
        .process = broker->process,
        .attempt = broker->attempt,
        .rack = tm_str_of(broker->rack),
        .listeners = WIRE_NEW(arena, wire_meta_record_listener, broker->listener_count),
        .listeners_count = broker->listener_count,
        .replication_listener = broker->replication_listener,
        .session_timeout_ms = broker->session_timeout_ms,
    };
    for (int32_t at = 0; at < broker->listener_count; at++) {
        const meta_listener *listener = &broker->listeners[at];
        identity.listeners[at] = (wire_meta_record_listener){
            tm_str_of(listener->name), tm_str_of(listener->host), listener->port};
    }
    return identity;
}

static void add_broker(void *context, const meta_broker *before TM_UNUSED,
                       const meta_broker *after) {
    writer *w = context;
    TM_ASSERT(after != NULL);
    TM_VEC_PUSH(&w->brokers, (wire_meta_record_broker){
                                 .id = after->id,
                                 .epoch = after->epoch,
                                 .loss_epoch = after->loss_epoch,
                                 .fenced_index = after->fenced_index,
                                 .fenced = after->fenced,
                                 .stopping = after->stopping,
                                 .storage_full = after->storage_full,
                                 .identity = meta_identity_write(after, &w->arena),
                             });
}

static void add_topic(void *context, const meta_topic *before, const meta_topic *after) {
    writer *w = context;
    if (after == NULL) {
        TM_VEC_PUSH(&w->removed, before->id);
        return;
    }
    wire_meta_record_header *header = WIRE_NEW(&w->arena, wire_meta_record_header, 1);
    header->name = after->name;
    header->creator = after->creator;
    header->created_index = after->created_index;
    header->configs = WIRE_NEW(&w->arena, wire_meta_record_config, after->config_count);
    header->configs_count = (int32_t)after->config_count;
    for (size_t at = 0; at < after->config_count; at++) {
        header->configs[at] =
            (wire_meta_record_config){after->configs[at].name, after->configs[at].value};
    }
    TM_VEC_PUSH(&w->topics, (wire_meta_record_topic){.id = after->id, .header = header});
}

static void add_partition(void *context, const meta_topic *topic, int32_t index,
                          const meta_partition *before TM_UNUSED, const meta_partition *after) {
    writer *w = context;
    if (after == NULL) return;
    if (w->topics.count == 0 || !tm_uuid_equal(w->topics.items[w->topics.count - 1].id, topic->id))
        TM_VEC_PUSH(&w->topics, (wire_meta_record_topic){.id = topic->id});
    w->topics.items[w->topics.count - 1].partitions_count++;
    wire_meta_record_partition out = {
        .index = index,
        .leader = after->leader,
        .leader_epoch = after->leader_epoch,
        .partition_epoch = after->partition_epoch,
        .isr = (uint16_t)after->isr,
        .elr = (uint16_t)after->elr,
        .quorum = (int8_t)after->quorum,
        .awaited = after->awaited,
        .brokers = TM_ARENA_NEW(&w->arena, int32_t, after->replica_count),
        .brokers_count = after->replica_count,
        .stamps = TM_ARENA_NEW(&w->arena, int64_t, after->replica_count),
        .stamps_count = after->replica_count,
    };
    for (int slot = 0; slot < after->replica_count; slot++) {
        out.brokers[slot] = after->replicas[slot].broker;
        out.stamps[slot] = after->replicas[slot].stamp;
    }
    TM_VEC_PUSH(&w->partitions, out);
}

/* Completes and appends the record. Returns whether any broker or topic differs. */
static bool write_record(wire_meta_record record, const meta_image *before, const meta_image *after,
                         tm_buf *out) {
    writer w = {0};
    meta_diff(before, after, &(meta_visitor){add_broker, add_topic, add_partition}, &w);
    size_t first = 0;
    TM_EACH (topic, w.topics.items, w.topics.count) {
        if (topic->partitions_count > 0) topic->partitions = &w.partitions.items[first];
        first += (size_t)topic->partitions_count;
    }
    record.cluster_id = after->cluster_id;
    record.next_producer_id = after->next_producer_id;
    record.dedicated_controllers = (int32_t *)after->dedicated_controllers;
    record.dedicated_controllers_count = after->dedicated_controller_count;
    record.brokers = w.brokers.items;
    record.brokers_count = (int32_t)w.brokers.count;
    record.removed_topics = w.removed.items;
    record.removed_topics_count = (int32_t)w.removed.count;
    record.topics = w.topics.items;
    record.topics_count = (int32_t)w.topics.count;

    tm_frame frame = {.bytes = *out};
    int16_t version = wire_meta_record_type.version_max;
    tm_store_be16(tm_buf_extend(&frame.bytes, 2), (uint16_t)version);
    wire_encode(&wire_meta_record_type, version, &record, &frame);
    *out = frame.bytes;

    TM_VEC_FREE(&w.brokers);
    TM_VEC_FREE(&w.removed);
    TM_VEC_FREE(&w.topics);
    TM_VEC_FREE(&w.partitions);
    tm_arena_free(&w.arena);
    return record.brokers_count + record.removed_topics_count + record.topics_count > 0;
}

bool meta_entry_write(const meta_image *before, const meta_image *after, tm_buf *out) {
    wire_meta_record record = {.index = before->index + 1, .hash = before->hash};
    return write_record(record, before, after, out) ||
           !tm_uuid_equal(before->cluster_id, after->cluster_id) ||
           before->next_producer_id != after->next_producer_id ||
           before->dedicated_controllers != after->dedicated_controllers;
}

void meta_snapshot_write(const meta_image *image, tm_buf *out) {
    wire_meta_record record = {.is_snapshot = true, .index = image->index, .hash = image->hash};
    write_record(record, NULL, image, out);
}
