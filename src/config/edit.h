/* Changing a list of overrides, as IncrementalAlterConfigs does. It checks no name or value. */
#pragma once

#include "config/setting.h"

/* The numbers are Kafka's. */
typedef enum { CONFIG_SET, CONFIG_UNSET, CONFIG_APPEND, CONFIG_SUBTRACT } config_operation;

/* `pairs` without any of that name, and then with this value unless that is null. */
config_pairs config_pairs_with(config_pairs pairs, tm_str name, tm_str value, tm_arena *arena);

/* A comma-separated list with those of `items` that it lacks appended, or without any of them. */
tm_str config_list_edit(tm_str list, config_operation operation, tm_str items, tm_arena *arena);
