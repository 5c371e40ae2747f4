/* The commands that read a log's files themselves. */
#include "fuzz/targets/commands.h"
#include "fuzz/targets/logs.h"
#include "log/transplant.h"

enum { BATCHES_MAX = 100 }; /* A wide gap is filled with many. */

typedef struct {
    wire_scratch *scratch;
    int64_t end;
    int batches;
} receiver;

/* What is given must be what a broker takes. */
static tm_rc receive(void *context, tm_bytes bytes, const wire_batch *given, tm_error *err) {
    receiver *r = context;
    wire_batch batch;
    FUZZ_REQUIRE(wire_batch_check(bytes, &batch) == WIRE_BATCH_OK && batch.size == given->size);
    FUZZ_REQUIRE(log_transplant_problem(r->scratch, bytes, &batch) == NULL);
    FUZZ_REQUIRE(batch.base_offset >= r->end);
    r->end = wire_batch_end_offset(&batch);
    return ++r->batches < BATCHES_MAX ? TM_OK : tm_fail(err, TM_LIMIT, "that is enough");
}

static void dump(const char *root, int choice) {
    static const char *const manners[] = {"--verify", "--records", "--from=9", "--to=9"};
    char *path = tm_format("%s%s", root, (choice & 4) != 0 ? LOGS_DIRECTORY : LOGS_PARTITION);
    const char *words[] = {"dump", path, manners[choice % TM_COUNT(manners)], "--json"};
    commands_dump((cli_texts){words, TM_COUNT(words) - ((choice & 8) != 0)});
    free(path);
}

void logs_import(const fuzz_step *steps, size_t count) {
    uint8_t choice = steps[count - 1].argument;
    char *root = fuzz_directory_new(), *path = tm_format("%s%s", root, LOGS_PARTITION);
    tm_fs *fs = tm_fs_posix_new(4);
    logs_write_files(fs, root, steps, count);
    tm_fs_posix_free(fs);
    dump(root, choice >> 2);
    receiver r = {wire_scratch_new()};
    log_transplant_options options = {path, (choice & 1) != 0, (choice & 2) != 0, receive, &r};
    log_transplant_summary summary;
    tm_error err;
    if (log_transplant(&options, &summary, &err) == TM_OK) {
        FUZZ_REQUIRE(summary.start_offset <= summary.end_offset && r.end <= summary.end_offset);
    } else {
        fuzz_require_printable(err.message);
    }
    wire_scratch_free(r.scratch);
    free(path);
    fuzz_directory_remove(root);
}
