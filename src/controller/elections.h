/* Choosing a leader for a partition that has none (R22 to R27). */
#pragma once

#include "controller/state.h"

typedef struct {
    int64_t broker_epoch;
    meta_log_end log_end;
    bool damaged;
} controller_answer;

void controller_elections_track(controller *c, controller_partition_id id,
                                const meta_partition *before, const meta_partition *after);
void controller_elections_free(controller *c);

/* Takes leadership from the broker, and returns of how many partitions. With `awaited`, only an
 * unclean election can do without its answer (R31). */
int32_t controller_open_elections(controller *c, int32_t broker, bool awaited);
void controller_take_answer(controller *c, controller_partition_id id, int32_t leader_epoch,
                            int32_t broker, controller_answer answer);
/* Does nothing unless an answer, a broker or the time has changed an election. */
void controller_decide_elections(controller *c);

typedef enum { CONTROLLER_ELECTED, CONTROLLER_POLLING, CONTROLLER_NO_CANDIDATE } controller_forced;

/* An operator's order to elect whoever is best among the running replicas, once. */
controller_forced controller_force_election(controller *c, controller_partition_id id);
