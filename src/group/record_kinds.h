/* The kinds of record in __consumer_offsets, by the number that starts their keys. */
#pragma once

#include "wire/gen/group_records.h"

typedef enum {
    GROUP_RECORD_OLD_OFFSET = 0, /* Read, never written. */
    GROUP_RECORD_OFFSET = 1,
    GROUP_RECORD_CLASSIC = 2,
    GROUP_RECORD_EPOCH = 3,
    GROUP_RECORD_MEMBER = 5,
    GROUP_RECORD_ASSIGNMENT_EPOCH = 6,
    GROUP_RECORD_TARGET = 7,
    GROUP_RECORD_CURRENT = 8,
} group_record_kind;

typedef struct {
    const wire_type *key, *value;
} group_record_format;

/* Both are NULL for a kind that we do not keep, such as those of share groups. */
group_record_format group_record_format_of(int kind);
