/* Frees large, deleted files a little at a time, on a thread of its own. At a file's last close the
 * kernel would free all of its pages and blocks in one go, and hold a core and the disk meanwhile.
 */
#pragma once

#include "base/disk_load.h"

enum { REAPER_DEADLINE_MS = 30 * 1000 };

typedef struct reaper reaper;

reaper *reaper_new(disk_load *load, int descriptors_max);
void reaper_free(reaper *self); /* Closes what is left. */
/* As close(2), for a file that may have lost its name. Waits only if the reaper has no room.
 * Without `may_cut` it is freed in one go, though still not on the caller's thread. */
void reaper_close(reaper *self, int descriptor, bool may_cut);
void reaper_await_room(reaper *self); /* Hurries it meanwhile. */
