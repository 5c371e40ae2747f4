/* The value of a throttled.replicas setting: "*", or a list of PARTITION:BROKER. */
#pragma once

#include "base/bytes.h"

bool config_replica_list_is_valid(tm_str list);
/* Sets listed[p] for each of the first `count` partitions that the list names on this broker. */
void config_replica_list_mark(tm_str list, int32_t broker, bool *listed, int32_t count);
