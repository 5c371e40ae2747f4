/* The man page and the shells' completions, written from the table of commands. */
#pragma once

#include "cli/command.h"

typedef struct {
    const char *path; /* Such as "tidemark topic create". */
    const cli_command *command;
    const cli_option **options; /* With --help. Ends with NULL. */
} cli_page;

/* Every command, the root first and each before its subcommands. */
typedef TM_VEC(cli_page) cli_pages;

void cli_print_man_page(cli_pages pages, tm_arena *arena);
void cli_print_bash_completion(cli_pages pages, tm_arena *arena);
void cli_print_zsh_completion(cli_pages pages, tm_arena *arena);
void cli_print_fish_completion(cli_pages pages, tm_arena *arena);
