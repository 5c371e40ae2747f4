/* Guard G12, for the segments that a crash left open. The library drops all from the first batch
 * that fails a checksum, though it was acknowledged; and it cannot load one that ends in a batch.
 */
#pragma once

#include "base/fs.h"

/* Cuts each off after its last whole write. TM_CORRUPT is damage that no interrupted write
 * explains, and that segment is left as it was. `log` lists `path`. */
TM_MUST_USE tm_rc quorum_check_open_segments(tm_fs *fs, const char *path, const tm_fs_listing *log,
                                             tm_error *err);
