/* Plans the steps in which a file's unsynced bytes go to the disk ahead of a sync. */
#pragma once

#include "base/pace.h"

/* The part of a file that was written and has yet to go to the disk. Zeroed is empty. */
typedef struct {
    int64_t from, to;
} write_back_range;

/* One run through a file that may grow meanwhile. Zeroed is new. */
typedef struct {
    int64_t pass_end, pass_bytes;
    int passes;
} write_back_run;

void write_back_note(write_back_range *unwritten, int64_t position, int64_t size);
/* Takes the next step off `unwritten`; an empty one ends the run. The end of the file is left out,
 * since an append would wait for a page that is being written. */
write_back_range write_back_next(write_back_run *run, write_back_range *unwritten,
                                 int64_t bytes_per_s);
