/* Everything that wire/schemas declares, for tests and tools. Each list ends with NULL. */
#pragma once

#include "wire/type.h"

extern const wire_api *const wire_catalog_apis[];
extern const wire_type *const wire_catalog_messages[]; /* Requests and responses too. */
