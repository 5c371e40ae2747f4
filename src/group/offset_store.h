/* A group's committed offsets, by topic name and partition. Nothing here writes a record. */
#pragma once

#include "group/state.h"
#include "wire/gen/group_records.h"

typedef struct {
    int32_t partition;
    wire_offset_record value; /* Owns its metadata. */
    UT_hash_handle hh;
} group_offset;

struct group_topic_offsets {
    tm_str name;
    group_offset *partitions; /* Never empty. */
    UT_hash_handle hh;
};

const group_offset *group_offset_find(const group *g, tm_str topic, int32_t partition);
const group_offset *group_offset_put(group *g, tm_str name, int32_t partition,
                                     const wire_offset_record *value);
void group_offset_remove(group *g, tm_str name, int32_t partition); /* If there is one. */
void group_offsets_free(group *g);

/* What an offset counts for in the shard's limit: enough for its memory, and for its record. */
static inline size_t group_offset_bytes(tm_str group_id, tm_str topic, tm_str metadata) {
    return sizeof(group_offset) + group_id.size + topic.size + metadata.size;
}
