/* Entries and snapshots of the metadata log, and a voter's files; and the codec alone, on every
 * message that has a schema. */
#include "config/server.h"
#include "fuzz/cluster/scripts.h"
#include "fuzz/engine/message.h"
#include "fuzz/engine/target.h"
#include "fuzz/targets/voter_files.h"
#include "meta/diff.h"
#include "meta/edit.h"
#include "meta/record.h"
#include "wire/catalog.h"

enum {
    RECORD,  /* Unless its argument is odd, it is made to follow the image so far. */
    MESSAGE, /* Its argument is its place in the catalog. */
    VOTER_FILE,
    KIND_COUNT,
};

static const wire_type *type_at(uint8_t place) {
    size_t count = 0;
    while (wire_catalog_messages[count] != NULL) count++;
    FUZZ_REQUIRE(count > 0 && count <= UINT8_MAX);
    return wire_catalog_messages[place % count];
}

/* The first encoding may differ from the input, which can say one thing in several ways. */
static void check_codec(const wire_type *type, tm_bytes bytes) {
    tm_arena arena = {0};
    tm_buf first = {0}, second = {0};
    fuzz_message message;
    if (fuzz_message_read(type, bytes, &arena, &message)) {
        fuzz_message_write(message, &first);
        FUZZ_REQUIRE(fuzz_message_read(type, tm_buf_bytes(&first), &arena, &message));
        fuzz_message_write(message, &second);
        FUZZ_REQUIRE(fuzz_same(tm_buf_bytes(&first), tm_buf_bytes(&second)));
    }
    tm_buf_free(&first);
    tm_buf_free(&second);
    tm_arena_free(&arena);
}

static void count_partition(void *context, const meta_topic *topic TM_UNUSED,
                            int32_t index TM_UNUSED, const meta_partition *before,
                            const meta_partition *after) {
    *(int32_t *)context += (after != NULL) - (before != NULL);
}

/* A snapshot gives the image back, and the difference from the one before accounts for it. */
static void check_image(const meta_image *before, const meta_image *after) {
    const meta_image *copy = NULL;
    tm_buf first = {0}, second = {0};
    tm_error err;
    meta_snapshot_write(after, &first);
    FUZZ_OK(meta_record_apply(before, tm_buf_bytes(&first), &copy, &err), &err);
    meta_snapshot_write(copy, &second);
    FUZZ_REQUIRE(fuzz_same(tm_buf_bytes(&first), tm_buf_bytes(&second)));
    FUZZ_REQUIRE(copy->topic_count == after->topic_count &&
                 copy->replica_count == after->replica_count &&
                 copy->topic_config_bytes == after->topic_config_bytes);
    int32_t partitions = before->partition_count;
    meta_diff(before, after, &(meta_visitor){.partition = count_partition}, &partitions);
    FUZZ_REQUIRE(partitions == copy->partition_count);
    meta_image_unref(copy);
    tm_buf_free(&first);
    tm_buf_free(&second);
}

/* What a node does with each image. */
static void consult(const meta_image *image) {
    static config_server *file;
    tm_error err;
    if (file == NULL) FUZZ_OK(config_server_load(NULL, NULL, 0, &file, &err), &err);
    config_server config = meta_image_configure(image, file);
    for (const meta_topic *topic = NULL; (topic = meta_image_next_topic(image, topic)) != NULL;) {
        FUZZ_REQUIRE(meta_image_topic_by_id(image, topic->id) == topic);
        FUZZ_REQUIRE(meta_image_topic(image, topic->name) == topic);
        config_topic_resolve(&config.topic_defaults, topic->configs, topic->config_count);
        for (int32_t index = 0; index < topic->partition_count; index++) {
            int32_t brokers[META_REPLICAS_MAX];
            FUZZ_REQUIRE(meta_partition_is_sound(meta_topic_partition(topic, index)));
            meta_awaited_brokers(image, meta_topic_partition(topic, index), brokers);
        }
    }
    TM_EACH (broker, image->brokers, image->broker_count)
        FUZZ_REQUIRE(meta_image_broker(image, (*broker)->id) == *broker);
}

static void apply(const meta_image **image, fuzz_step step) {
    tm_arena arena = {0};
    tm_buf chained = {0};
    fuzz_message message;
    if (fuzz_message_read(&wire_meta_record_type, step.payload, &arena, &message)) {
        wire_meta_record *record = message.value;
        if (step.argument % 2 == 0 && !record->is_snapshot) {
            record->index = (*image)->index + 1;
            record->hash = (*image)->hash;
            fuzz_message_write(message, &chained);
            step.payload = tm_buf_bytes(&chained);
        }
    }
    const meta_image *next = NULL;
    tm_error err;
    if (meta_record_apply(*image, step.payload, &next, &err) == TM_OK) {
        check_image(*image, next);
        consult(next);
        meta_image_unref(*image);
        *image = next;
    } else {
        fuzz_require_printable(err.message);
    }
    tm_buf_free(&chained);
    tm_arena_free(&arena);
}

static void run(const fuzz_step *steps, size_t count) {
    const meta_image *image = meta_image_empty();
    TM_EACH (step, steps, count) {
        if (step->kind == RECORD) {
            apply(&image, *step);
        } else if (step->kind == MESSAGE) {
            check_codec(type_at(step->argument), step->payload);
        }
    }
    meta_image_unref(image);
    voter_files_run(steps, count, VOTER_FILE);
}

static struct { tm_buf entries, snapshot; } recorded;

static void record_entry(tm_bytes entry, const meta_image *image) {
    fuzz_step_write(&recorded.entries, (fuzz_step){RECORD, 0, entry});
    recorded.snapshot.size = 0;
    meta_snapshot_write(image, &recorded.snapshot);
}

static void seed(fuzz_seeds *out) {
    voter_files_seed(out, VOTER_FILE);
    for (size_t i = 0; i < script_count(); i++) {
        tm_buf input = {0};
        script_record(i, (cluster_options){.on_entry = record_entry}, &input);
        tm_buf_free(&input);
        fuzz_seeds_add(out, &recorded.entries);
        fuzz_seeds_add_step(out, (fuzz_step){RECORD, 0, tm_buf_bytes(&recorded.snapshot)});
        tm_buf_free(&recorded.snapshot);
    }
    for (size_t place = 0; wire_catalog_messages[place] != NULL; place++) {
        tm_arena arena = {0};
        tm_buf bytes = {0};
        fuzz_message_write(fuzz_message_sample(wire_catalog_messages[place], &arena), &bytes);
        fuzz_seeds_add_step(out, (fuzz_step){MESSAGE, (uint8_t)place, tm_buf_bytes(&bytes)});
        tm_buf_free(&bytes);
        tm_arena_free(&arena);
    }
}

static fuzz_shape shape(fuzz_step step) {
    if (step.kind == RECORD) return (fuzz_shape){.type = &wire_meta_record_type};
    if (step.kind == VOTER_FILE) return (fuzz_shape){0};
    /* An odd size now and then lets plain changes of bytes reach the decoder's refusals. */
    return (fuzz_shape){.type = step.payload.size % 2 == 0 ? type_at(step.argument) : NULL};
}

const fuzz_target fuzz_metadata = {"metadata", KIND_COUNT, run, seed, shape};
