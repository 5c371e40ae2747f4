/* Looks through a voter's directory for what a later release wrote. The library rewrites its
 * segments as it loads them, so this comes first, and only reads. */
#pragma once

#include "base/fs.h"

/* Every entry and snapshot starts with its version, an int16. Only a newer format is an error:
 * opening the directory finds the rest. */
TM_MUST_USE tm_rc quorum_check_formats(tm_fs *fs, const char *path, int16_t entry_version_max,
                                       tm_error *err);
