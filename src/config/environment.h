/* Settings from TIDEMARK_* variables, named as in Kafka's images: in capitals, with _ for a dot,
 * __ for an underscore and ___ for a dash. */
#pragma once

#include "base/arena.h"

/* The variable that sets `setting`. */
const char *config_variable_name(const char *setting, tm_arena *arena);
