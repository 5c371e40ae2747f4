#include "fuzz/engine/steps.h"

enum { HEADER_BYTES = 4 };

fuzz_steps fuzz_steps_read(tm_bytes input, int kind_count) {
    fuzz_steps steps = {0};
    while (input.size >= HEADER_BYTES && steps.count < FUZZ_STEPS_MAX) {
        size_t size = tm_min_size(tm_load_be16(input.data + 2), input.size - HEADER_BYTES);
        tm_bytes payload = {tm_copy(input.data + HEADER_BYTES, size), size};
        TM_VEC_PUSH(&steps, (fuzz_step){input.data[0] % kind_count, input.data[1], payload});
        input = fuzz_after(input, HEADER_BYTES + size);
    }
    return steps;
}

void fuzz_steps_free(fuzz_steps *steps) {
    TM_EACH (step, steps->items, steps->count) free((void *)step->payload.data);
    TM_VEC_FREE(steps);
}

void fuzz_step_write(tm_buf *input, fuzz_step step) {
    size_t size = tm_min_size(step.payload.size, FUZZ_PAYLOAD_BYTES_MAX);
    uint8_t *header = tm_buf_extend(input, HEADER_BYTES);
    header[0] = step.kind;
    header[1] = step.argument;
    tm_store_be16(header + 2, (uint16_t)size);
    tm_buf_append(input, step.payload.data, size);
}
