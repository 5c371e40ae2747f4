#include "cli/output.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdarg.h>

const cli_option cli_json_option = {"json", .help = "Prints JSON."};

void cli_append_printable(tm_buf *out, tm_str text) {
    /* Quotation marks, backslashes and tabs are harmless here, and common in records. */
    size_t start = 0;
    for (size_t i = 0; i < text.size; i++) {
        char letter = text.data[i];
        if (letter != '"' && letter != '\\' && letter != '\t') continue;
        tm_buf_append_escaped(out, (tm_str){text.data + start, i - start});
        tm_buf_append(out, &letter, 1);
        start = i + 1;
    }
    tm_buf_append_escaped(out, start == 0 ? text : (tm_str){text.data + start, text.size - start});
}

const char *cli_printable(tm_arena *arena, tm_str text) {
    tm_buf shown = {0};
    cli_append_printable(&shown, text);
    const char *copy = tm_arena_copy(arena, shown.data, shown.size + 1);
    tm_buf_free(&shown);
    return copy;
}

int cli_compare_text(tm_str a, tm_str b) {
    size_t shared = tm_min_size(a.size, b.size);
    int sign = shared > 0 ? memcmp(a.data, b.data, shared) : 0;
    return sign != 0 ? sign : (a.size > b.size) - (a.size < b.size);
}

const char *cli_plural(int64_t count) {
    return count == 1 ? "" : "s";
}

void cli_warn(const char *format, ...) {
    char text[1024];
    va_list args;
    va_start(args, format);
    (void)vsnprintf(text, sizeof text, format, args);
    va_end(args);
    fprintf(stderr, "tidemark: warning: %s\n", text);
}

tm_rc cli_output_failed(cli_args *args, int cause, tm_error *err) {
    if (cause != EPIPE) return tm_fail_errno(err, cause, "could not write to standard output");
    args->exit_status = CLI_EXIT_SIGNAL + SIGPIPE;
    return TM_OK;
}

cli_table cli_table_new(tm_arena *arena, const char *const *headings) {
    cli_table table = {.arena = arena};
    for (; headings[table.columns] != NULL; table.columns++)
        TM_VEC_PUSH(&table.cells, headings[table.columns]);
    return table;
}

void cli_table_text(cli_table *table, tm_str text) {
    TM_VEC_PUSH(&table->cells, text.size > 0 ? cli_printable(table->arena, text) : "-");
}

void cli_table_number(cli_table *table, int64_t number) {
    cli_table_text(table,
                   number < 0 ? (tm_str){0} : tm_arena_format(table->arena, "%" PRId64, number));
}

static size_t width_of(const char *text) {
    size_t characters = 0;
    for (; *text != '\0'; text++) characters += (*text & 0xc0) != 0x80;
    return characters;
}

void cli_table_print(cli_table *table) {
    TM_ASSERT(table->columns > 0 && table->cells.count % table->columns == 0);
    size_t *widths = TM_ARENA_NEW(table->arena, size_t, table->columns);
    for (size_t i = 0; i < table->cells.count; i++) {
        size_t *width = &widths[i % table->columns];
        *width = tm_max_size(*width, width_of(table->cells.items[i]));
    }
    for (size_t i = 0; i < table->cells.count; i++) {
        const char *cell = table->cells.items[i];
        size_t column = i % table->columns;
        if (column + 1 == table->columns) {
            puts(cell);
        } else {
            printf("%s%*s", cell, (int)(widths[column] - width_of(cell) + 2), "");
        }
    }
    TM_VEC_FREE(&table->cells);
}

tm_str cli_join_ids(tm_arena *arena, const int32_t *ids, int32_t count) {
    tm_buf text = {0};
    TM_EACH (id, ids, count) tm_buf_format(&text, "%s%d", id > ids ? "," : "", *id);
    tm_str joined = tm_arena_format(arena, "%s", text.size > 0 ? (const char *)text.data : "");
    tm_buf_free(&text);
    return joined;
}

json_t *cli_json_text(tm_str text) {
    if (text.data == NULL) return json_null();
    json_t *value = json_stringn(text.data, text.size);
    if (value != NULL) return value;
    tm_buf shown = {0};
    cli_append_printable(&shown, text);
    value = json_string((const char *)shown.data);
    tm_buf_free(&shown);
    return value;
}

json_t *cli_json_offset(int64_t offset) {
    return offset < 0 ? json_null() : json_integer(offset);
}

json_t *cli_json_ids(const int32_t *ids, int32_t count) {
    json_t *array = json_array();
    TM_EACH (id, ids, count) json_array_append_new(array, json_integer(*id));
    return array;
}

void cli_json_print(json_t *value) {
    TM_ASSERT(value != NULL);
    (void)json_dumpf(value, stdout, JSON_ENSURE_ASCII);
    putchar('\n');
    json_decref(value);
}
