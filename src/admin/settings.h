/* Reads and changes the settings of a topic, of a broker, or of all brokers. */
#pragma once

#include "admin/client.h"
#include "wire/gen/describe_configs.h"
#include "wire/gen/incremental_alter_configs.h"

/* The numbers are Kafka's. */
enum { ADMIN_TOPIC_RESOURCE = 2, ADMIN_BROKER_RESOURCE = 4 };
enum { ADMIN_SET = 0, ADMIN_UNSET = 1 };

typedef wire_describe_configs_response_result admin_settings;
typedef wire_incremental_alter_configs_request_config admin_setting_change;
/* A broker's resource has its id for a name, and one with an empty name is all of them. */
typedef wire_incremental_alter_configs_request_resource admin_resource_change;

/* Each resource is changed wholly or not at all. Afterwards it gives the brokers a moment to apply
 * the first, so that the user's next command finds it so. */
TM_MUST_USE tm_rc admin_settings_change(admin_client *admin, admin_resource_change *changes,
                                        size_t count, bool only_checks, tm_error *err);
/* What the resource has now, by a broker of admin->metadata. NULL if none says. */
const admin_settings *admin_settings_before(admin_client *admin,
                                            const admin_resource_change *change);
/* Whether, in those, the resource itself has a value, and does not just inherit one. */
bool admin_settings_has_own(const admin_settings *settings, const admin_resource_change *change,
                            tm_str name);

/* A call to each live broker, or to broker `only` unless that is negative. A NULL topic asks each
 * for its own settings. */
admin_exchange admin_settings_ask_brokers(admin_client *admin, int32_t only, const char *topic);

/* Asks the broker that last gave metadata. */
TM_MUST_USE tm_rc admin_settings_read(admin_client *admin, const char *topic,
                                      const admin_settings **out, tm_error *err);
/* The same, but if the ACLs hide them, *out has none and keeps its error code. */
TM_MUST_USE tm_rc admin_settings_read_if_allowed(admin_client *admin, const char *topic,
                                                 const admin_settings **out, tm_error *err);
int64_t admin_settings_number(const admin_settings *settings, const char *name, int64_t if_unset);
