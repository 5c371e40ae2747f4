#include "meta/acl_index.h"
#include "meta/diff.h"
#include "meta/quota.h"
#include "meta/record.h"
#include "meta/users.h"
#include "wire/wire.h"

_Static_assert(META_REPLICAS_MAX <= 16, "sets of slots are stored in 16 bits");

typedef struct {
    tm_arena arena;
    TM_VEC(wire_meta_record_broker) brokers;
    TM_VEC(int32_t) removed_brokers;
    TM_VEC(wire_meta_record_settings) settings;
    TM_VEC(wire_meta_record_acl) acls;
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

static wire_meta_record_config *write_pairs(writer *w, config_pairs pairs) {
    wire_meta_record_config *out = WIRE_NEW(&w->arena, wire_meta_record_config, pairs.count);
    for (size_t at = 0; at < pairs.count; at++)
        out[at] = (wire_meta_record_config){pairs.items[at].name, pairs.items[at].value};
    return out;
}

static void add_settings(writer *w, const meta_image *before, const meta_image *after) {
    if (before->settings == after->settings) return;
    for (int32_t at = 0; at < before->settings_count; at++) {
        int32_t broker = before->settings[at]->broker;
        if (meta_image_settings(after, broker).count == 0)
            TM_VEC_PUSH(&w->settings, (wire_meta_record_settings){.broker = broker});
    }
    for (int32_t at = 0; at < after->settings_count; at++) {
        const meta_settings *is = after->settings[at];
        if (config_pairs_equal(is->pairs, meta_image_settings(before, is->broker))) continue;
        TM_VEC_PUSH(&w->settings, (wire_meta_record_settings){is->broker, write_pairs(w, is->pairs),
                                                              (int32_t)is->pairs.count});
    }
}

static bool add_acls(void *context, const meta_acl_entry *entry) {
    writer *w = context;
    const acl_scope *scope = &entry->scope;
    TM_VEC_PUSH(&w->acls, (wire_meta_record_acl){(int8_t)scope->resource, (int8_t)scope->pattern,
                                                 scope->name, scope->principal, scope->host,
                                                 entry->allowed, entry->denied});
    return true;
}

static void add_broker(void *context, const meta_broker *before, const meta_broker *after) {
    writer *w = context;
    if (after == NULL) {
        TM_VEC_PUSH(&w->removed_brokers, before->id);
        return;
    }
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
    header->configs = write_pairs(w, (config_pairs){after->configs, after->config_count});
    header->configs_count = (int32_t)after->config_count;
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
        .adding = (uint16_t)after->move.adding,
        .removing = (uint16_t)after->move.removing,
        .order = (int8_t *)after->move.order,
        .order_count = meta_partition_is_moving(after) ? after->replica_count : 0,
        .shrunk = after->shrunk,
    };
    for (int slot = 0; slot < after->replica_count; slot++) {
        out.brokers[slot] = after->replicas[slot].broker;
        out.stamps[slot] = after->replicas[slot].stamp;
    }
    TM_VEC_PUSH(&w->partitions, out);
}

/* Completes and appends the record. Returns whether any broker, setting or topic differs. */
static bool write_record(wire_meta_record record, const meta_image *before, const meta_image *after,
                         tm_buf *out) {
    writer w = {0};
    meta_diff(before, after, &(meta_visitor){add_broker, add_topic, add_partition}, &w);
    add_settings(&w, before != NULL ? before : &(meta_image){0}, after);
    meta_acls_diff(before, after, add_acls, &w);
    record.acls = w.acls.items;
    record.acls_count = (int32_t)w.acls.count;
    size_t first = 0;
    TM_EACH (topic, w.topics.items, w.topics.count) {
        if (topic->partitions_count > 0) topic->partitions = &w.partitions.items[first];
        first += (size_t)topic->partitions_count;
    }
    record.cluster_id = after->cluster_id;
    meta_users_write(before, after, &w.arena, &record.users);
    record.next_producer_id = after->next_producer_id;
    record.dedicated_controllers = (int32_t *)after->dedicated_controllers;
    record.dedicated_controllers_count = after->dedicated_controller_count;
    record.brokers = w.brokers.items;
    record.brokers_count = (int32_t)w.brokers.count;
    record.removed_brokers = w.removed_brokers.items;
    record.removed_brokers_count = (int32_t)w.removed_brokers.count;
    record.settings = w.settings.items;
    record.settings_count = (int32_t)w.settings.count;
    record.removed_topics = w.removed.items;
    record.removed_topics_count = (int32_t)w.removed.count;
    meta_quotas_write(before, after, &record);
    record.topics = w.topics.items;
    record.topics_count = (int32_t)w.topics.count;

    tm_frame frame = {.bytes = *out};
    tm_store_be16(tm_buf_extend(&frame.bytes, 2), (uint16_t)after->protocol_version);
    wire_encode(&wire_meta_record_type, meta_record_version(after->protocol_version), &record,
                &frame);
    *out = frame.bytes;

    TM_VEC_FREE(&w.brokers);
    TM_VEC_FREE(&w.removed_brokers);
    TM_VEC_FREE(&w.settings);
    TM_VEC_FREE(&w.acls);
    TM_VEC_FREE(&w.removed);
    free(record.quotas);
    TM_VEC_FREE(&w.topics);
    TM_VEC_FREE(&w.partitions);
    tm_arena_free(&w.arena);
    return record.brokers_count > 0 || record.removed_brokers_count > 0 || record.acls_count > 0 ||
           record.settings_count > 0 || record.removed_topics_count > 0 ||
           record.topics_count > 0 || record.quotas_count > 0 || record.users.changed_count > 0;
}

bool meta_entry_write(const meta_image *before, const meta_image *after, tm_buf *out) {
    wire_meta_record record = {.index = before->index + 1, .hash = before->hash};
    return write_record(record, before, after, out) ||
           !tm_uuid_equal(before->cluster_id, after->cluster_id) ||
           before->next_producer_id != after->next_producer_id ||
           before->protocol_version != after->protocol_version ||
           before->dedicated_controllers != after->dedicated_controllers;
}

void meta_snapshot_write(const meta_image *image, tm_buf *out) {
    wire_meta_record record = {.is_snapshot = true, .index = image->index, .hash = image->hash};
    write_record(record, NULL, image, out);
}
