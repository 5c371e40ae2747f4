/* Work on a file's cached pages, done a little at a time so that others are not kept waiting. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Drops a file's clean pages from memory, using at most half of a core. The file is unchanged, so
 * those who still read it come to no harm. Blocks. */
void page_cache_evict(int descriptor);

/* Writes dirty pages, using at most half of the disk's time. It leaves out the end of the file,
 * since an append would wait for a page that is being written. */
typedef struct {
    int descriptor;
    int64_t position, end;
    int64_t spent_ns; /* On the last step. */
} page_cache_trickle;

page_cache_trickle page_cache_trickle_new(int descriptor);
bool page_cache_trickle_rest(const page_cache_trickle *trickle); /* False once no step is left. */
/* False, with errno set, if a write to this file has been lost. No later sync reports that. */
bool page_cache_trickle_step(page_cache_trickle *trickle);
