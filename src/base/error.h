/* Errors for operators. The callee states the cause, each caller adds its context, and whoever
 * handles the error logs or prints it once. */
#pragma once

#include "base/core.h"

typedef enum {
    TM_OK,
    TM_INVALID, /* What the user or a peer gave us is wrong. */
    TM_NOT_FOUND,
    TM_EXISTS,
    TM_BUSY,
    TM_CORRUPT,     /* Stored bytes fail their checks. */
    TM_UNSUPPORTED, /* A newer format, or a feature that this build lacks. */
    TM_NO_SPACE,    /* The disk is full; nothing is damaged, and trying later may work. */
    TM_LIMIT,       /* One of our limits or the system's, such as open files. */
    TM_SYNC_FAILED, /* The state of the disk is unknown: the process must end. */
    TM_IO,
} tm_rc;

typedef struct {
    tm_rc code;
    char message[768];
    char hint[256]; /* What to do about it, or empty. */
} tm_error;

/* Each returns the error's code. */
tm_rc tm_fail(tm_error *err, tm_rc code, const char *format, ...) TM_PRINTF(3, 4);
tm_rc tm_fail_errno(tm_error *err, int number, const char *format, ...) TM_PRINTF(3, 4);
tm_rc tm_wrap(tm_error *err, const char *format, ...) TM_PRINTF(2, 3);
tm_rc tm_hint(tm_error *err, const char *format, ...) TM_PRINTF(2, 3);

/* Returns a failure to the caller, where there is nothing to undo or to add. */
#define TM_TRY(call)                                                                               \
    do {                                                                                           \
        tm_rc tried = (call);                                                                      \
        if (tried != TM_OK) return tried;                                                          \
    } while (0)
