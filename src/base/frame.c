#include "base/frame.h"

#include "base/file.h"

void tm_frame_splice(tm_frame *frame, tm_region region) {
    if (region.size == 0) return;
    tm_file_ref(region.file);
    TM_VEC_PUSH(&frame->splices, (tm_splice){frame->bytes.size, region});
}

size_t tm_frame_size(const tm_frame *frame) {
    size_t size = frame->bytes.size;
    TM_EACH (splice, frame->splices.items, frame->splices.count) size += splice->region.size;
    return size;
}

static void append_bytes(const tm_frame *frame, size_t from, size_t end, tm_buf *out) {
    if (end > from) tm_buf_append(out, frame->bytes.data + from, end - from);
}

bool tm_frame_flatten(const tm_frame *frame, tm_buf *out) {
    size_t done = 0;
    TM_EACH (splice, frame->splices.items, frame->splices.count) {
        const tm_region *region = &splice->region;
        tm_error err;
        append_bytes(frame, done, splice->at, out);
        done = splice->at;
        uint8_t *room = tm_buf_extend(out, region->size);
        if (tm_file_read(region->file, region->position, room, region->size, &err) != TM_OK)
            return false;
    }
    append_bytes(frame, done, frame->bytes.size, out);
    return true;
}

void tm_frame_free(tm_frame *frame) {
    TM_EACH (splice, frame->splices.items, frame->splices.count) tm_file_unref(splice->region.file);
    TM_VEC_FREE(&frame->splices);
    tm_buf_free(&frame->bytes);
}
