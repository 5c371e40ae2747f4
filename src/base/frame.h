/* An outgoing message, without its length prefix: bytes, with stretches of files spliced in so that
 * stored records can reach a socket without a copy. Zeroed is empty. */
#pragma once

#include "base/buf.h"
#include "base/memory.h"

typedef struct tm_file tm_file;

typedef struct {
    tm_file *file; /* NULL for no bytes. Whoever holds the region holds a reference. */
    int64_t position;
    size_t size;
    bool may_be_cold; /* It was not written lately, so reading it may have to wait for the disk. */
} tm_region;

typedef struct {
    size_t at; /* The region comes before this index of the frame's bytes. */
    tm_region region;
} tm_splice;

typedef struct {
    tm_buf bytes;
    TM_VEC(tm_splice) splices;
} tm_frame;

void tm_frame_splice(tm_frame *frame, tm_region region); /* Takes a reference of its own. */
size_t tm_frame_size(const tm_frame *frame);
void tm_frame_free(tm_frame *frame); /* Leaves it empty and usable. */
