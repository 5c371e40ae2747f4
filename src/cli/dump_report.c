#include "cli/dump_report.h"

#include <inttypes.h>

enum { PROBLEMS_LISTED_MAX = 100 }; /* For one file. The rest are counted. */

static void put_json(const json_t *value) {
    (void)json_dumpf(value, stdout, JSON_ENSURE_ASCII | JSON_ENCODE_ANY);
}

/* As name=value, with text in JSON's quotation marks, so that none of it can act on a terminal. */
static void put_fields(json_t *object, const char *indent) {
    const char *name = NULL, *separator = indent;
    json_t *value = NULL;
    json_object_foreach (object, name, value) {
        if (json_is_array(value) && (json_array_size(value) == 0 || strcmp(name, "records") == 0))
            continue;
        char *text = json_dumps(value, JSON_ENSURE_ASCII | JSON_ENCODE_ANY | JSON_COMPACT);
        printf("%s%s=%s", separator, name, text);
        free(text);
        separator = " ";
    }
    putchar('\n');
}

void dump_begin_file(dump_report *report, const char *path, const char *kind, const char *items) {
    report->item_count = report->problems_here = 0;
    report->problems = json_array();
    if (report->is_json) {
        json_t *text = admin_json_text(tm_str_of(path));
        fputs(report->file_count == 0 ? "{\"files\": [{\"file\": " : ", {\"file\": ", stdout);
        put_json(text);
        json_decref(text);
        printf(", \"kind\": \"%s\"", kind);
        if (report->lists_items) printf(", \"%s\": [", items);
    } else {
        tm_arena arena = {0};
        printf("%s:%s", admin_printable(&arena, tm_str_of(path)), report->lists_items ? "\n" : "");
        tm_arena_free(&arena);
    }
    report->file_count++;
}

void dump_item(dump_report *report, json_t *item) {
    if (report->lists_items && report->is_json) {
        if (report->item_count++ > 0) fputs(", ", stdout);
        put_json(item);
    } else if (report->lists_items) {
        const json_t *records = json_object_get(item, "records");
        put_fields(item, "  ");
        for (size_t i = 0; i < json_array_size(records); i++)
            put_fields(json_array_get(records, i), "    ");
    }
    json_decref(item);
}

void dump_problem(dump_report *report, int64_t offset, int64_t position, const char *cause) {
    report->problem_count++;
    if (++report->problems_here > PROBLEMS_LISTED_MAX) return;
    json_array_append_new(report->problems,
                          json_pack("{so so so}", "offset", admin_json_offset(offset), "position",
                                    admin_json_offset(position), "cause",
                                    admin_json_text(tm_str_of(cause))));
}

static void put_problems(const dump_report *report) {
    tm_arena arena = {0};
    for (size_t i = 0; i < json_array_size(report->problems); i++) {
        const json_t *problem = json_array_get(report->problems, i);
        int64_t offset = cli_field_number(problem, "offset");
        int64_t position = cli_field_number(problem, "position");
        fputs("  PROBLEM", stdout);
        if (offset >= 0) printf(" at offset %" PRId64, offset);
        if (position >= 0) printf("%s byte %" PRId64, offset >= 0 ? "," : " at", position);
        printf(": %s\n", cli_show_field(&arena, problem, "cause"));
    }
    if (report->problems_here > PROBLEMS_LISTED_MAX)
        printf("  and %" PRId64 " more\n", report->problems_here - PROBLEMS_LISTED_MAX);
    tm_arena_free(&arena);
}

void dump_end_file(dump_report *report, json_t *summary) {
    json_object_set_new(summary, "problem_count", json_integer(report->problems_here));
    if (report->is_json) {
        json_object_set(summary, "problems", report->problems);
        fputs(report->lists_items ? "], " : ", ", stdout);
        (void)json_dumpf(summary, stdout, JSON_ENSURE_ASCII | JSON_EMBED);
        putchar('}');
    } else {
        put_fields(summary, report->lists_items ? "  total: " : " ");
        put_problems(report);
    }
    json_decref(summary);
    json_decref(report->problems);
    report->problems = NULL;
}

void dump_finish(const dump_report *report) {
    if (report->is_json) {
        printf("%s], \"problem_count\": %" PRId64 "}\n",
               report->file_count == 0 ? "{\"files\": [" : "", report->problem_count);
    } else if (report->problem_count == 0) {
        printf("No problem found in %" PRId64 " file%s.\n", report->file_count,
               admin_plural(report->file_count));
    }
}
