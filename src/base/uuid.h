/* Sixteen-byte ids, written as Kafka writes them: 22 characters of URL-safe base64. */
#pragma once

#include "base/bytes.h"

typedef struct {
    uint8_t bytes[16];
} tm_uuid;

typedef struct {
    char text[23];
} tm_uuid_text;

tm_uuid tm_uuid_from_random(uint64_t high, uint64_t low); /* Version 4; never starts with a dash. */
tm_uuid_text tm_uuid_format(tm_uuid id);
TM_MUST_USE bool tm_uuid_parse(tm_str text, tm_uuid *out);

static inline bool tm_uuid_equal(tm_uuid a, tm_uuid b) {
    return memcmp(&a, &b, sizeof a) == 0;
}
static inline bool tm_uuid_is_zero(tm_uuid id) {
    return tm_uuid_equal(id, (tm_uuid){0});
}
