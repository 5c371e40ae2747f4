/* Places in a partition as people name them, and the offsets that they stand for. */
#pragma once

#include "admin/client.h"

typedef struct {
    enum {
        ADMIN_AT_BEGINNING,
        ADMIN_AT_END,
        ADMIN_AT_OFFSET,
        ADMIN_BEFORE_END,
        ADMIN_AT_TIME
    } kind;
    int64_t value;       /* An offset, a number of records, or ms since 1970. */
    bool committed_only; /* A partition then ends at its last stable offset. */
} admin_position;

typedef struct {
    tm_str topic;
    int32_t partition;
    int64_t start, end; /* What can be read. */
    int64_t offset;     /* Of the position. All three are -1 if the leader could not be asked. */
} admin_span;

int admin_span_compare(const void *a, const void *b); /* By topic and partition. */

/* Fills the spans, whose topics and partitions the caller sets, in order and each once. It keeps
 * trying until the deadline, and fills what it can. */
TM_MUST_USE tm_rc admin_try_locate(admin_client *admin, admin_position position, admin_span *spans,
                                   size_t count, tm_error *err);
/* The same, but it fails with the cause unless every span is filled and holds its offset. */
TM_MUST_USE tm_rc admin_locate(admin_client *admin, admin_position position, admin_span *spans,
                               size_t count, tm_error *err);
