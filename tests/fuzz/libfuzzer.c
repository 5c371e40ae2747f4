/* What libFuzzer calls. `--target=NAME` chooses; libFuzzer leaves options with two dashes alone. */
#include "fuzz/engine/mutate.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t size_max);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t size_max, unsigned seed);
size_t LLVMFuzzerCustomCrossOver(const uint8_t *one, size_t one_size, const uint8_t *other,
                                 size_t other_size, uint8_t *out, size_t size_max, unsigned seed);

static const fuzz_target *target;

int LLVMFuzzerInitialize(int *argc, char ***argv) {
    static const char option[] = "--target=";
    const char *name = "";
    TM_EACH (word, *argv, *argc) {
        if (strncmp(*word, option, strlen(option)) == 0) name = *word + strlen(option);
    }
    target = fuzz_target_named(name);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fuzz_target_run(target, (tm_bytes){data, size});
    return 0;
}

static size_t hand_back(tm_buf *input, uint8_t *out, size_t size_max) {
    size_t size = tm_min_size(input->size, size_max);
    if (size > 0) memcpy(out, input->data, size);
    tm_buf_free(input);
    return size;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t size_max, unsigned seed) {
    tm_buf input = {0};
    fuzz_mutate(&(fuzz_mutator){{seed}, LLVMFuzzerMutate}, target, (tm_bytes){data, size}, &input);
    return hand_back(&input, data, size_max);
}

size_t LLVMFuzzerCustomCrossOver(const uint8_t *one, size_t one_size, const uint8_t *other,
                                 size_t other_size, uint8_t *out, size_t size_max, unsigned seed) {
    tm_buf input = {0};
    fuzz_cross(&(fuzz_mutator){{seed}}, target, (tm_bytes){one, one_size},
               (tm_bytes){other, other_size}, &input);
    return hand_back(&input, out, size_max);
}
