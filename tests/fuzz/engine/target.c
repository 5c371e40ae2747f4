#include "fuzz/engine/target.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/fs.h"
#include "base/logger.h"

const fuzz_target *const fuzz_targets[] = {&fuzz_requests, &fuzz_batches, &fuzz_logs,
                                           &fuzz_metadata, &fuzz_peers,   &fuzz_logins,
                                           &fuzz_settings, NULL};

const fuzz_target *fuzz_target_named(const char *name) {
    for (const fuzz_target *const *target = fuzz_targets; *target != NULL; target++) {
        if (strcmp((*target)->name, name) == 0) return *target;
    }
    (void)fprintf(stderr, "There is no target \"%s\". Choose from:", name);
    for (const fuzz_target *const *target = fuzz_targets; *target != NULL; target++)
        (void)fprintf(stderr, " %s", (*target)->name);
    (void)fputc('\n', stderr);
    exit(2);
}

void fuzz_target_run(const fuzz_target *target, tm_bytes input) {
    fuzz_watch_log();
    fuzz_steps steps = fuzz_steps_read(input, target->kind_count);
    target->run(steps.items, steps.count);
    fuzz_steps_free(&steps);
}

void fuzz_seeds_add(fuzz_seeds *seeds, tm_buf *input) {
    TM_VEC_PUSH(seeds, *input);
    *input = (tm_buf){0};
}

void fuzz_seeds_add_step(fuzz_seeds *seeds, fuzz_step step) {
    tm_buf input = {0};
    fuzz_step_write(&input, step);
    fuzz_seeds_add(seeds, &input);
}

void fuzz_seeds_free(fuzz_seeds *seeds) {
    TM_EACH (seed, seeds->items, seeds->count) tm_buf_free(seed);
    TM_VEC_FREE(seeds);
}

void fuzz_fail(const char *format, ...) {
    (void)fflush(stdout);
    (void)fputs("fuzz: FAILED: ", stderr);
    va_list arguments;
    va_start(arguments, format);
    (void)vfprintf(stderr, format, arguments);
    va_end(arguments);
    (void)fputc('\n', stderr);
    abort();
}

void fuzz_require_printable(const char *text) {
    for (const char *at = text; *at != '\0'; at++) {
        if (((uint8_t)*at < ' ' && *at != '\t') || *at == 0x7f)
            fuzz_fail("byte %d is not escaped, after: %.*s", *at, (int)(at - text), text);
    }
}

bool fuzz_is_tracing(void) {
    return getenv("FUZZ_TRACE") != NULL;
}

static void check_line(void *context, tm_log_level level TM_UNUSED, const char *line) {
    if (context != NULL) (void)fprintf(context, "log: %s\n", line);
    fuzz_require_printable(line);
}

void fuzz_watch_log(void) {
    tm_log_set_sink(check_line, fuzz_is_tracing() ? stderr : NULL);
    tm_log_set_level(TM_LEVEL_INFO);
}

char *fuzz_directory_new(void) {
    const char *parent = getenv("TMPDIR");
    char *path = tm_format("%s/tidemark-fuzz-XXXXXX", parent != NULL ? parent : "/tmp");
    FUZZ_REQUIRE(mkdtemp(path) != NULL);
    return path;
}

void fuzz_directory_remove(char *path) {
    tm_fs *fs = tm_fs_posix_new(4);
    tm_error err;
    FUZZ_OK(tm_fs_remove_tree(fs, path, &err), &err);
    tm_fs_posix_free(fs);
    free(path);
}
