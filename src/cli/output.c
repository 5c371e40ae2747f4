#include "cli/output.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdarg.h>

const cli_option cli_json_option = {"json", .help = "Prints JSON."};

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

static void append_value(tm_buf *out, const json_t *value, const char *if_null) {
    const char *key = NULL;
    json_t *item = NULL;
    size_t index = 0;
    if (json_is_string(value)) {
        admin_append_printable(out, (tm_str){json_string_value(value), json_string_length(value)});
    } else if (json_is_integer(value)) {
        /* Only a leader that is missing has a negative number. */
        if (json_integer_value(value) >= 0)
            tm_buf_format(out, "%" PRId64, (int64_t)json_integer_value(value));
    } else if (json_is_boolean(value)) {
        tm_buf_format(out, "%s", json_is_true(value) ? "yes" : "no");
    } else if (json_is_array(value)) {
        for (; index < json_array_size(value); index++) {
            tm_buf_format(out, "%s", index > 0 ? "," : "");
            append_value(out, json_array_get(value, index), "?");
        }
    } else if (json_is_object(value)) {
        json_object_foreach ((json_t *)value, key, item) {
            tm_buf_format(out, "%s%s:", index++ > 0 ? " " : "", key);
            append_value(out, item, "?");
        }
    } else {
        tm_buf_format(out, "%s", if_null);
    }
}

const char *cli_show(tm_arena *arena, const json_t *value) {
    tm_buf text = {0};
    append_value(&text, value, "");
    const char *shown = text.size > 0 ? tm_arena_copy(arena, text.data, text.size + 1) : "-";
    tm_buf_free(&text);
    return shown;
}

const char *cli_show_field(tm_arena *arena, const json_t *object, const char *key) {
    return cli_show(arena, json_object_get(object, key));
}

int64_t cli_field_number(const json_t *object, const char *key) {
    const json_t *value = json_object_get(object, key);
    return json_is_integer(value) ? json_integer_value(value) : -1;
}

static size_t width_of(const char *text) {
    size_t characters = 0;
    for (; *text != '\0'; text++) characters += (*text & 0xc0) != 0x80;
    return characters;
}

void cli_print_table(tm_arena *arena, const json_t *rows, const char *const *columns) {
    size_t across = 1;
    while (columns[2 * across] != NULL) across++;
    size_t count = (json_array_size(rows) + 1) * across;
    const char **cells = TM_ARENA_NEW(arena, const char *, count);
    size_t *widths = TM_ARENA_NEW(arena, size_t, across);
    for (size_t i = 0; i < count; i++) {
        size_t column = i % across;
        cells[i] = i < across ? columns[2 * column]
                              : cli_show_field(arena, json_array_get(rows, i / across - 1),
                                               columns[2 * column + 1]);
        widths[column] = tm_max_size(widths[column], width_of(cells[i]));
    }
    for (size_t i = 0; i < count; i++) {
        if (i % across + 1 == across) {
            puts(cells[i]);
        } else {
            printf("%s%*s", cells[i], (int)(widths[i % across] - width_of(cells[i]) + 2), "");
        }
    }
}

void cli_print_json(const json_t *value) {
    TM_ASSERT(value != NULL);
    (void)json_dumpf(value, stdout, JSON_ENSURE_ASCII);
    putchar('\n');
}

void cli_print(cli_args *args, json_t *report,
               void (*print_text)(cli_args *args, const json_t *report)) {
    if (cli_has(args, &cli_json_option)) {
        cli_print_json(report);
    } else {
        print_text(args, report);
    }
    json_decref(report);
}
