#include "meta/edit.h"

#include "base/memory.h"
#include "meta/layout.h"
#include "meta/shared.h"
#include "meta/tree.h"

static void release_image(void *block) {
    meta_image *image = block;
    meta_shared_unref(image->users);
    meta_shared_unref(image->brokers);
    meta_shared_unref(image->dedicated_controllers);
    meta_shared_unref(image->settings);
    meta_shared_unref(image->quotas);
    meta_shared_unref(image->by_name);
    meta_shared_unref(image->by_id);
    meta_shared_unref(image->acls);
}

const meta_image *meta_image_empty(void) {
    return meta_shared_new(sizeof(meta_image), release_image);
}

meta_image *meta_image_edit(const meta_image *image) {
    meta_image *draft = meta_shared_new(sizeof *draft, release_image);
    *draft = *image;
    meta_shared_ref(draft->users);
    meta_shared_ref(draft->brokers);
    meta_shared_ref(draft->dedicated_controllers);
    meta_shared_ref(draft->settings);
    meta_shared_ref(draft->quotas);
    meta_shared_ref(draft->by_name);
    meta_shared_ref(draft->by_id);
    meta_shared_ref(draft->acls);
    return draft;
}

/* Copies text to `*room` and moves that on. A block holds its text after its other parts. */
static const char *pack(char **room, tm_str text) {
    char *start = *room;
    if (text.size > 0) memcpy(start, text.data, text.size);
    *room += text.size + 1;
    return start;
}

static size_t packed_size(config_pairs pairs) {
    return pairs.count * (sizeof(config_pair) + 2) + config_pairs_bytes(pairs);
}

/* Fills packed_size bytes at `copy`, and returns their end. */
static char *pack_pairs(config_pair *copy, config_pairs pairs) {
    char *room = (char *)(copy + pairs.count);
    TM_EACH (pair, pairs.items, pairs.count) {
        copy->name = (tm_str){pack(&room, pair->name), pair->name.size};
        copy->value = (tm_str){pack(&room, pair->value), pair->value.size};
        copy++;
    }
    return room;
}

static meta_broker *copy_broker(const meta_broker *broker) {
    size_t count = (size_t)broker->listener_count;
    size_t size = sizeof *broker + count * sizeof(meta_listener) + tm_str_of(broker->rack).size + 1;
    for (size_t at = 0; at < count; at++) {
        size += strlen(broker->listeners[at].name) + strlen(broker->listeners[at].host) + 2;
    }
    meta_broker *copy = meta_shared_new(size, NULL);
    meta_listener *listeners = (meta_listener *)(copy + 1);
    char *room = (char *)(listeners + count);
    *copy = *broker;
    copy->listeners = listeners;
    if (broker->rack != NULL) copy->rack = pack(&room, tm_str_of(broker->rack));
    for (size_t at = 0; at < count; at++) {
        listeners[at].name = pack(&room, tm_str_of(broker->listeners[at].name));
        listeners[at].host = pack(&room, tm_str_of(broker->listeners[at].host));
        listeners[at].port = broker->listeners[at].port;
    }
    return copy;
}

static void release_roster(void *block) {
    for (const meta_broker **broker = block; *broker != NULL; broker++) meta_shared_unref(*broker);
}

void meta_image_put_broker(meta_image *draft, const meta_broker *broker) {
    /* Room for one more, and for the NULL that ends it. */
    const meta_broker **roster =
        meta_shared_new(((size_t)draft->broker_count + 2) * sizeof(void *), release_roster);
    int32_t count = 0, at = 0;
    for (; at < draft->broker_count && draft->brokers[at]->id < broker->id; at++) {
        roster[count++] = meta_shared_ref(draft->brokers[at]);
    }
    roster[count++] = copy_broker(broker);
    for (; at < draft->broker_count; at++) {
        if (draft->brokers[at]->id > broker->id)
            roster[count++] = meta_shared_ref(draft->brokers[at]);
    }
    meta_shared_unref(draft->brokers);
    draft->brokers = roster;
    draft->broker_count = count;
}

void meta_image_remove_broker(meta_image *draft, int32_t id) {
    const meta_broker **roster =
        meta_shared_new(((size_t)draft->broker_count + 1) * sizeof(void *), release_roster);
    int32_t count = 0;
    for (int32_t at = 0; at < draft->broker_count; at++) {
        if (draft->brokers[at]->id != id) roster[count++] = meta_shared_ref(draft->brokers[at]);
    }
    meta_shared_unref(draft->brokers);
    draft->brokers = roster;
    draft->broker_count = count;
}

static void release_settings(void *block) {
    for (const meta_settings **item = block; *item != NULL; item++) meta_shared_unref(*item);
}

void meta_image_put_settings(meta_image *draft, int32_t broker, config_pairs pairs) {
    if (config_pairs_equal(pairs, meta_image_settings(draft, broker))) return;
    const meta_settings **list =
        meta_shared_new(((size_t)draft->settings_count + 2) * sizeof(void *), release_settings);
    int32_t count = 0;
    for (int32_t at = 0; at < draft->settings_count; at++) {
        if (draft->settings[at]->broker != broker)
            list[count++] = meta_shared_ref(draft->settings[at]);
    }
    if (pairs.count > 0) {
        meta_settings *copy = meta_shared_new(sizeof *copy + packed_size(pairs), NULL);
        config_pair *items = (config_pair *)(copy + 1);
        pack_pairs(items, pairs);
        *copy = (meta_settings){broker, {items, pairs.count}};
        list[count++] = copy;
    }
    meta_shared_unref(draft->settings);
    draft->settings = list;
    draft->settings_count = count;
}

