/* What the logs append, so that slow work on the real disk can keep to a pace. Safe on any thread.
 */
#pragma once

#include "base/pace.h"

typedef struct disk_load disk_load;

disk_load *disk_load_new(void);
void disk_load_free(disk_load *load);
void disk_load_count(disk_load *load, size_t bytes);     /* Takes no lock. */
int64_t disk_load_pace(disk_load *load, pace_rule rule); /* As pace_decide. */

int64_t disk_load_now_ns(void);
/* When a step of that many bytes, begun at `began_ns`, may be followed by the next. */
int64_t disk_load_next_step_ns(int64_t began_ns, int64_t bytes, int64_t bytes_per_s);
