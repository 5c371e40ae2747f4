/* Classic members of a consumer group. The coordinator assigns, so none of them leads and none
 * waits: a join takes the member one step towards its target, and a heartbeat asks for the next. */
#pragma once

#include "group/state.h"

void group_mixed_join(group *g, const coord_caller *caller, const wire_join_group_request *request);
void group_mixed_sync(group *g, const coord_caller *caller, const wire_sync_group_request *request);
wire_error group_mixed_heartbeat(group *g, const wire_heartbeat_request *request);
