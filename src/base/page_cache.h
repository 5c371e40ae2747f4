#pragma once

/* Drops a file's clean pages from memory, a little at a time and using at most half of a core. The
 * file is unchanged, so those who still read it come to no harm. Blocks. */
void page_cache_evict(int descriptor);
