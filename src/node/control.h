/* The node's end of the control loop: passes the membership's news to the keeper and the lanes, and
 * their requests to the controller. */
#pragma once

#include "node/state.h"

typedef struct node_control node_control;

void control_start(node *n, const uint16_t *bound_ports); /* Sets `control` and `membership`. */
void control_free(node_control *control);

/* The rest are safe on any thread. */
void control_wake(node *n);
void control_propose(node *n, int64_t broker_epoch, const membership_proposal *proposal);
void control_answer_poll(node *n, int64_t broker_epoch, const membership_answer *answer);

/* Sets a field of the outbox. */
#define CONTROL_TELL(n, field, value)                                                              \
    (pthread_mutex_lock(&(n)->mutex), (n)->outbox.field = (value),                                 \
     pthread_mutex_unlock(&(n)->mutex), control_wake(n))
