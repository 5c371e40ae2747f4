/* Which items of a forwarded request the controller is not asked about. */
#pragma once

#include "server/api/sift.h"

extern const api_sieve api_create_topics_sieve, api_create_partitions_sieve;
extern const api_sieve api_delete_topics_sieve, api_delete_topic_names_sieve;
extern const api_sieve api_alter_configs_sieve, api_incremental_alter_configs_sieve;

/* Whose ACLs govern the settings of that type of resource. */
acl_resource api_config_resource(int8_t resource_type);
