/* The version of what nodes say to each other and keep in the metadata log. A build speaks a range,
 * and a cluster uses one: see docs/upgrades.md. */
#pragma once

#include <stdio.h>

#include "base/core.h"

typedef struct {
    int16_t min, max;
} wire_protocol_range;

/* Alone in its file, so that a test can link a later release's range in its place. */
wire_protocol_range wire_protocol_spoken(void);

static inline bool wire_protocol_includes(wire_protocol_range range, int16_t version) {
    return version >= range.min && version <= range.max;
}
static inline bool wire_protocol_overlap(wire_protocol_range a, wire_protocol_range b) {
    return a.min <= b.max && b.min <= a.max;
}

typedef struct {
    char text[16];
} wire_protocol_text;

/* "2", or "1-2". */
static inline wire_protocol_text wire_protocol_format(wire_protocol_range range) {
    wire_protocol_text out;
    if (range.min == range.max) {
        (void)snprintf(out.text, sizeof out.text, "%d", range.max);
    } else {
        (void)snprintf(out.text, sizeof out.text, "%d-%d", range.min, range.max);
    }
    return out;
}
