/* tidemark(1), in roff. */
#include "cli/generate.h"

static const char introduction[] =
    ".SH NAME\n"
    "tidemark \\- a replicated commit log that speaks the Kafka protocol\n"
    ".SH SYNOPSIS\n"
    ".B tidemark\n"
    ".I COMMAND\n"
    ".RI [ OPTION ]...\n"
    ".SH DESCRIPTION\n"
    "One program runs the nodes of a cluster, and is a client of one.\n"
    "Kafka's own clients and tools work with it too.\n";

static const char ending[] =
    ".SH ENVIRONMENT\n"
    ".TP\n.B TIDEMARK_*\n"
    "A setting for serve or cluster, in capitals, with _ for a dot, __ for an underscore and ___\n"
    "for a dash.\nIt wins over the file, and \\-\\-override wins over it.\n"
    ".TP\n.B NOTIFY_SOCKET\n"
    "Where serve tells systemd that it is ready, and that it is stopping.\n"
    ".TP\n.B NO_COLOR\n"
    "Keeps colour out of watch.\n"
    ".SH FILES\n"
    ".TP\n.I /etc/tidemark/server.properties\nThe settings of tidemark.service.\n"
    ".TP\n.I /etc/tidemark/environment\nIts variables, if the file exists.\n"
    ".TP\n.I /var/lib/tidemark\nIts data.\n"
    ".SH EXIT STATUS\n"
    ".TP\n.B 0\nDone.\n"
    ".TP\n.B 1\nIt failed, and standard error names the cause.\n"
    ".TP\n.B 2\nA mistake in the command line or the settings.\n"
    ".TP\n.B 3, 4\nThe verdicts of status.\n"
    ".TP\n.B 128 + signal\nInterrupted before it was done.\n"
    ".SH SEE ALSO\n"
    "The manual, in\n.I share/doc/tidemark\nunder the same prefix as the program.\n";

/* Keeps dashes and quotation marks as a shell needs them. */
static void print_text(const char *text) {
    if (*text == '.') fputs("\\&", stdout);
    for (; *text != '\0'; text++) {
        switch (*text) {
        case '\\': fputs("\\e", stdout); break;
        case '-': fputs("\\-", stdout); break;
        case '\'': fputs("\\(aq", stdout); break;
        case '"': fputs("\\(dq", stdout); break;
        case '`': fputs("\\(ga", stdout); break;
        default: putchar(*text);
        }
    }
}

static void print_line(const char *before, const char *text, const char *after) {
    fputs(before, stdout);
    print_text(text);
    puts(after);
}

static void print_option(const cli_option *option, tm_arena *arena) {
    puts(".TP");
    if (option->letter != 0) printf("\\fB\\-%c\\fR, ", option->letter);
    fputs("\\fB\\-\\-", stdout);
    print_text(option->name);
    print_line(option->value != NULL ? "\\fR \\fI" : "", option->value != NULL ? option->value : "",
               "\\fR");
    print_line("", cli_option_meaning(option, arena), "");
}

static void print_examples(const char *const *examples) {
    if (examples == NULL) return;
    puts(".PP\nExamples:\n.RS 4\n.nf");
    for (; *examples != NULL; examples++) print_line("", *examples, "");
    puts(".fi\n.RE");
}

static void print_command(const cli_page *page, tm_arena *arena) {
    const cli_command *command = page->command;
    const char *operands = command->subcommands != NULL ? "COMMAND" : command->operands;
    const char *title =
        operands != NULL ? tm_arena_format(arena, "%s %s", page->path, operands).data : page->path;
    print_line(".SS \"", title, "\"");
    print_line("", command->summary, "");
    if (command->details != NULL) print_line(".PP\n", command->details, "");
    for (const cli_option **option = page->options; *option != &cli_help_option; option++)
        print_option(*option, arena);
    print_examples(command->examples);
}

void cli_print_man_page(cli_pages pages, tm_arena *arena) {
    puts(".TH TIDEMARK 1 \"\" \"tidemark " TM_VERSION "\"\n.nh\n.ad l");
    fputs(introduction, stdout);
    print_examples(pages.items[0].command->examples);
    puts(".PP\nEvery command takes:");
    print_option(&cli_help_option, arena);
    puts(".SH COMMANDS");
    TM_EACH (page, pages.items + 1, pages.count - 1) print_command(page, arena);
    fputs(ending, stdout);
}
