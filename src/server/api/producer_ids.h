/* Producer ids come from blocks that the controller grants, so that none is ever used twice. */
#pragma once

#include "server/request.h"

/* `producer_id` is -1 if there is none to be had just now. */
typedef void api_producer_id_step(server_request *request, int64_t producer_id);

/* Takes the request's state. `next` may run at once. */
void api_take_producer_id(server_request *request, api_producer_id_step *next);
