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

void tm_frame_free(tm_frame *frame) {
    TM_EACH (splice, frame->splices.items, frame->splices.count) tm_file_unref(splice->region.file);
    TM_VEC_FREE(&frame->splices);
    tm_buf_free(&frame->bytes);
}
