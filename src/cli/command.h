/* Commands and their options are table rows, which feed both parsing and --help. */
#pragma once

#include <stdio.h>

#include "admin/client.h"

enum { CLI_EXIT_FAILED = 1, CLI_EXIT_USAGE = 2, CLI_EXIT_SIGNAL = 128 };

typedef struct {
    const char *name;           /* Without the dashes. */
    char letter;                /* Its short form, or zero. */
    const char *value;          /* What --help calls its value. NULL for a flag. */
    const char *initial;        /* The default, or NULL. */
    int64_t min, max;           /* It is a number if `max` is not zero. */
    const char *const *choices; /* Ends with NULL. */
    bool repeats;
    const char *help;
} cli_option;

typedef struct {
    const char *const *items;
    size_t count;
} cli_texts;

typedef struct cli_command cli_command;

typedef struct {
    const cli_option *option;
    const char *text;
} cli_given;

/* One run of a command. */
typedef struct {
    const cli_command *root, *command;
    const char *path; /* Such as "tidemark topic create". */
    cli_texts operands;
    TM_VEC(cli_given) given;
    struct cli_security *security; /* Once it has connected. */
    bool wants_help;
    int exit_status; /* Zero leaves it to the result: TM_INVALID is a usage error. */
    tm_arena arena;  /* Freed when the command ends. */
} cli_args;

struct cli_command {
    const char *name;
    const char *operands; /* Such as "TOPIC [FILE]". */
    size_t operand_min, operand_max;
    const char *summary;
    const char *details;              /* May be NULL. */
    const char *const *examples;      /* Ends with NULL, as do the other lists. */
    const cli_option *const *options; /* --help is implied. */
    const cli_command *const *subcommands;
    /* One or the other. The second needs the options in cli/connect.h. */
    tm_rc (*run)(cli_args *args, tm_error *err);
    tm_rc (*run_connected)(cli_args *args, admin_client *admin, tm_error *err);
};

#define CLI_TEXTS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define CLI_OPTIONS(...) ((const cli_option *const[]){__VA_ARGS__, NULL})
#define CLI_COMMANDS(...) ((const cli_command *const[]){__VA_ARGS__, NULL})

/* Finds the command that the words name, and checks its options and operands. */
TM_MUST_USE tm_rc cli_parse(const cli_command *root, cli_texts words, cli_args *out, tm_error *err);
void cli_args_free(cli_args *args);
void cli_print_help(const cli_args *args, FILE *to);
extern const cli_option cli_help_option;
/* Its help, with its choices and its default. */
const char *cli_option_meaning(const cli_option *option, tm_arena *arena);

bool cli_has(const cli_args *args, const cli_option *option); /* Whether the user gave it. */
const char *cli_text(const cli_args *args, const cli_option *option); /* Or its default. */
int64_t cli_number(const cli_args *args, const cli_option *option, int64_t if_unset);
size_t cli_choice(const cli_args *args, const cli_option *option); /* An index into `choices`. */
cli_texts cli_all(cli_args *args, const cli_option *option);

/* Refuses the value of an option. `allowed` completes "must be". */
tm_rc cli_reject(cli_args *args, const cli_option *option, const char *text, const char *allowed,
                 tm_error *err);
/* For an operand that is a node's id. */
TM_MUST_USE tm_rc cli_node_operand(cli_args *args, size_t index, int32_t *out, tm_error *err);
/* Refuses more than one of these options, a list that ends with NULL. */
TM_MUST_USE tm_rc cli_at_most_one(const cli_args *args, const cli_option *const *options,
                                  tm_error *err);
/* The text in quotation marks, safe to print. */
const char *cli_quote(cli_args *args, const char *text);
