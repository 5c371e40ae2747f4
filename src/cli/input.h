/* Cuts a file or a pipe into records, without ever blocking for long. */
#pragma once

#include <iconv.h>

#include "base/buf.h"
#include "cli/command.h"

typedef struct {
    /* Null for lines: text may end them with CRLF or CR alone, loses its byte order mark, and is
     * converted if that mark says UTF-16. Empty for one record that is the whole input. Otherwise
     * every other byte is kept. */
    tm_str delimiter;
    size_t record_bytes_max;

    const char *name; /* Safe to print. */
    int64_t number;   /* Of the record last taken, from 1. */
    int fd;
    tm_buf buffer;
    size_t start, searched; /* Of the next record, and how far its end has been looked for. */
    bool at_end, is_binary, ends_lines_with_cr;
    enum { CLI_ENCODING_UNSEEN, CLI_ENCODING_KEPT, CLI_ENCODING_UTF16 } encoding;
    iconv_t converter;
    tm_buf unconverted; /* Half a character, or all that follows a bad one. */
    bool is_broken;
} cli_input;

typedef enum {
    CLI_INPUT_RECORD,
    CLI_INPUT_EMPTY, /* Call cli_input_fill. */
    CLI_INPUT_END,
    CLI_INPUT_TOO_LONG, /* Record `number` is above record_bytes_max. */
    CLI_INPUT_BROKEN,   /* Record `number` is not the UTF-16 that the input began as. */
} cli_input_step;

/* NULL or "-" is standard input. */
TM_MUST_USE tm_rc cli_input_open(cli_input *input, const char *path, tm_arena *arena,
                                 tm_error *err);
void cli_input_close(cli_input *input);
/* The record lives until the next cli_input_fill. */
cli_input_step cli_input_next(cli_input *input, tm_str *record);
/* Reads what comes within `wait_ms`, or before a signal. */
TM_MUST_USE tm_rc cli_input_fill(cli_input *input, int wait_ms, tm_error *err);
