/* Telling a stored format that is newer than ours from one that is damaged. */
#pragma once

#include "base/fs.h"

/* No release will go past it, so a larger number is damage, and is left to recovery. */
enum { TM_FORMAT_VERSION_MAX = 99 };

/* TM_UNSUPPORTED if `found` is a later version than `ours`. */
TM_MUST_USE tm_rc tm_format_check(const char *directory, const char *name, const char *what,
                                  int64_t found, int ours, tm_error *err);
/* The first `size` bytes of a file, or none if they cannot be read. The caller frees them. */
tm_buf tm_format_peek(tm_fs *fs, const char *directory, const char *name, size_t size);
