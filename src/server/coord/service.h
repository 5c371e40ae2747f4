/* The node's coordinators of one kind. Each partition of their topic that is led here has a shard,
 * which lives on one data loop; any loop reaches it by a visit. */
#pragma once

#include "server/coord/machine.h"

typedef struct coord_service coord_service;
typedef struct coord_seat coord_seat;

/* Before the loops run. `context` is for the machine. */
coord_service *coord_service_new(const coord_machine *machine, void *context, node *n,
                                 size_t data_loop_count);
void coord_service_free(coord_service *service); /* After its visitors, before the node. */

typedef struct {
    void *shard;
    coord_caller caller;
    const void *argument;
    tm_arena *arena;
    const meta_image *image; /* Whoever leads the partition next knows at least this one. */
    coord_seat *seat;
} coord_turn;

/* Runs on the shard's loop. Returns a response, or NULL if the shard will put a reply into its
 * output. */
typedef const void *coord_action(const coord_turn *turn);

/* A copy of the value that lasts for the turn. */
#define COORD_KEEP(turn, type, ...)                                                                \
    ((type *)tm_arena_copy((turn)->arena, (type[]){__VA_ARGS__}, sizeof(type)))
