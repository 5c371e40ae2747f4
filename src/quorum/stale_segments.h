/* Guard G2. A kill between storing a received snapshot and deleting the old segments leaves them
 * behind, and after one more kill the library would renumber newer entries to follow them. */
#pragma once

#include "base/fs.h"

/* Removes the closed segments if every one ends below the newest snapshot. `log` lists `path`. */
TM_MUST_USE tm_rc quorum_remove_stale_segments(tm_fs *fs, const char *path,
                                               const tm_fs_listing *log, tm_error *err);
bool quorum_log_has_entries(const tm_fs_listing *log); /* In a closed segment or a snapshot. */
