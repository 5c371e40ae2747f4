#include "controller/history.h"

#include "meta/record.h"

enum { ENTRIES_MAX = 256, BYTES_MAX = 1 << 20 }; /* The newest is kept whatever its size. */

static void drop_oldest(controller_history *history) {
    history->bytes -= history->entries.items[0].bytes.size;
    tm_buf_free(&history->entries.items[0].bytes);
    TM_VEC_REMOVE(&history->entries, 0, 1);
}

void controller_history_init(controller_history *history) {
    *history = (controller_history){.image = meta_image_empty()};
}

void controller_history_free(controller_history *history) {
    while (history->entries.count > 0) drop_oldest(history);
    TM_VEC_FREE(&history->entries);
    meta_image_unref(history->image);
}

static tm_rc advance(controller_history *history, tm_bytes record, tm_error *err) {
    const meta_image *next = NULL;
    TM_TRY(meta_record_apply(history->image, record, &next, err));
    meta_image_unref(history->image);
    history->image = next;
    return TM_OK;
}

tm_rc controller_history_apply(controller_history *history, tm_bytes entry, tm_error *err) {
    controller_entry kept = {.hash_before = history->image->hash};
    TM_TRY(advance(history, entry, err));
    while (history->entries.count >= ENTRIES_MAX ||
           (history->entries.count > 0 && history->bytes + entry.size > BYTES_MAX)) {
        drop_oldest(history);
    }
    tm_buf_append(&kept.bytes, entry.data, entry.size);
    history->bytes += entry.size;
    TM_VEC_PUSH(&history->entries, kept);
    return TM_OK;
}

tm_rc controller_history_restore(controller_history *history, tm_bytes snapshot, tm_error *err) {
    while (history->entries.count > 0) drop_oldest(history);
    return advance(history, snapshot, err);
}

const controller_entry *controller_history_after(const controller_history *history, int64_t index) {
    int64_t newest = history->image->index, count = (int64_t)history->entries.count;
    if (index >= newest || index < newest - count) return NULL;
    return &history->entries.items[count - (newest - index)];
}

bool controller_history_contradicts(const controller_history *history, int64_t index,
                                    uint64_t hash) {
    if (index == history->image->index) return hash != history->image->hash;
    const controller_entry *next = controller_history_after(history, index);
    return next != NULL && next->hash_before != hash;
}
