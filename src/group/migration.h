/* Moves a group between the classic and the consumer protocol, in place. Its offsets stay. */
#pragma once

#include "group/state.h"

void group_convert_empty(group *g, group_type type);
/* Why a classic group that has members cannot become a consumer group, or NULL if it can. */
const char *group_upgrade_obstacle(const group *g);
void group_upgrade(group *g);
bool group_can_downgrade(const group *g); /* It has members, and all are classic. */
void group_downgrade(group *g, bool rebalance);
