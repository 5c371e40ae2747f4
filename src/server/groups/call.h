/* A request's visit to a shard. It belongs to the shard's loop from when it is posted there until
 * group_visit_end sends it home. */
#pragma once

#include "server/groups/service.h"

typedef struct group_host group_host;

typedef struct group_visit {
    int32_t partition;
    group_action *action;
    const void *argument;
    const wire_type *response_type;
    group_caller caller;

    /* Set on the shard's loop. */
    wire_error error;
    tm_frame response;
    int64_t deadline_ms;
    int64_t commit_end; /* Its response may leave once the HW is here. */
    struct group_visit *prev, *next;

    tm_task task;
    tm_loop *task_loop;
    group_host *home, *destination;

    /* Used at home only. */
    server_request *request; /* NULL once the request has ended. */
    group_call_done *done;
    tm_arena inherited; /* The ended request's memory, which the shard may still be reading. */
    struct group_visit *home_prev, *home_next;
} group_visit;

void group_visit_end(group_visit *visit, wire_error error);
void group_visit_free(group_visit *visit); /* At home, or once the loops have halted. */
