#include "group/offset_store.h"

static group_topic_offsets *find_topic(const group *g, tm_str name) {
    group_topic_offsets *topic;
    HASH_FIND(hh, g->offsets, name.data, name.size, topic);
    return topic;
}

static group_offset *find_partition(const group_topic_offsets *topic, int32_t partition) {
    group_offset *offset = NULL;
    if (topic != NULL) HASH_FIND(hh, topic->partitions, &partition, sizeof partition, offset);
    return offset;
}

const group_offset *group_offset_find(const group *g, tm_str topic, int32_t partition) {
    return find_partition(find_topic(g, topic), partition);
}

const group_offset *group_offset_put(group *g, tm_str name, int32_t partition,
                                     const wire_offset_record *value) {
    group_topic_offsets *topic = find_topic(g, name);
    if (topic == NULL) {
        topic = TM_NEW(group_topic_offsets);
        coord_text_set(&topic->name, name);
        HASH_ADD_KEYPTR(hh, g->offsets, topic->name.data, topic->name.size, topic);
    }
    group_offset *offset = find_partition(topic, partition);
    if (offset == NULL) {
        offset = TM_NEW(group_offset);
        offset->partition = partition;
        HASH_ADD(hh, topic->partitions, partition, sizeof partition, offset);
        g->shard->state_bytes += group_offset_bytes(g->id, name, (tm_str){0});
    }
    tm_str metadata = offset->value.metadata;
    g->shard->state_bytes += value->metadata.size - metadata.size;
    if (!tm_str_equal(metadata, value->metadata)) coord_text_set(&metadata, value->metadata);
    offset->value = *value;
    offset->value.metadata = metadata;
    return offset;
}

void group_offset_remove(group *g, tm_str name, int32_t partition) {
    group_topic_offsets *topic = find_topic(g, name);
    group_offset *offset = find_partition(topic, partition);
    if (offset == NULL) return;
    g->shard->state_bytes -= group_offset_bytes(g->id, name, offset->value.metadata);
    HASH_DEL(topic->partitions, offset);
    coord_text_free(&offset->value.metadata);
    free(offset);
    if (topic->partitions != NULL) return;
    HASH_DEL(g->offsets, topic);
    coord_text_free(&topic->name);
    free(topic);
}

void group_offsets_free(group *g) {
    while (g->offsets != NULL) {
        group_offset_remove(g, g->offsets->name, g->offsets->partitions->partition);
    }
}
