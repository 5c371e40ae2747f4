/* The committed image and the entries that led to it lately, for nodes that are a little behind. */
#pragma once

#include "base/buf.h"
#include "base/error.h"
#include "base/memory.h"
#include "meta/image.h"

typedef struct {
    uint64_t hash_before;
    tm_buf bytes;
} controller_entry;

typedef struct {
    const meta_image *image;
    TM_VEC(controller_entry) entries; /* The last has the image's index. */
    size_t bytes;
} controller_history;

void controller_history_init(controller_history *history);
void controller_history_free(controller_history *history);
TM_MUST_USE tm_rc controller_history_apply(controller_history *history, tm_bytes entry,
                                           tm_error *err);
TM_MUST_USE tm_rc controller_history_restore(controller_history *history, tm_bytes snapshot,
                                             tm_error *err);
/* The entry that follows this index, or NULL if there is none or it is no longer kept. */
const controller_entry *controller_history_after(const controller_history *history, int64_t index);
/* Whether an image with this index and hash is known to come from another log. */
bool controller_history_contradicts(const controller_history *history, int64_t index,
                                    uint64_t hash);
