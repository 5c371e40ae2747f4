/* Each listing as JSON: what `--json` prints and the HTTP API answers. docs/commands.md gives the
 * fields. The caller owns *out, which is set only on TM_OK. A topic or group that does not exist is
 * TM_NOT_FOUND, and a name that cannot be one is TM_INVALID. None of them changes the cluster. */
#pragma once

#include <jansson.h>

#include "admin/client.h"

TM_MUST_USE tm_rc admin_report_topics(admin_client *admin, bool with_internal, json_t **out,
                                      tm_error *err);
TM_MUST_USE tm_rc admin_report_topic(admin_client *admin, const char *name, bool all_settings,
                                     json_t **out, tm_error *err);
TM_MUST_USE tm_rc admin_report_partition(admin_client *admin, const char *topic, int32_t index,
                                         json_t **out, tm_error *err);
TM_MUST_USE tm_rc admin_report_topic_settings(admin_client *admin, const char *topic, json_t **out,
                                              tm_error *err);
/* Of broker `only`, or if that is negative, of every live one. */
TM_MUST_USE tm_rc admin_report_node_settings(admin_client *admin, int32_t only, json_t **out,
                                             tm_error *err);
TM_MUST_USE tm_rc admin_report_nodes(admin_client *admin, json_t **out, tm_error *err);
TM_MUST_USE tm_rc admin_report_status(admin_client *admin, json_t **out, tm_error *err);
TM_MUST_USE tm_rc admin_report_groups(admin_client *admin, json_t **out, tm_error *err);
TM_MUST_USE tm_rc admin_report_group(admin_client *admin, const char *name, json_t **out,
                                     tm_error *err);
TM_MUST_USE tm_rc admin_report_transactions(admin_client *admin, json_t **out, tm_error *err);
