/* The voters of the metadata quorum. */
#pragma once

#include <jansson.h>

#include "admin/client.h"

/* As in admin/report.h. It needs a controller. docs/voters.md gives the fields. */
TM_MUST_USE tm_rc admin_report_voters(admin_client *admin, json_t **out, tm_error *err);
/* Each returns once the change is committed. TM_EXISTS and TM_NOT_FOUND: there was none to make. */
TM_MUST_USE tm_rc admin_add_voter(admin_client *admin, int32_t node, tm_error *err);
TM_MUST_USE tm_rc admin_remove_voter(admin_client *admin, int32_t node, tm_error *err);
