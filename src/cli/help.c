/* --help, laid out from a command's row. */
#include "base/buf.h"
#include "cli/command.h"
#include "config/text.h"

enum { WIDTH = 80, OPTION_COLUMN = 32, COMMAND_COLUMN = 13 };

/* Continues a line that has reached `column`, and indents the lines after it as far. */
static void print_wrapped(FILE *to, const char *text, int column) {
    for (int at = column; *text != '\0';) {
        int size = (int)strcspn(text, " ");
        if (at > column && at + 1 + size > WIDTH) {
            fprintf(to, "\n%*s", column, "");
            at = column;
        }
        at += fprintf(to, "%s%.*s", at > column ? " " : "", size, text);
        text += size + (text[size] == ' ');
    }
    fputc('\n', to);
}

static void print_row(FILE *to, const char *term, const char *meaning, int column) {
    int at = fprintf(to, "  %s", term);
    if (at + 2 > column) {
        fputc('\n', to);
        at = 0;
    }
    fprintf(to, "%*s", column - at, "");
    print_wrapped(to, meaning, column);
}

const cli_option cli_help_option = {"help", 'h', .help = "Shows this help."};

const char *cli_option_meaning(const cli_option *option, tm_arena *arena) {
    tm_buf meaning = {0};
    tm_buf_format(&meaning, "%s", option->help);
    if (option->choices != NULL)
        tm_buf_format(&meaning, " Takes %s.", config_list_choices(option->choices, arena));
    if (option->repeats) tm_buf_format(&meaning, " May be repeated.");
    if (option->initial != NULL) tm_buf_format(&meaning, " (default: %s)", option->initial);
    const char *kept = tm_arena_copy(arena, meaning.data, meaning.size + 1);
    tm_buf_free(&meaning);
    return kept;
}

static void print_option(FILE *to, const cli_option *option) {
    tm_arena arena = {0};
    tm_buf term = {0};
    if (option->letter != 0) tm_buf_format(&term, "-%c, ", option->letter);
    tm_buf_format(&term, "%s--%s", option->letter != 0 ? "" : "    ", option->name);
    if (option->value != NULL) tm_buf_format(&term, " %s", option->value);
    print_row(to, (const char *)term.data, cli_option_meaning(option, &arena), OPTION_COLUMN);
    tm_buf_free(&term);
    tm_arena_free(&arena);
}

void cli_print_help(const cli_args *args, FILE *to) {
    const cli_command *command = args->command;
    fprintf(to, "Usage: %s%s", args->path, command->subcommands != NULL ? " COMMAND" : "");
    if (command->operands != NULL) fprintf(to, " %s", command->operands);
    fprintf(to, " [OPTION]...\n\n");
    print_wrapped(to, command->summary, 0);
    if (command->details != NULL) {
        fputc('\n', to);
        print_wrapped(to, command->details, 0);
    }
    if (command->subcommands != NULL) {
        fprintf(to, "\nCommands:\n");
        for (const cli_command *const *row = command->subcommands; *row != NULL; row++)
            print_row(to, (*row)->name, (*row)->summary, COMMAND_COLUMN);
    } else {
        fprintf(to, "\nOptions:\n");
        for (const cli_option *const *row = command->options; row != NULL && *row != NULL; row++)
            print_option(to, *row);
        print_option(to, &cli_help_option);
    }
    if (command->examples != NULL) fprintf(to, "\nExamples:\n");
    for (const char *const *line = command->examples; line != NULL && *line != NULL; line++)
        fprintf(to, "  %s\n", *line);
    if (command->subcommands != NULL)
        fprintf(to, "\n`%s COMMAND --help` lists a command's options.\n", args->path);
}
