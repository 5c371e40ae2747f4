#include "cli/generate.h"

#include "cli/commands.h"

static cli_page page_of(const cli_command *command, const char *path, tm_arena *arena) {
    size_t count = 0;
    while (command->options != NULL && command->options[count] != NULL) count++;
    cli_page page = {path, command, TM_ARENA_NEW(arena, const cli_option *, count + 2)};
    for (size_t i = 0; i < count; i++) page.options[i] = command->options[i];
    page.options[count] = &cli_help_option;
    return page;
}

static void add_pages(cli_pages *pages, const cli_command *command, const char *path,
                      tm_arena *arena) {
    TM_VEC_PUSH(pages, page_of(command, path, arena));
    for (const cli_command *const *row = command->subcommands; row != NULL && *row != NULL; row++)
        add_pages(pages, *row, tm_arena_format(arena, "%s %s", path, (*row)->name).data, arena);
}

static tm_rc run(cli_args *args, tm_error *err) {
    static const struct {
        const char *name;
        void (*print)(cli_pages pages, tm_arena *arena);
    } kinds[] = {{"man", cli_print_man_page},
                 {"bash", cli_print_bash_completion},
                 {"zsh", cli_print_zsh_completion},
                 {"fish", cli_print_fish_completion}};
    for (size_t i = 0; i < TM_COUNT(kinds); i++) {
        if (strcmp(kinds[i].name, args->operands.items[0]) != 0) continue;
        cli_pages pages = {0};
        add_pages(&pages, args->root, args->root->name, &args->arena);
        kinds[i].print(pages, &args->arena);
        TM_VEC_FREE(&pages);
        return TM_OK;
    }
    return tm_fail(err, TM_INVALID, "KIND is %s, but must be man, bash, zsh or fish",
                   cli_quote(args, args->operands.items[0]));
}

const cli_command cli_generate = {
    .name = "generate",
    .operands = "KIND",
    .operand_min = 1,
    .operand_max = 1,
    .summary = "Prints the man page, or a shell's completions.",
    .details = "KIND is man, bash, zsh or fish. An installed tidemark already has all four.",
    .examples = CLI_TEXTS("source <(tidemark generate bash)", "tidemark generate man | man -l -"),
    .run = run,
};
