/* Clients' requests, in sequences, through the handlers of whole nodes. */
#include "fuzz/cluster/scripts.h"
#include "server/api/table.h"

enum { SAMPLES_PER_SEED = 6 };

static void run(const fuzz_step *steps, size_t count) {
    cluster_begin((cluster_options){0}, cluster_shape_in(steps, count));
    TM_EACH (step, steps, count) cluster_perform(*step);
    cluster_end();
}

static void deny_everything(tm_buf *input, tm_arena *arena) {
    /* Topics, groups, transactional ids, and last the cluster, after which no ACL can be made. */
    static const char *const resources[] = {
        "resource_type=2 resource_name=*", "resource_type=3 resource_name=*",
        "resource_type=5 resource_name=*", "resource_type=4 resource_name=kafka-cluster"};
    TM_EACH (resource, resources, TM_COUNT(resources)) {
        fuzz_message denial = fuzz_message_sample(fuzz_type_named("create_acls_request"), arena);
        fuzz_message_set(denial, "principal=User:* host=* operation=2 permission_type=2", arena);
        fuzz_message_set(denial, *resource, arena);
        script_write_request(input, 0, denial);
    }
}

/* A new API is fuzzed as soon as it has a row in the table, though a script reaches further. */
static void seed_every_api(fuzz_seeds *out, uint8_t shape) {
    size_t count = 0;
    const api_spec *apis = api_all(&count);
    tm_arena arena = {0};
    tm_buf input = {0};
    fuzz_message creation = fuzz_message_sample(fuzz_type_named("metadata_request"), &arena);
    for (size_t i = 0; i < count; i++) {
        if (input.size == 0) {
            fuzz_step_write(&input, (fuzz_step){CLUSTER_SHAPE, shape});
            script_write_request(&input, 0, creation);
            if (shape == CLUSTER_AUTHORIZES) deny_everything(&input, &arena);
        }
        script_write_request(&input, 0, fuzz_message_sample(apis[i].wire->request, &arena));
        if ((i + 1) % SAMPLES_PER_SEED == 0 || i + 1 == count) fuzz_seeds_add(out, &input);
    }
    tm_arena_free(&arena);
}

static void seed_whole_frame(fuzz_seeds *out) {
    tm_arena arena = {0};
    fuzz_message creation = fuzz_message_sample(fuzz_type_named("metadata_request"), &arena);
    tm_frame frame = {0};
    wire_request_write_header(fuzz_api_with_key(creation.type->key), creation.version, 0,
                              tm_str_of("whole"), &frame);
    wire_encode(creation.type, creation.version, creation.value, &frame);
    fuzz_seeds_add_step(out, (fuzz_step){CLUSTER_FRAME, 0, tm_buf_bytes(&frame.bytes)});
    tm_frame_free(&frame);
    tm_arena_free(&arena);
}

static void seed(fuzz_seeds *out) {
    for (size_t i = 0; i < script_count(); i++) {
        tm_buf input = {0};
        script_record(i, (cluster_options){0}, &input);
        fuzz_seeds_add(out, &input);
    }
    seed_every_api(out, 0);
    seed_every_api(out, CLUSTER_AUTHORIZES);
    seed_whole_frame(out);
}

const fuzz_target fuzz_requests = {"requests", CLUSTER_KIND_COUNT, run, seed,
                                   cluster_payload_shape};
