#include <inttypes.h>
#include <isa-l/crc64.h>

#include "config/server.h"
#include "meta/acl_index.h"
#include "meta/edit.h"
#include "meta/quota.h"
#include "meta/record.h"
#include "meta/topic_name.h"
#include "meta/users.h"
#include "wire/protocol.h"
#include "wire/wire.h"

enum { IDENTITY_TEXT_BYTES_MAX = 255 };

#define COUNTER_MAX (INT64_C(1) << 62) /* Out of reach of counting, and far from wrapping. */

static tm_rc read_text(tm_str text, const char *what, tm_arena *arena, const char **out,
                       tm_error *err) {
    if (text.size > IDENTITY_TEXT_BYTES_MAX) {
        return tm_fail(err, TM_INVALID, "%s has %zu bytes, and the limit is %d", what, text.size,
                       IDENTITY_TEXT_BYTES_MAX);
    }
    *out = tm_arena_str(arena, text).data;
    return TM_OK;
}

tm_rc meta_identity_read(const wire_meta_record_identity *identity, tm_arena *arena,
                         meta_broker *broker, tm_error *err) {
    int32_t count = identity->listeners_count;
    if (count > CONFIG_LISTENERS_MAX || identity->replication_listener < 0 ||
        identity->replication_listener >= count) {
        return tm_fail(err, TM_INVALID, "a broker has %d listeners, and replicates on number %d",
                       count, identity->replication_listener);
    }
    meta_listener *listeners = TM_ARENA_NEW(arena, meta_listener, count);
    for (int32_t at = 0; at < count; at++) {
        const wire_meta_record_listener *from = &identity->listeners[at];
        TM_TRY(read_text(from->name, "a listener's name", arena, &listeners[at].name, err));
        TM_TRY(read_text(from->host, "a listener's host", arena, &listeners[at].host, err));
        listeners[at].port = from->port;
    }
    broker->process = identity->process;
    broker->attempt = identity->attempt;
    broker->listeners = listeners;
    broker->listener_count = count;
    broker->replication_listener = identity->replication_listener;
    broker->session_timeout_ms = identity->session_timeout_ms;
    return read_text(identity->rack, "broker.rack", arena, &broker->rack, err);
}

static tm_rc put_broker(meta_image *draft, const wire_meta_record_broker *from, tm_arena *arena,
                        tm_error *err) {
    meta_broker broker = {
        .id = from->id,
        .epoch = from->epoch,
        .loss_epoch = from->loss_epoch,
        .fenced_index = from->fenced_index,
        .fenced = from->fenced,
        .stopping = from->stopping,
        .storage_full = from->storage_full,
    };
    TM_TRY(meta_identity_read(&from->identity, arena, &broker, err));
    meta_image_put_broker(draft, &broker);
    if (broker.id >= 0 && draft->broker_count <= META_BROKERS_MAX) return TM_OK;
    return tm_fail(err, TM_CORRUPT, "broker %d is beyond the limits", broker.id);
}

static bool can_count_on(int32_t epoch) {
    return epoch >= 0 && epoch < INT32_MAX;
}

static bool put_partition(meta_topic *topic, const wire_meta_record_partition *from) {
    if (!can_count_on(from->leader_epoch) || !can_count_on(from->partition_epoch)) return false;
    if (from->index < 0 || from->index > topic->partition_count ||
        from->brokers_count > META_REPLICAS_MAX || from->stamps_count != from->brokers_count ||
        from->order_count != ((from->adding | from->removing) != 0 ? from->brokers_count : 0)) {
        return false;
    }
    meta_partition partition = {
        .leader = from->leader,
        .leader_epoch = from->leader_epoch,
        .partition_epoch = from->partition_epoch,
        .isr = from->isr,
        .elr = from->elr,
        .quorum = from->quorum,
        .awaited = from->awaited,
        .replica_count = from->brokers_count,
        .move = {from->adding, from->removing},
        .shrunk = from->shrunk,
    };
    for (int at = 0; at < from->order_count; at++) partition.move.order[at] = from->order[at];
    for (int slot = 0; slot < partition.replica_count; slot++)
        partition.replicas[slot] = (meta_replica){from->brokers[slot], from->stamps[slot]};
    if (!meta_partition_is_sound(&partition)) return false;
    meta_topic_put_partition(topic, from->index, &partition);
    return true;
}

static config_pairs read_pairs(const wire_meta_record_config *from, int32_t count,
                               tm_arena *arena) {
    config_pair *pairs = TM_ARENA_NEW(arena, config_pair, count);
    for (int32_t at = 0; at < count; at++) pairs[at] = (config_pair){from[at].name, from[at].value};
    return (config_pairs){pairs, (size_t)count};
}

/* The topic to put the record's partitions into, or NULL if the record does not fit the image. */
static meta_topic *open_topic(const meta_image *draft, const wire_meta_record_topic *from,
                              tm_arena *arena) {
    const meta_topic *earlier = meta_image_topic_by_id(draft, from->id);
    const wire_meta_record_header *header = from->header;
    if (header == NULL) return earlier != NULL ? meta_topic_edit(earlier) : NULL;
    tm_error ignored;
    if (meta_topic_name_check(header->name, &ignored) != TM_OK ||
        earlier != meta_image_colliding_topic(draft, header->name)) {
        return NULL;
    }
    config_pairs configs = read_pairs(header->configs, header->configs_count, arena);
    if (earlier != NULL) {
        meta_topic *topic = meta_topic_edit(earlier);
        meta_topic_set_configs(topic, configs.items, configs.count);
        return topic;
    }
    meta_topic *topic =
        meta_topic_new(from->id, header->name, configs.items, configs.count, header->creator);
    topic->created_index = header->created_index;
    return topic;
}

