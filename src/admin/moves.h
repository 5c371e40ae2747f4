/* Plans moves of partitions for a real cluster, and asks the controller for them. */
#pragma once

#include "admin/layout.h"

typedef struct {
    const admin_placement *partition;
    admin_ids from, to; /* The same if only its leader is to change. */
} admin_move;

typedef struct {
    admin_move *items; /* In order of topic and number. */
    size_t count;
} admin_moves;

typedef struct {
    bool evens_out;
    admin_ids excluded; /* Brokers that are treated as if they were down. */
    admin_ids leaving;
    const char *topic; /* Or NULL. Its partitions are to have `factor` replicas. */
    int32_t factor;
} admin_goal;

/* Moves that are under way are taken as made, and those that the goal concerns are part of the
 * plan, so that planning again after an interruption gives the rest of the same plan. */
TM_MUST_USE tm_rc admin_moves_plan(const admin_layout *layout, admin_goal goal, tm_arena *arena,
                                   admin_moves *out, tm_error *err);
/* Those under way, each to be taken back to where it was. */
admin_moves admin_moves_to_undo(const admin_layout *layout, tm_arena *arena);

TM_MUST_USE tm_rc admin_moves_start(admin_client *admin, admin_moves moves, tm_error *err);
TM_MUST_USE tm_rc admin_moves_cancel(admin_client *admin, admin_moves moves, tm_error *err);
/* Hands each partition to the first of its new replicas. Counts those that could not take it. */
TM_MUST_USE tm_rc admin_moves_elect(admin_client *admin, admin_moves moves, size_t *unavailable,
                                    tm_error *err);
/* Keeps new replicas off these brokers. */
TM_MUST_USE tm_rc admin_moves_cordon(admin_client *admin, admin_ids brokers, tm_error *err);
/* Limits how fast each broker copies its new replicas. A rate of zero lifts the limit. */
TM_MUST_USE tm_rc admin_moves_throttle(admin_client *admin, admin_moves moves,
                                       int64_t bytes_per_second, tm_error *err);
