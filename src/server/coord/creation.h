/* A coordinator's topic is created by the first request that needs it. */
#pragma once

#include "server/coord/machine.h"
#include "server/request.h"

/* Takes the request's state. `next` runs once, at once if the topic exists; otherwise when the
 * controller has answered, or after two seconds. */
void coord_create_topic(server_request *request, const coord_machine *machine,
                        server_request_step *next);
/* For `next`: why the controller refused, or null. */
tm_str coord_creation_failure(const server_request *request);
