/* A topic's settings as a broker reports them. */
#pragma once

#include "cli/admin.h"
#include "wire/gen/describe_configs.h"

typedef wire_describe_configs_response_result cli_topic_settings;

/* Asks the broker that last gave metadata. */
TM_MUST_USE tm_rc cli_topic_settings_read(cli_admin *admin, const char *topic,
                                          const cli_topic_settings **out, tm_error *err);
int64_t cli_topic_settings_number(const cli_topic_settings *settings, const char *name,
                                  int64_t if_unset);