static tm_rc put_topic(meta_image *draft, const wire_meta_record_topic *from, tm_arena *arena,
                       tm_error *err) {
    meta_topic *topic = open_topic(draft, from, arena);
    if (topic == NULL) {
        return tm_fail(err, TM_CORRUPT, "topic %s is unknown, or its name is invalid or taken",
                       tm_uuid_format(from->id).text);
    }
    TM_EACH (partition, from->partitions, from->partitions_count) {
        if (put_partition(topic, partition)) continue;
        tm_fail(err, TM_CORRUPT, "partition %d of topic %s has an impossible state",
                partition->index, topic->name.data);
        meta_topic_discard(topic);
        return TM_CORRUPT;
    }
    meta_image_put_topic(draft, topic);
    return TM_OK;
}

static tm_rc put_acls(meta_image *draft, const wire_meta_record_acl *from, tm_error *err) {
    acl_binding acl = {
        {from->resource_type, from->pattern_type, from->name, from->principal, from->host},
        ACL_ALL,
        ACL_ALLOW};
    if (acl_check_binding(&acl, err) != TM_OK ||
        ((from->allowed | from->denied) & (ACL_BIT(ACL_ALL) - 1)) != 0)
        return tm_fail(err, TM_CORRUPT, "an ACL is impossible");
    meta_acls_put(draft, &acl.scope, from->allowed, from->denied);
    return TM_OK;
}

static tm_rc put_all(meta_image *draft, const wire_meta_record *record, tm_arena *arena,
                     tm_error *err) {
    if (record->index < 0 || record->index > COUNTER_MAX || record->next_producer_id < 0 ||
        record->next_producer_id > COUNTER_MAX)
        return tm_fail(err, TM_CORRUPT, "its index or next producer id is out of range");
    draft->index = record->index;
    draft->cluster_id = record->cluster_id;
    draft->next_producer_id = record->next_producer_id;
    meta_image_set_dedicated_controllers(draft, record->dedicated_controllers,
                                         record->dedicated_controllers_count);
    TM_TRY(meta_users_read(draft, &record->users, err));
    TM_EACH (id, record->removed_brokers, record->removed_brokers_count)
        meta_image_remove_broker(draft, *id);
    TM_EACH (item, record->settings, record->settings_count) {
        meta_image_put_settings(draft, item->broker,
                                read_pairs(item->configs, item->configs_count, arena));
    }
    TM_EACH (acl, record->acls, record->acls_count) TM_TRY(put_acls(draft, acl, err));
    TM_TRY(meta_quotas_read(draft, record, err));
    TM_EACH (broker, record->brokers, record->brokers_count)
        TM_TRY(put_broker(draft, broker, arena, err));
    TM_EACH (id, record->removed_topics, record->removed_topics_count) {
        const meta_topic *topic = meta_image_topic_by_id(draft, *id);
        if (topic == NULL)
            return tm_fail(err, TM_CORRUPT, "topic %s is unknown", tm_uuid_format(*id).text);
        meta_image_remove_topic(draft, topic);
    }
    TM_EACH (topic, record->topics, record->topics_count)
        TM_TRY(put_topic(draft, topic, arena, err));
    return TM_OK;
}

static tm_rc apply(const meta_image *image, tm_bytes bytes, tm_arena *arena, meta_image **draft,
                   tm_error *err) {
    if (bytes.size < 2) return tm_fail(err, TM_CORRUPT, "it has only %zu bytes", bytes.size);
    int16_t protocol_version = (int16_t)tm_load_be16(bytes.data);
    if (protocol_version > wire_protocol_spoken().max) {
        return tm_fail(err, TM_UNSUPPORTED, "it has version %d, and this build reads up to %d",
                       protocol_version, wire_protocol_spoken().max);
    }
    wire_meta_record record;
    TM_TRY(wire_decode(&wire_meta_record_type, meta_record_version(protocol_version),
                       (tm_bytes){bytes.data + 2, bytes.size - 2}, arena, &record, err));
    if (record.is_snapshot) {
        *draft = meta_image_edit(&(meta_image){.hash = record.hash});
    } else if (record.index == image->index + 1 && record.hash == image->hash) {
        *draft = meta_image_edit(image);
        (*draft)->hash = crc64_ecma_refl(image->hash, bytes.data, bytes.size);
    } else {
        return tm_fail(err, TM_CORRUPT,
                       "it is entry %" PRId64 " and follows hash %016" PRIx64
                       ", but the hash here is %016" PRIx64,
                       record.index, record.hash, image->hash);
    }
    (*draft)->protocol_version = protocol_version;
    return put_all(*draft, &record, arena, err);
}

tm_rc meta_record_apply(const meta_image *image, tm_bytes record, const meta_image **out,
                        tm_error *err) {
    tm_arena arena = {0};
    meta_image *draft = NULL;
    tm_rc rc = apply(image, record, &arena, &draft, err);
    tm_arena_free(&arena);
    if (rc == TM_OK) {
        *out = draft;
        return TM_OK;
    }
    meta_image_unref(draft);
    if (rc == TM_UNSUPPORTED) tm_hint(err, "A newer tidemark wrote it: upgrade this node.");
    return tm_wrap(err, "could not apply the metadata record after index %" PRId64, image->index);
}
