/* What commands print: tables for people, and JSON for programs. */
#pragma once

#include "admin/text.h"
#include "cli/command.h"

extern const cli_option cli_json_option;

void cli_warn(const char *format, ...) TM_PRINTF(1, 2);
/* For a failed write to standard output. A reader that has left, as `head` does, is no error to
 * report: it only sets the status that SIGPIPE would have given. */
tm_rc cli_output_failed(cli_args *args, int cause, tm_error *err);

/* A JSON value as a table shows it, safe to print: a dash for null or empty, "1,2" for an array,
 * and "1:5 2:?" for an object. */
const char *cli_show(tm_arena *arena, const json_t *value);
const char *cli_show_field(tm_arena *arena, const json_t *object, const char *key);
int64_t cli_field_number(const json_t *object, const char *key); /* -1 for null. */
/* One row for each object in the array. `columns` alternates headings and keys. */
void cli_print_table(tm_arena *arena, const json_t *rows, const char *const *columns);

void cli_print_json(const json_t *value); /* On one line. */
/* Prints it as JSON if the user asked for that, or else with `print_text`. Takes the reference. */
void cli_print(cli_args *args, json_t *report,
               void (*print_text)(cli_args *args, const json_t *report));
