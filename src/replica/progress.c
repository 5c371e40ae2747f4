#include "replica/progress.h"

enum { SAMPLE_MS = 500, STALL_MS = 3000 };

static int32_t smooth(const replica_progress *progress, int32_t old, int64_t records, int64_t ms) {
    int64_t rate = tm_min(tm_min(tm_max(records, 0), INT32_MAX) * 1000 / ms, INT32_MAX);
    return (int32_t)(progress->measured ? (old + rate) / 2 : rate);
}

void replica_progress_note(replica_progress *progress, int64_t end, int64_t leader_end,
                           int64_t now_ms) {
    if (progress->reported && end == progress->end && end < leader_end) return;
    bool afresh =
        !progress->reported || end < progress->end || now_ms - progress->moved_ms >= STALL_MS;
    int64_t elapsed_ms = now_ms - progress->sample_ms;
    if (!afresh && elapsed_ms >= SAMPLE_MS) {
        progress->rate = smooth(progress, progress->rate, end - progress->sample_end, elapsed_ms);
        progress->leader_rate = smooth(progress, progress->leader_rate,
                                       leader_end - progress->sample_leader_end, elapsed_ms);
    }
    if (afresh || elapsed_ms >= SAMPLE_MS) {
        progress->measured = !afresh;
        progress->sample_ms = now_ms;
        progress->sample_end = end;
        progress->sample_leader_end = leader_end;
    }
    progress->reported = true;
    progress->end = end;
    progress->moved_ms = now_ms;
}

replica_diagnosis replica_progress_diagnose(const replica_progress *progress, int64_t leader_end,
                                            int64_t now_ms) {
    int64_t behind = leader_end - progress->end;
    if (progress->reported && behind <= 0) return (replica_diagnosis){REPLICA_CATCHING_UP, -1, 0};
    if (now_ms - progress->moved_ms >= STALL_MS) return (replica_diagnosis){REPLICA_STALLED, 0, -1};
    if (!progress->measured) return (replica_diagnosis){REPLICA_CATCHING_UP, -1, -1};
    int64_t gain = (int64_t)progress->rate - progress->leader_rate;
    if (gain <= 0) return (replica_diagnosis){REPLICA_TOO_SLOW, progress->rate, -1};
    return (replica_diagnosis){REPLICA_CATCHING_UP, progress->rate,
                               tm_min(behind, INT64_MAX / 1000) * 1000 / gain};
}
