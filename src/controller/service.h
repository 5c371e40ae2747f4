/* The controller on one voter: keeps the image that the quorum agrees on and, while this node
 * leads, decides changes and streams them to the brokers. Used on the control loop only. */
#pragma once

#include "base/error.h"
#include "base/loop.h"
#include "config/server.h"
#include "controller/counters.h"
#include "meta/image.h"
#include "quorum/quorum.h"

typedef struct controller_service controller_service;

/* Borrows all three, and starts the quorum. */
controller_service *controller_service_new(tm_loop *loop, quorum *q, const config_server *config);
/* In any state, before the quorum is freed. Closes its links. */
void controller_service_free(controller_service *service);

/* Takes over a link accepted on the controller listener whose first frame has a key from 1020 to
 * 1059, and handles that frame. May be called from the link's on_frame. */
void controller_service_accept(controller_service *service, tm_link *link, tm_bytes first_frame);

/* For a graceful stop: passes leadership on, now and whenever it returns. `done` is called once, in
 * a later turn, when this node does not lead, or after 500 ms if nobody takes over. */
void controller_service_step_aside(controller_service *service, tm_callback *done, void *context);

/* Calls `changed` whenever the leader, quorum_votes or the failure below may have changed. */
void controller_service_watch(controller_service *service, tm_callback *changed, void *context);

/* NULL, or why a committed entry cannot be applied. The service has then stopped: end the process.
 */
const tm_error *controller_service_failure(const controller_service *service);

const quorum_roster *controller_service_roster(const controller_service *service);
const controller_counters *controller_service_counters(const controller_service *service);
