#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define FORMAT_INTO(field, format)                                                                 \
    do {                                                                                           \
        va_list args;                                                                              \
        va_start(args, format);                                                                    \
        (void)vsnprintf(field, sizeof(field), format, args);                                       \
        va_end(args);                                                                              \
    } while (0)

static void add_cause(tm_error *err, const char *cause) {
    size_t used = strlen(err->message);
    size_t room = sizeof err->message - used;
    (void)snprintf(err->message + used, room, ": %.*s", (int)tm_min_size(strlen(cause), room),
                   cause);
}

static tm_rc code_of_errno(int number) {
    switch (number) {
    case ENOENT: return TM_NOT_FOUND;
    case EEXIST: return TM_EXISTS;
    case ENOSPC:
    case EDQUOT: return TM_NO_SPACE;
    case EMFILE:
    case ENFILE: return TM_LIMIT;
    case EADDRINUSE:
    case EAGAIN:
    case EBUSY: return TM_BUSY;
    default: return TM_IO;
    }
}

tm_rc tm_fail(tm_error *err, tm_rc code, const char *format, ...) {
    FORMAT_INTO(err->message, format);
    err->hint[0] = '\0';
    return err->code = code;
}

tm_rc tm_fail_errno(tm_error *err, int number, const char *format, ...) {
    char text[128];
    FORMAT_INTO(err->message, format);
    add_cause(err, strerror_r(number, text, sizeof text));
    err->hint[0] = '\0';
    return err->code = code_of_errno(number);
}

tm_rc tm_wrap(tm_error *err, const char *format, ...) {
    char cause[sizeof err->message];
    memcpy(cause, err->message, sizeof cause);
    FORMAT_INTO(err->message, format);
    add_cause(err, cause);
    return err->code;
}

tm_rc tm_hint(tm_error *err, const char *format, ...) {
    FORMAT_INTO(err->hint, format);
    return err->code;
}
