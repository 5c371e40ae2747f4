/* Tells the operator what makes a group rebalance. `reason` is the client's own, and may be null.
 */
#pragma once

#include "group/state.h"

void group_log_join(const group_member *m, tm_str reason);
void group_log_removal(const group_member *m, const char *why, tm_str reason);
