/* Judges a layout: what is wrong, and what would be if a node stopped. It does no I/O. */
#pragma once

#include "admin/layout.h"

/* Each partition is counted under the worst that applies to it. */
typedef enum {
    ADMIN_IN_SYNC,
    ADMIN_UNDER_REPLICATED,
    ADMIN_UNDER_MIN_ISR,
    ADMIN_OFFLINE,
    ADMIN_CONDITIONS
} admin_condition;

/* A replica that a move is adding is not missed, and a silent node counts as down. */
admin_condition admin_condition_of(const admin_layout *layout, const admin_placement *partition);

/* Such as "orders-3 and 5 more partitions". */
const char *admin_name_partitions(const admin_placement *first, size_t count, tm_arena *arena);

/* Why it is not safe to stop the node now, as a clause, or NULL if it is. */
const char *admin_risk_of_stopping(const admin_layout *layout, const admin_node *node,
                                   tm_arena *arena);
