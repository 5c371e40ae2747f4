#include "base/write_back.h"

enum { STEP_BYTES_MIN = 256 << 10, STEP_BYTES_MAX = 2 << 20, STEPS_PER_S = 100, PASSES_MAX = 8 };

void write_back_note(write_back_range *unwritten, int64_t position, int64_t size) {
    if (unwritten->from >= unwritten->to) *unwritten = (write_back_range){position, position};
    unwritten->from = tm_min(unwritten->from, position);
    unwritten->to = tm_max(unwritten->to, position + size);
}

static int64_t round_down(int64_t bytes) {
    return bytes - bytes % STEP_BYTES_MIN;
}

write_back_range write_back_next(write_back_run *run, write_back_range *unwritten,
                                 int64_t bytes_per_s) {
    int64_t from = unwritten->from, end = round_down(unwritten->to);
    if (from >= end) return (write_back_range){0};
    if (from >= run->pass_end) {
        /* Another pass takes what was appended during the last, unless that is hardly less. */
        bool gains = run->passes == 0 || end - from <= run->pass_bytes * 3 / 4;
        if (!gains || run->passes == PASSES_MAX) return (write_back_range){0};
        *run = (write_back_run){end, end - from, run->passes + 1};
    }
    int64_t step = bytes_per_s == PACE_UNLIMITED ? STEP_BYTES_MAX : bytes_per_s / STEPS_PER_S;
    step = tm_min(tm_max(step, STEP_BYTES_MIN), STEP_BYTES_MAX);
    unwritten->from = tm_min(round_down(from + step), end);
    return (write_back_range){from, unwritten->from};
}