void meta_image_set_dedicated_controllers(meta_image *draft, const int32_t *ids, int32_t count) {
    int32_t *copy = meta_shared_new((size_t)count * sizeof *ids, NULL);
    for (int32_t at = 0; at < count; at++) copy[at] = ids[at];
    meta_shared_unref(draft->dedicated_controllers);
    draft->dedicated_controllers = copy;
    draft->dedicated_controller_count = count;
}

static void release_topic(void *block) {
    meta_topic *topic = block;
    meta_shared_unref(topic->partitions);
    meta_shared_unref(topic->configs);
}

/* The configs' block also holds the name. */
void meta_topic_set_configs(meta_topic *topic, const config_pair *configs, size_t count) {
    config_pairs pairs = {configs, count};
    config_pair *copy = meta_shared_new(packed_size(pairs) + topic->name.size + 1, NULL);
    char *room = pack_pairs(copy, pairs);
    topic->name.data = pack(&room, topic->name);
    meta_shared_unref(topic->configs);
    topic->configs = copy;
    topic->config_count = count;
}

meta_topic *meta_topic_new(tm_uuid id, tm_str name, const config_pair *configs, size_t config_count,
                           int64_t creator) {
    meta_topic *topic = meta_shared_new(sizeof *topic, release_topic);
    *topic = (meta_topic){.id = id, .name = name, .creator = creator};
    meta_topic_set_configs(topic, configs, config_count);
    return topic;
}

meta_topic *meta_topic_edit(const meta_topic *topic) {
    meta_topic *copy = meta_shared_new(sizeof *copy, release_topic);
    *copy = *topic;
    meta_shared_ref(copy->partitions);
    meta_shared_ref(copy->configs);
    return copy;
}

void meta_topic_put_partition(meta_topic *topic, int32_t index, const meta_partition *partition) {
    TM_ASSERT(index >= 0 && index <= topic->partition_count);
    if (index == topic->partition_count) {
        topic->partition_count++;
    } else {
        topic->replica_count -= meta_topic_partition(topic, index)->replica_count;
    }
    topic->replica_count += partition->replica_count;
    meta_partition_item *item = meta_shared_new(sizeof *item, NULL);
    *item = (meta_partition_item){index, *partition};
    meta_tree_put(&topic->partitions, meta_order_by_index, item, (uint64_t)index);
    meta_shared_unref(item);
}

void meta_topic_discard(meta_topic *topic) {
    meta_shared_unref(topic);
}

static void count_topic(meta_image *draft, const meta_topic *topic, int32_t sign) {
    draft->topic_count += sign;
    draft->partition_count += sign * topic->partition_count;
    draft->replica_count += sign * topic->replica_count;
    draft->topic_config_bytes +=
        sign * (int64_t)config_pairs_bytes((config_pairs){topic->configs, topic->config_count});
}

void meta_image_put_topic(meta_image *draft, meta_topic *topic) {
    const meta_topic *earlier = meta_image_topic_by_id(draft, topic->id);
    TM_ASSERT(earlier == meta_image_colliding_topic(draft, topic->name));
    if (earlier != NULL) count_topic(draft, earlier, -1);
    count_topic(draft, topic, 1);
    uint64_t half = tm_load_be64(topic->id.bytes), other_half = tm_load_be64(topic->id.bytes + 8);
    uint64_t seed = half * 0x100000001b3U + other_half;
    meta_tree_put(&draft->by_name, meta_order_by_name, topic, seed);
    meta_tree_put(&draft->by_id, meta_order_by_id, topic, seed);
    meta_shared_unref(topic);
}

void meta_image_remove_topic(meta_image *draft, const meta_topic *topic) {
    meta_topic key = {.id = topic->id};
    count_topic(draft, topic, -1);
    meta_tree_remove(&draft->by_name, meta_order_by_name, topic);
    meta_tree_remove(&draft->by_id, meta_order_by_id, &key);
}

static bool move_is_sound(const meta_partition *partition) {
    const meta_move *move = &partition->move;
    meta_slots all = meta_partition_slots(partition), ordered = 0;
    if (!meta_partition_is_moving(partition)) return true;
    if (((move->adding | move->removing) & ~all) != 0) return false;
    int32_t staying = meta_slots_count(all & ~move->removing);
    for (int at = 0; at < partition->replica_count; at++) {
        int slot = (uint8_t)move->order[at];
        if (slot >= partition->replica_count) return false;
        if (meta_slots_have(move->removing, slot) != (at >= staying)) return false;
        ordered |= meta_slot_bit(slot);
    }
    return ordered == all && meta_partition_factor(partition) > 0;
}

bool meta_partition_is_sound(const meta_partition *partition) {
    int32_t count = partition->replica_count;
    if (count < 1 || count > META_REPLICAS_MAX || !move_is_sound(partition)) return false;
    for (int slot = 0; slot < count; slot++) {
        if (meta_partition_slot(partition, partition->replicas[slot].broker) != slot) return false;
    }
    return (partition->isr | partition->elr) >> count == 0 && partition->isr != 0 &&
           (partition->isr & partition->elr) == 0 && partition->quorum >= 0 &&
           partition->quorum <= count &&
           (partition->leader == META_NO_BROKER ||
            meta_slots_have(partition->isr, meta_partition_slot(partition, partition->leader)));
}
