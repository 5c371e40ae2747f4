/* Guards G2 and G13: closed segments that the library was about to delete when it was killed.
 * Those that a received snapshot replaces would be continued after one more kill. And one that lies
 * beside its truncated copy makes the log unreadable. */
#pragma once

#include "base/fs.h"

/* `log` lists `path`. */
TM_MUST_USE tm_rc quorum_remove_stale_segments(tm_fs *fs, const char *path,
                                               const tm_fs_listing *log, tm_error *err);
bool quorum_log_has_entries(const tm_fs_listing *log); /* In a closed segment or a snapshot. */
