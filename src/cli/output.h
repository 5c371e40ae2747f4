/* What commands print: tables for people, JSON for programs, and text that is safe on a terminal.
 */
#pragma once

#include <jansson.h>

#include "base/buf.h"
#include "cli/command.h"

extern const cli_option cli_json_option;

/* Shows as \xNN each byte that could act on a terminal or end a line, or is not UTF-8. */
void cli_append_printable(tm_buf *out, tm_str text);
const char *cli_printable(tm_arena *arena, tm_str text);

int cli_compare_text(tm_str a, tm_str b); /* By bytes. */
const char *cli_plural(int64_t count);    /* "s" or "". */
void cli_warn(const char *format, ...) TM_PRINTF(1, 2);
/* For a failed write to standard output. A reader that has left, as `head` does, is no error to
 * report: it only sets the status that SIGPIPE would have given. */
tm_rc cli_output_failed(cli_args *args, int cause, tm_error *err);

/* Cells are added row by row, after the headings. */
typedef struct {
    tm_arena *arena;
    size_t columns;
    TM_VEC(const char *) cells;
} cli_table;

cli_table cli_table_new(tm_arena *arena, const char *const *headings);
void cli_table_text(cli_table *table, tm_str text);      /* An empty one shows as a dash. */
void cli_table_number(cli_table *table, int64_t number); /* So does a negative one. */
void cli_table_print(cli_table *table);                  /* And frees it. */
tm_str cli_join_ids(tm_arena *arena, const int32_t *ids, int32_t count); /* "1,2,3". */

json_t *cli_json_text(tm_str text);      /* Null stays null; what is not UTF-8 is escaped. */
json_t *cli_json_offset(int64_t offset); /* A negative one is null. */
json_t *cli_json_ids(const int32_t *ids, int32_t count);
void cli_json_print(json_t *value); /* On one line. Takes the reference. */
