/* Runs the targets without libFuzzer, so that any compiler and any build can. */
#include <stdio.h>

#include "base/fs.h"
#include "fuzz/engine/mutate.h"

enum { INPUT_BYTES_MAX = 1 << 20 };

static const char usage[] =
    "Usage: fuzz_replay check TARGET FOUND   Run the seeds, and the inputs in FOUND/TARGET\n"
    "       fuzz_replay run TARGET FILE...   Run these inputs\n"
    "       fuzz_replay seed TARGET DIR      Write the seeds there\n"
    "       fuzz_replay list                 Name the targets\n";

static void run_file(tm_fs *fs, const fuzz_target *target, const char *path) {
    tm_buf input = {0};
    tm_error err;
    (void)fprintf(stderr, "%s\n", path);
    FUZZ_OK(tm_fs_read_file(fs, path, INPUT_BYTES_MAX, &input, &err), &err);
    fuzz_target_run(target, tm_buf_bytes(&input));
    tm_buf_free(&input);
}

static void run_directory(tm_fs *fs, const fuzz_target *target, const char *directory) {
    tm_fs_listing listing;
    tm_error err;
    tm_rc rc = tm_fs_list(fs, directory, &listing, &err);
    if (rc == TM_NOT_FOUND) return;
    FUZZ_OK(rc, &err);
    TM_EACH (entry, listing.entries.items, listing.entries.count) {
        char *path = tm_format("%s/%s", directory, entry->name);
        run_file(fs, target, path);
        free(path);
    }
    tm_fs_listing_free(&listing);
}

/* The mutations are not run: a test must not fail for a fault that no change brought in. */
static void run_seeds(const fuzz_target *target, const fuzz_seeds *seeds) {
    fuzz_mutator mutator = {0};
    size_t changed = 0;
    TM_EACH (seed, seeds->items, seeds->count) {
        tm_bytes input = tm_buf_bytes(seed);
        tm_buf mutant = {0};
        fuzz_target_run(target, input);
        fuzz_mutate(&mutator, target, input, &mutant);
        changed += !fuzz_same(input, tm_buf_bytes(&mutant));
        tm_buf_free(&mutant);
    }
    FUZZ_REQUIRE(2 * changed > seeds->count);
    printf("%s: %zu seeds are clean\n", target->name, seeds->count);
}

static void write_seeds(tm_fs *fs, const fuzz_seeds *seeds, const char *directory) {
    tm_error err;
    FUZZ_OK(tm_fs_make_directories(fs, directory, &err), &err);
    for (size_t i = 0; i < seeds->count; i++) {
        char *path = tm_format("%s/seed-%zu", directory, i);
        FUZZ_OK(tm_fs_write_file(fs, path, tm_buf_bytes(&seeds->items[i]), &err), &err);
        free(path);
    }
}

int main(int argc, char **argv) {
    const char *command = argc > 1 ? argv[1] : "";
    if (strcmp(command, "list") == 0) {
        for (const fuzz_target *const *each = fuzz_targets; *each != NULL; each++)
            puts((*each)->name);
        return 0;
    }
    bool checks = strcmp(command, "check") == 0, runs = strcmp(command, "run") == 0;
    if (runs ? argc < 4 : argc != 4 || (!checks && strcmp(command, "seed") != 0)) {
        (void)fputs(usage, stderr);
        return 2;
    }
    const fuzz_target *target = fuzz_target_named(argv[2]);
    tm_fs *fs = checks || runs ? tm_fs_posix_new_reader() : tm_fs_posix_new(8);
    fuzz_seeds seeds = {0};
    fuzz_watch_log();
    if (!runs) target->seed(&seeds);
    if (runs) {
        TM_EACH (path, argv + 3, argc - 3) run_file(fs, target, *path);
    } else if (checks) {
        char *directory = tm_format("%s/%s", argv[3], target->name);
        run_seeds(target, &seeds);
        run_directory(fs, target, directory);
        free(directory);
    } else {
        write_seeds(fs, &seeds, argv[3]);
    }
    fuzz_seeds_free(&seeds);
    tm_fs_posix_free(fs);
    return 0;
}
