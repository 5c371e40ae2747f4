#include "cli/bench_stamp.h"

enum { MARK_BYTES = 4 };
static const char mark[MARK_BYTES] = {'t', 'm', 'b', '1'};
static const char digits[] = "0123456789abcdef";

void cli_stamp_write(char *value, int64_t wall_us) {
    memcpy(value, mark, MARK_BYTES);
    for (int at = CLI_STAMP_BYTES - 1; at >= MARK_BYTES; at--, wall_us >>= 4)
        value[at] = digits[wall_us & 0xf];
}

bool cli_stamp_read(tm_str value, int64_t *wall_us) {
    if (value.size < CLI_STAMP_BYTES || memcmp(value.data, mark, MARK_BYTES) != 0) return false;
    uint64_t number = 0;
    for (int at = MARK_BYTES; at < CLI_STAMP_BYTES; at++) {
        const char *digit = memchr(digits, value.data[at], sizeof digits - 1);
        if (digit == NULL) return false;
        number = number << 4 | (uint64_t)(digit - digits);
    }
    if (number > INT64_MAX) return false;
    *wall_us = (int64_t)number;
    return true;
}
