#include "fuzz/engine/mutate.h"

enum { GROWTH_BYTES_MAX = 64, FAVOURED_TRIES = 40 };

tm_bytes fuzz_keep(fuzz_mutator *m, tm_buf *bytes) {
    uint8_t *kept = tm_arena_alloc(&m->arena, bytes->size + 1, 1);
    size_t size = bytes->size;
    if (size > 0) memcpy(kept, bytes->data, size);
    tm_buf_free(bytes);
    return (tm_bytes){kept, size};
}

int64_t fuzz_mutate_number(fuzz_mutator *m, int64_t number, size_t size) {
    uint64_t largest = UINT64_MAX >> (65 - 8 * size), near = fuzz_below(m, 3);
    switch (fuzz_below(m, 9)) {
    case 0:
    case 1: return rng_range(&m->chance, -2, 8);
    case 2: return (int64_t)((uint64_t)number + 1 + near);
    case 3: return (int64_t)((uint64_t)number - 1 - near);
    case 4: return (int64_t)(largest - near);
    case 5: return (int64_t)(~largest + near);
    case 6: return (int64_t)((UINT64_C(1) << fuzz_below(m, 8 * size)) - near);
    case 7: return rng_range(&m->chance, -10, 100);
    default: return (int64_t)((uint64_t)number ^ (UINT64_C(1) << fuzz_below(m, 8 * size)));
    }
}

/* Treats some of the bytes as a big-endian number. */
static void change_a_number(fuzz_mutator *m, uint8_t *data, size_t size) {
    size_t width = tm_min_size((size_t)1 << fuzz_below(m, 4), size);
    if (width == 0) return;
    size_t at = fuzz_below(m, size - width + 1);
    if (fuzz_percent(m, 60)) at &= ~(size_t)1;
    uint8_t wide[sizeof(uint64_t)] = {0};
    memcpy(wide + sizeof wide - width, data + at, width);
    tm_store_be64(wide, (uint64_t)fuzz_mutate_number(m, (int64_t)tm_load_be64(wide), width));
    memcpy(data + at, wide + sizeof wide - width, width);
}

tm_bytes fuzz_mutate_bytes(fuzz_mutator *m, tm_bytes bytes) {
    size_t size = bytes.size, size_max = size + GROWTH_BYTES_MAX;
    uint8_t *data = tm_arena_alloc(&m->arena, size_max, 1);
    if (size > 0) memcpy(data, bytes.data, size);
    if (m->change_bytes != NULL && fuzz_percent(m, 70)) {
        size = m->change_bytes(data, size, size_max);
    } else if (fuzz_percent(m, 85)) {
        change_a_number(m, data, size);
    } else {
        size = fuzz_below(m, size_max);
    }
    return (tm_bytes){data, size};
}

static fuzz_shape shape_of(const fuzz_target *target, fuzz_step step) {
    fuzz_shape shape = target->shape != NULL ? target->shape(step) : (fuzz_shape){0};
    return shape.at <= step.payload.size ? shape : (fuzz_shape){0};
}

static fuzz_message message_of(fuzz_mutator *m, const fuzz_target *target, fuzz_step step) {
    fuzz_shape shape = shape_of(target, step);
    fuzz_message message;
    bool reads =
        shape.type != NULL &&
        fuzz_message_read(shape.type, fuzz_after(step.payload, shape.at), &m->arena, &message);
    return reads ? message : (fuzz_message){0};
}

static tm_bytes mutate_payload(fuzz_mutator *m, const fuzz_target *target, fuzz_step step,
                               fuzz_step donor) {
    fuzz_shape shape = shape_of(target, step);
    if (fuzz_percent(m, 6)) return fuzz_mutate_bytes(m, step.payload);
    tm_bytes rest = fuzz_after(step.payload, shape.at);
    if (shape.type != NULL) {
        rest = fuzz_mutate_message(m, shape.type, rest, message_of(m, target, donor));
    } else {
        rest = shape.is_batches ? fuzz_mutate_batches(m, rest) : fuzz_mutate_bytes(m, rest);
    }
    tm_buf whole = {0};
    tm_buf_append(&whole, step.payload.data, shape.at);
    tm_buf_append(&whole, rest.data, rest.size);
    return fuzz_keep(m, &whole);
}

