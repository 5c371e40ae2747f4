/* A visit to a shard. It belongs to the shard's loop from when it is posted there until
 * coord_visit_end sends it home. */
#pragma once

#include "server/coord/service.h"
#include "wire/wire.h"

/* Runs at home, once everything that the response could reveal is committed. Without an error,
 * `response` is the encoded message, borrowed for the call. With one, which is among the three
 * COORDINATOR errors, the action may or may not take effect. */
typedef void coord_visit_done(void *context, wire_error error, tm_bytes response);

typedef struct {
    int32_t partition;
    coord_action *action;
    const void *argument; /* It must not change meanwhile. */
    const wire_type *response_type;
    coord_caller caller; /* Its token and times are filled in. */
    coord_visit_done *done;
    void *context;
} coord_visit_plan;

typedef struct coord_visit {
    coord_visit_plan plan;

    /* Set on the shard's loop. */
    wire_error error;
    tm_frame response;
    int64_t deadline_ms;
    int64_t commit_end; /* Its response may leave once the HW is here. */
    struct coord_visit *prev, *next;

    tm_task task;
    tm_loop *task_loop;
    coord_host *home, *destination;

    /* Used at home only. */
    bool is_abandoned;
    tm_arena inherited;
    struct coord_visit *home_prev, *home_next;
} coord_visit;

/* Call it on the lane's loop, which is the visit's home. `done` runs in a later turn. */
coord_visit *coord_visit_start(const coord_service *service, const node_lane *lane,
                               const coord_visit_plan *plan);
/* `done` will not run. Takes the argument's memory, which the shard may still be reading. */
void coord_visit_abandon(coord_visit *visit, tm_arena *memory);

void coord_visit_end(coord_visit *visit, wire_error error);
void coord_visit_free(coord_visit *visit); /* At home, or once the loops have halted. */
