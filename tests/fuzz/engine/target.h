/* What is fuzzed. A target aborts when it finds a fault, and keeps nothing between inputs. */
#pragma once

#include "fuzz/engine/steps.h"
#include "wire/wire.h"

/* What a payload holds, which lets a mutation keep it well-formed. Zeroed is plain bytes. */
typedef struct {
    size_t at;             /* Where the rest of this applies from. */
    const wire_type *type; /* An int16 version, and then a message of this type. */
    bool is_batches;
    bool is_favoured; /* Most mutations go to such steps, if there are any. */
} fuzz_shape;

typedef TM_VEC(tm_buf) fuzz_seeds;

typedef struct {
    const char *name;
    int kind_count;
    void (*run)(const fuzz_step *steps, size_t count);
    /* Makes the first inputs, and fails if they no longer do what they were written to do. */
    void (*seed)(fuzz_seeds *out);
    fuzz_shape (*shape)(fuzz_step step); /* Optional. */
} fuzz_target;

extern const fuzz_target fuzz_requests, fuzz_batches, fuzz_logs, fuzz_metadata, fuzz_peers,
    fuzz_logins, fuzz_settings;
extern const fuzz_target *const fuzz_targets[]; /* Ends with NULL. */

const fuzz_target *fuzz_target_named(const char *name); /* Exits if there is none. */
void fuzz_target_run(const fuzz_target *target, tm_bytes input);
void fuzz_seeds_add(fuzz_seeds *seeds, tm_buf *input); /* Leaves `input` empty. */
void fuzz_seeds_add_step(fuzz_seeds *seeds, fuzz_step step);
void fuzz_seeds_free(fuzz_seeds *seeds);

_Noreturn void fuzz_fail(const char *format, ...) TM_PRINTF(1, 2);
#define FUZZ_REQUIRE(condition)                                                                    \
    ((condition) ? (void)0 : fuzz_fail("%s:%d: %s", __FILE__, __LINE__, #condition))
#define FUZZ_OK(call, err)                                                                         \
    ((call) == TM_OK ? (void)0 : fuzz_fail("%s:%d: %s", __FILE__, __LINE__, (err)->message))

/* Fails if the text could end a line or act on a terminal. */
void fuzz_require_printable(const char *text);
/* Has log lines formatted and checked in that way. FUZZ_TRACE in the environment prints them. */
void fuzz_watch_log(void);
bool fuzz_is_tracing(void);

/* For code that only knows real files: a new directory under TMPDIR. Removing it frees the name. */
char *fuzz_directory_new(void);
void fuzz_directory_remove(char *path);
