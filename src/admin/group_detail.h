/* Asks one coordinator about its groups. Private to this module. */
#pragma once

#include "admin/groups.h"

/* Fills the groups, whose names the caller sets. Any failure may pass. */
TM_MUST_USE tm_rc admin_group_details(admin_client *admin, admin_broker coordinator,
                                      admin_group *groups, size_t count, int64_t wait_ms,
                                      tm_error *err);
