/* The start of a value that `bench produce` writes: when the record was due, which a record's own
 * timestamp would give only to the millisecond. */
#pragma once

#include "base/bytes.h"

/* "tmb1", whose digit is the version, and then 16 hexadecimal digits of microseconds since 1970. */
enum { CLI_STAMP_BYTES = 20 };

void cli_stamp_write(char *value, int64_t wall_us);
TM_MUST_USE bool cli_stamp_read(tm_str value, int64_t *wall_us);
