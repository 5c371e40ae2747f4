#include "fuzz/targets/commands.h"

#include "cli/client.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/position.h"
#include "config/text.h"

/* These touch no file, terminal or client library. */
static const char *const harmless[] = {"tidemark topic ", "tidemark group ", "tidemark config ",
                                       "tidemark quota ", "tidemark acl "};

typedef struct {
    FILE *real;
    char *text;
    size_t size;
} capture;

static void capture_begin(capture *out) {
    *out = (capture){stdout};
    stdout = open_memstream(&out->text, &out->size);
    FUZZ_REQUIRE(stdout != NULL);
}

static void capture_end(capture *printed, bool is_json) {
    FUZZ_REQUIRE(fclose(stdout) == 0);
    stdout = printed->real;
    FUZZ_REQUIRE(strlen(printed->text) == printed->size);
    if (is_json) {
        json_t *json = json_loads(printed->text, JSON_ALLOW_NUL, NULL);
        FUZZ_REQUIRE(json_is_object(json));
        json_decref(json);
    }
    for (char *rest = printed->text, *line; (line = strsep(&rest, "\n")) != NULL;)
        fuzz_require_printable(line);
    free(printed->text);
}

static bool may_run(const cli_args *args) {
    if (args->command->run_connected == NULL || cli_has(args, &cli_command_config_option))
        return false;
    TM_EACH (prefix, harmless, TM_COUNT(harmless)) {
        if (config_starts_with(tm_str_of(args->path), *prefix)) return true;
    }
    return false;
}

static void run_connected(cli_args *args, tm_error *err) {
    admin_client admin = {0};
    if (cli_connect(args, &admin, err) == TM_OK) {
        admin.deadline_ms = admin.refusals_end_ms = 0;
        FUZZ_REQUIRE(args->command->run_connected(args, &admin, err) != TM_OK);
    }
    cli_disconnect(args, &admin);
}

/* What a command then reads is within its options' bounds. */
static void check_given(const cli_args *args) {
    const cli_command *command = args->command;
    FUZZ_REQUIRE(args->operands.count >= command->operand_min &&
                 args->operands.count <= command->operand_max);
    TM_EACH (given, args->given.items, args->given.count) {
        const cli_option *option = given->option;
        FUZZ_REQUIRE((given->text == NULL) == (option->value == NULL));
        if (option->choices != NULL)
            FUZZ_REQUIRE(option->choices[cli_choice(args, option)] != NULL);
        if (option->max == 0) continue;
        int64_t number = cli_number(args, option, INT64_MIN);
        FUZZ_REQUIRE(number >= option->min && number <= option->max);
    }
}

void commands_check_line(cli_texts words) {
    if (words.count == 0) return;
    cli_args args;
    tm_error err = {0};
    capture printed;
    capture_begin(&printed);
    if (cli_parse(&cli_tidemark, words, &args, &err) != TM_OK) {
        fuzz_require_printable(err.message);
    } else if (args.wants_help) {
        cli_print_help(&args, stdout);
    } else {
        check_given(&args);
        if (may_run(&args)) run_connected(&args, &err);
    }
    fuzz_require_printable(err.hint); /* main escapes only the message. */
    capture_end(&printed, false);
    cli_args_free(&args);
}

static void write_words(tm_buf *input, uint8_t kind, const char *line) {
    for (tm_str rest = tm_str_of(line), word; rest.size > 0;) {
        word = rest;
        if (!config_split(rest, ' ', &word, &rest)) rest.size = 0;
        if (!tm_str_is(word, cli_tidemark.name))
            fuzz_step_write(input, (fuzz_step){kind, 0, fuzz_bytes(word)});
    }
}

/* Each example in the help, and each option. */
static void seed_command(fuzz_seeds *out, uint8_t kind, const cli_command *command,
                         const char *path, tm_arena *arena) {
    tm_buf input = {0};
    path = tm_arena_format(arena, "%s%s ", path, command->name).data;
    for (const char *const *line = command->examples; line != NULL && *line != NULL; line++) {
        write_words(&input, kind, *line);
        fuzz_seeds_add(out, &input);
    }
    for (const cli_option *const *row = command->options; row != NULL && *row != NULL; row++) {
        const char *value = (*row)->choices != NULL ? (*row)->choices[0] : "1";
        write_words(&input, kind, path);
        if (command->operand_min > 0) write_words(&input, kind, "1");
        write_words(&input, kind, tm_arena_format(arena, "--%s", (*row)->name).data);
        if ((*row)->value != NULL) write_words(&input, kind, value);
        fuzz_seeds_add(out, &input);
    }
    for (const cli_command *const *row = command->subcommands; row != NULL && *row != NULL; row++)
        seed_command(out, kind, *row, path, arena);
}

void commands_seed_lines(fuzz_seeds *out, uint8_t kind) {
    tm_arena arena = {0};
    seed_command(out, kind, &cli_tidemark, "", &arena);
    tm_arena_free(&arena);
}

void commands_check_value(const char *text) {
    cli_option option = {"option", .value = "VALUE", .initial = text};
    cli_args args = {0};
    tm_error err;
    admin_position position;
    if (cli_position_parse(&args, &option, &position, &err) == TM_OK) {
        FUZZ_REQUIRE(position.value >= 0);
    } else {
        fuzz_require_printable(err.message);
    }
    tm_str separator;
    if (cli_separator(&args, &option, &separator, &err) == TM_OK) {
        FUZZ_REQUIRE(strchr(text, '\\') != NULL ? separator.size < strlen(text)
                                                : tm_str_is(separator, text));
    } else {
        fuzz_require_printable(err.message);
    }
    cli_args_free(&args);
}

void commands_dump(cli_texts words) {
    cli_args args;
    tm_error err;
    capture printed;
    FUZZ_OK(cli_parse(&cli_tidemark, words, &args, &err), &err);
    capture_begin(&printed);
    tm_rc rc = cli_dump.run(&args, &err);
    FUZZ_REQUIRE(rc == TM_OK || rc == TM_CORRUPT || rc == TM_NOT_FOUND);
    capture_end(&printed, rc != TM_NOT_FOUND && cli_has(&args, &cli_json_option));
    cli_args_free(&args);
}
