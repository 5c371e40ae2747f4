/* Why a replica is out of sync, in words. */
#pragma once

#include "base/arena.h"
#include "replica/progress.h"

/* Such as "catching up at 900 records/s, about 12 s left". There must be a cause. */
const char *admin_diagnosis_text(replica_diagnosis diagnosis, tm_arena *arena);
