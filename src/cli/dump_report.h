/* What `dump` prints, as it goes: lines of text, or one JSON object that is never held whole. */
#pragma once

#include "cli/output.h"

typedef struct {
    bool is_json;
    bool lists_items; /* Otherwise only each file's problems and summary are printed. */
    int64_t file_count, problem_count;

    /* Of the file at hand. */
    int64_t item_count, problems_here;
    json_t *problems;
} dump_report;

/* `items` names the file's list, such as "batches". */
void dump_begin_file(dump_report *report, const char *path, const char *kind, const char *items);
void dump_item(dump_report *report, json_t *item); /* Takes the reference. */
/* Either place may be -1. */
void dump_problem(dump_report *report, int64_t offset, int64_t position, const char *cause);
void dump_end_file(dump_report *report, json_t *summary); /* Takes the reference. */
void dump_finish(const dump_report *report);
