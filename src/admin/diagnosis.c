#include "admin/diagnosis.h"

#include <inttypes.h>

static const char *time_left(int64_t ms, tm_arena *arena) {
    if (ms <= 0) return "";
    int64_t seconds = (ms + 999) / 1000;
    if (seconds < 120) return tm_arena_format(arena, ", about %" PRId64 " s left", seconds).data;
    return tm_arena_format(arena, ", about %" PRId64 " min left", seconds / 60).data;
}

const char *admin_diagnosis_text(replica_diagnosis diagnosis, tm_arena *arena) {
    const char *rate = "";
    if (diagnosis.records_per_second >= 0)
        rate =
            tm_arena_format(arena, " at %" PRId64 " records/s", diagnosis.records_per_second).data;
    switch (diagnosis.cause) {
    case REPLICA_CATCHING_UP:
        return tm_arena_format(arena, "catching up%s%s", rate,
                               time_left(diagnosis.remaining_ms, arena))
            .data;
    case REPLICA_TOO_SLOW:
        return tm_arena_format(arena, "fetching too slowly%s: the leader's log grows faster", rate)
            .data;
    case REPLICA_STALLED: return "stalled: its broker is up, but it copies nothing";
    case REPLICA_DOWN: return "down: its broker is not running, or cannot be reached";
    case REPLICA_NO_CAUSE: break;
    }
    TM_UNREACHABLE();
}
