/* Real files that share a bounded set of descriptors. For fs_posix.c. */
#pragma once

#include "base/disk_load.h"
#include "base/fs.h"

typedef struct posix_files posix_files;

posix_files *posix_files_new(int descriptors_max, int open_flags, disk_load *load);
void posix_files_free(posix_files *files);
TM_MUST_USE tm_rc posix_files_open(posix_files *files, const char *path, tm_open_mode mode,
                                   tm_file **out, tm_error *err);
/* Gives the open files at this path, or directly inside it, descriptors for good, since the path is
 * about to stop leading to them. */
TM_MUST_USE tm_rc posix_files_detach(posix_files *files, const char *path, tm_error *err);
/* As open(2), closing idle descriptors if the process has run out. */
int posix_files_open_descriptor(posix_files *files, const char *path, int flags);
