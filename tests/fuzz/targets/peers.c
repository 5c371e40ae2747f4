/* Messages between nodes, through their handlers. Two nodes serve clients as usual, and the input
 * replaces some of what they say to each other. The metadata quorum is in voter.h. */
#include "fuzz/cluster/scripts.h"
#include "fuzz/targets/voter.h"
#include "wire/catalog.h"
#include "wire/peer.h"

enum {
    /* `trigger:int16 frame`. From here on, so many frames with the trigger's key pass as the
     * argument says, and the next is replaced. */
    LIE = VOTER_KIND_END,
    KIND_COUNT,
};

enum { KEY_BYTES = 2, KEY_COUNT = WIRE_PEER_KEY_MAX - WIRE_PEER_KEY_MIN + 1, SEEDS_PER_KEY = 3 };

static fuzz_steps lies; /* Borrowed, and yet to be told. */

static void tell_a_lie(tm_buf *frame) {
    int16_t key = wire_peer_key(tm_buf_bytes(frame));
    TM_EACH (lie, lies.items, lies.count) {
        if ((int16_t)tm_load_be16(lie->payload.data) != key || lie->argument-- > 0) continue;
        tm_bytes replacement = fuzz_after(lie->payload, KEY_BYTES);
        tm_buf_free(frame);
        *frame = (tm_buf){tm_copy(replacement.data, replacement.size), replacement.size,
                          replacement.size};
        TM_VEC_REMOVE(&lies, (size_t)(lie - lies.items), 1);
        return;
    }
}

static void run(const fuzz_step *steps, size_t count) {
    if ((cluster_shape_in(steps, count) & VOTER_SHAPE) != 0) {
        voter_run(steps, count);
        return;
    }
    cluster_begin((cluster_options){.peers_lie = true, .on_peer_frame = tell_a_lie},
                  CLUSTER_TWO_NODES);
    TM_EACH (step, steps, count) {
        if (step->kind == LIE && step->payload.size >= KEY_BYTES) TM_VEC_PUSH(&lies, *step);
        cluster_perform(*step);
    }
    cluster_end();
    TM_VEC_FREE(&lies);
}

/* ---- Seeds: a script, with one of its true frames as the lie ---- */

typedef struct {
    size_t step;
    int16_t key;
    uint8_t passed; /* Frames of its key before it, within its step. */
    tm_buf payload;
} heard_frame;

static TM_VEC(heard_frame) heard;

static void listen_in(tm_buf *frame) {
    heard_frame next = {script_steps_done(), wire_peer_key(tm_buf_bytes(frame))};
    if (next.step == 0) return; /* The nodes are still starting. */
    TM_EACH (earlier, heard.items, heard.count)
        next.passed += earlier->step == next.step && earlier->key == next.key;
    tm_buf_append(&next.payload, frame->data, KEY_BYTES);
    tm_buf_append(&next.payload, frame->data, frame->size);
    TM_VEC_PUSH(&heard, next);
}

static void add_seed(fuzz_seeds *out, const fuzz_steps *script, const heard_frame *lie) {
    tm_buf input = {0};
    for (size_t i = 0; i < script->count && i <= lie->step + 3; i++) {
        if (i == lie->step)
            fuzz_step_write(&input, (fuzz_step){LIE, lie->passed, tm_buf_bytes(&lie->payload)});
        fuzz_step_write(&input, script->items[i]);
    }
    fuzz_step_write(&input, (fuzz_step){CLUSTER_WAIT, 15});
    fuzz_seeds_add(out, &input);
}

/* Frames of one key that differ in size mostly differ in purpose. */
static bool is_novel(const heard_frame *frame) {
    TM_EACH (earlier, heard.items, frame - heard.items) {
        if (earlier->key == frame->key && earlier->payload.size == frame->payload.size)
            return false;
    }
    return true;
}

/* Messages that no script brings about take the place of their neighbours in the schema. */
static void seed_the_unheard(fuzz_seeds *out, const fuzz_steps *script, const bool *was_heard) {
    for (const wire_type *const *type = wire_catalog_messages; *type != NULL; type++) {
        if ((*type)->role != WIRE_ROLE_PEER || was_heard[(*type)->key - WIRE_PEER_KEY_MIN])
            continue;
        const heard_frame *nearest = NULL;
        TM_EACH (frame, heard.items, heard.count) {
            if (frame->key < (*type)->key && (nearest == NULL || frame->key > nearest->key))
                nearest = frame;
        }
        if (nearest == NULL) continue;
        tm_arena arena = {0};
        heard_frame lie = {nearest->step, nearest->key, nearest->passed};
        tm_store_be16(tm_buf_extend(&lie.payload, KEY_BYTES), (uint16_t)nearest->key);
        tm_store_be16(tm_buf_extend(&lie.payload, KEY_BYTES), (uint16_t)(*type)->key);
        fuzz_message_write(fuzz_message_sample(*type, &arena), &lie.payload);
        add_seed(out, script, &lie);
        tm_buf_free(&lie.payload);
        tm_arena_free(&arena);
    }
}

static void seed(fuzz_seeds *out) {
    bool was_heard[KEY_COUNT] = {0};
    for (size_t i = 0; i < script_count(); i++) {
        if (script_shape(i) != CLUSTER_TWO_NODES) continue;
        tm_buf input = {0};
        script_record(i, (cluster_options){.on_peer_frame = listen_in}, &input);
        fuzz_steps script = fuzz_steps_read(tm_buf_bytes(&input), KIND_COUNT);
        int used[KEY_COUNT] = {0};
        TM_EACH (frame, heard.items, heard.count) {
            int key = frame->key - WIRE_PEER_KEY_MIN;
            was_heard[key] = true;
            if (is_novel(frame) && used[key]++ < SEEDS_PER_KEY) add_seed(out, &script, frame);
        }
        if (i + 1 == script_count()) seed_the_unheard(out, &script, was_heard);
        TM_EACH (frame, heard.items, heard.count) tm_buf_free(&frame->payload);
        TM_VEC_FREE(&heard);
        fuzz_steps_free(&script);
        tm_buf_free(&input);
    }
    voter_seed(out);
}

static fuzz_shape shape(fuzz_step step) {
    if (step.kind != LIE && step.kind != VOTER_FRAME) return cluster_payload_shape(step);
    size_t at = step.kind == LIE ? KEY_BYTES : 0;
    const wire_type *type = fuzz_peer_with_key(wire_peer_key(fuzz_after(step.payload, at)));
    return (fuzz_shape){type != NULL ? at + KEY_BYTES : 0, type, .is_favoured = true};
}

const fuzz_target fuzz_peers = {"peers", KIND_COUNT, run, seed, shape};
