/* A topic's settings as a broker reports them. */
#pragma once

#include "admin/client.h"
#include "wire/gen/describe_configs.h"

typedef wire_describe_configs_response_result admin_settings;

/* Asks the broker that last gave metadata. */
TM_MUST_USE tm_rc admin_settings_read(admin_client *admin, const char *topic,
                                      const admin_settings **out, tm_error *err);
int64_t admin_settings_number(const admin_settings *settings, const char *name, int64_t if_unset);