static fuzz_step *choose(fuzz_mutator *m, const fuzz_target *target, fuzz_steps *steps) {
    fuzz_step *step = &steps->items[fuzz_below(m, steps->count)];
    if (target->shape == NULL || fuzz_percent(m, 25)) return step;
    for (int i = 0; i < FAVOURED_TRIES && !shape_of(target, *step).is_favoured; i++)
        step = &steps->items[fuzz_below(m, steps->count)];
    return step;
}

static void insert(fuzz_steps *steps, size_t at, fuzz_step step) {
    TM_VEC_PUSH(steps, step);
    memmove(steps->items + at + 1, steps->items + at, (steps->count - 1 - at) * sizeof step);
    steps->items[at] = step;
}

static void mutate_once(fuzz_mutator *m, const fuzz_target *target, fuzz_steps *steps) {
    size_t roll = fuzz_below(m, 100), place = fuzz_below(m, steps->count + 1);
    if (steps->count == 0 || roll < 4) {
        insert(steps, place,
               (fuzz_step){(uint8_t)fuzz_below(m, (size_t)target->kind_count),
                           (uint8_t)fuzz_below(m, 256), fuzz_mutate_bytes(m, (tm_bytes){0})});
        return;
    }
    size_t any = fuzz_below(m, steps->count);
    fuzz_step donor = steps->items[any];
    if (roll < 10) {
        TM_VEC_REMOVE(steps, any, 1);
    } else if (roll < 13) {
        TM_VEC_REMOVE(steps, any, 1);
        insert(steps, tm_min_size(place, steps->count), donor);
    } else if (roll < 20) {
        insert(steps, place, donor);
    } else if (roll < 27) {
        steps->items[any].argument = (uint8_t)fuzz_mutate_number(m, donor.argument, 1);
    } else {
        fuzz_step *step = choose(m, target, steps);
        step->payload = mutate_payload(m, target, *step, donor);
    }
}

static fuzz_steps borrow(const fuzz_steps *steps) {
    fuzz_steps copy = {0};
    TM_EACH (step, steps->items, steps->count) TM_VEC_PUSH(&copy, *step);
    return copy;
}

static void finish(fuzz_mutator *m, fuzz_steps *borrowed, tm_buf *out) {
    TM_EACH (step, borrowed->items, borrowed->count) fuzz_step_write(out, *step);
    TM_VEC_FREE(borrowed);
    tm_arena_free(&m->arena);
}

void fuzz_mutate(fuzz_mutator *m, const fuzz_target *target, tm_bytes input, tm_buf *out) {
    fuzz_steps original = fuzz_steps_read(input, target->kind_count), steps = borrow(&original);
    do mutate_once(m, target, &steps);
    while (fuzz_percent(m, 50));
    finish(m, &steps, out);
    fuzz_steps_free(&original);
}

void fuzz_cross(fuzz_mutator *m, const fuzz_target *target, tm_bytes one, tm_bytes other,
                tm_buf *out) {
    fuzz_steps first = fuzz_steps_read(one, target->kind_count), steps = borrow(&first);
    fuzz_steps second = fuzz_steps_read(other, target->kind_count);
    if (second.count > 0) {
        const fuzz_step *next = choose(m, target, &second);
        size_t place = fuzz_below(m, steps.count + 1);
        do insert(&steps, place++, *next++);
        while (next < second.items + second.count && fuzz_percent(m, 60));
    }
    finish(m, &steps, out);
    fuzz_steps_free(&first);
    fuzz_steps_free(&second);
}
