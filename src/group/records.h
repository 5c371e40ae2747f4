/* Puts the records that describe a change into the shard's output. */
#pragma once

#include "group/offset_store.h"

void group_write_classic(group *g);

void group_write_epoch(group *g);
void group_write_assignment_epoch(group *g);
void group_write_member(group_member *m);
void group_write_target(group_member *m);
void group_write_current(group_member *m);
void group_erase_member(group_member *m);

/* Every record of the group's present protocol, and of its members. Not its offsets. */
void group_erase(group *g);

void group_write_offset(group *g, tm_str topic, const group_offset *offset);
void group_write_pending_offset(group *g, coord_producer producer, tm_str topic, int32_t partition,
                                const wire_offset_record *value);
void group_erase_offset(group *g, tm_str topic, int32_t partition);
