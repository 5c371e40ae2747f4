#include "cli/command.h"

#include <inttypes.h>

#include "cli/output.h"
#include "config/text.h"

const char *cli_quote(cli_args *args, const char *text) {
    return config_quote(&args->arena, tm_str_of(text));
}

tm_rc cli_reject(cli_args *args, const cli_option *option, const char *text, const char *allowed,
                 tm_error *err) {
    return tm_fail(err, TM_INVALID, "--%s is %s, but must be %s", option->name,
                   cli_quote(args, text), allowed);
}

static tm_rc point_to_help(const cli_args *args, const char *nearest, const char *dashes,
                           tm_error *err) {
    if (nearest != NULL) return tm_hint(err, "Did you mean %s%s?", dashes, nearest);
    return tm_hint(err, "See `%s --help`.", args->path);
}

static tm_rc check_value(cli_args *args, const cli_option *option, const char *text,
                         tm_error *err) {
    int64_t number = 0;
    if (option->max != 0 &&
        !config_parse_integer(tm_str_of(text), option->min, option->max, &number)) {
        tm_str allowed = tm_arena_format(
            &args->arena, "a whole number from %" PRId64 " to %" PRId64, option->min, option->max);
        return cli_reject(args, option, text, allowed.data, err);
    }
    if (option->choices == NULL) return TM_OK;
    for (const char *const *choice = option->choices; *choice != NULL; choice++) {
        if (config_is_word(tm_str_of(text), *choice)) return TM_OK;
    }
    return cli_reject(args, option, text, config_list_choices(option->choices, &args->arena), err);
}

static const char *take(cli_texts *words) {
    words->count--;
    return *words->items++;
}

/* Takes --name VALUE, --name=VALUE, -x VALUE and -xVALUE. */
static tm_rc parse_option(cli_args *args, const char *word, cli_texts *words, tm_error *err) {
    bool is_long = word[1] == '-';
    tm_str name = tm_str_of(word + 2);
    tm_str attached = is_long || name.size == 0 ? (tm_str){0} : name;
    if (is_long) (void)config_split(name, '=', &name, &attached);

    config_nearest nearest = {.typed = is_long ? name : tm_str_of(word + 1)};
    const cli_option *option = NULL;
    for (const cli_option *const *row = args->command->options; row != NULL && *row != NULL;
         row++) {
        if (is_long ? tm_str_is(name, (*row)->name) : word[1] == (*row)->letter) option = *row;
        config_nearest_offer(&nearest, (*row)->name);
    }
    /* -name is a slip for --name, and not -n with the value "ame". */
    if (option == NULL || (!is_long && nearest.best != NULL && nearest.distance == 0)) {
        tm_fail(err, TM_INVALID, "unknown option %s", cli_quote(args, word));
        if (args->command->operands == NULL || nearest.best != NULL)
            return point_to_help(args, nearest.best, "--", err);
        return tm_hint(err, "Usage: %s %s. See `%s --help`.", args->path, args->command->operands,
                       args->path);
    }
    const char *text = attached.data;
    if (option->value == NULL && text != NULL)
        return tm_fail(err, TM_INVALID, "--%s takes no value", option->name);
    if (option->value != NULL && text == NULL) {
        if (words->count == 0 || config_starts_with(tm_str_of(words->items[0]), "--"))
            return tm_fail(err, TM_INVALID, "--%s needs a value: %s", option->name, option->value);
        text = take(words);
    }
    if (text != NULL) TM_TRY(check_value(args, option, text, err));
    if (text != NULL && !option->repeats && cli_has(args, option) &&
        strcmp(cli_text(args, option), text) != 0)
        cli_warn("--%s is given more than once, and only the last counts", option->name);
    TM_VEC_PUSH(&args->given, (cli_given){option, text});
    return TM_OK;
}

static tm_rc enter_subcommand(cli_args *args, const char *word, tm_error *err) {
    config_nearest nearest = {.typed = tm_str_of(word)};
    for (const cli_command *const *row = args->command->subcommands; *row != NULL; row++) {
        if (strcmp(word, (*row)->name) == 0) {
            args->command = *row;
            args->path = tm_arena_format(&args->arena, "%s %s", args->path, word).data;
            return TM_OK;
        }
        config_nearest_offer(&nearest, (*row)->name);
    }
    if (word[0] == '-') {
        tm_fail(err, TM_INVALID, "a command must come before %s", cli_quote(args, word));
    } else {
        tm_fail(err, TM_INVALID, "unknown command %s", cli_quote(args, word));
    }
    return point_to_help(args, nearest.best, "", err);
}

static bool is_help(const char *word) {
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

static tm_rc check_operands(cli_args *args, tm_error *err) {
    const cli_command *command = args->command;
    if (args->operands.count < command->operand_min) {
        tm_fail(err, TM_INVALID, "%.*s is missing", (int)strcspn(command->operands, " ."),
                command->operands);
    } else if (args->operands.count > command->operand_max) {
        tm_fail(err, TM_INVALID, "unexpected argument %s",
                cli_quote(args, args->operands.items[command->operand_max]));
    } else {
        return TM_OK;
    }
    return point_to_help(args, NULL, "", err);
}

tm_rc cli_parse(const cli_command *root, cli_texts words, cli_args *out, tm_error *err) {
    *out = (cli_args){.root = root, .command = root, .path = root->name};
    while (out->command->subcommands != NULL && words.count > 0) {
        const char *word = take(&words);
        if (is_help(word) || strcmp(word, "help") == 0) {
            out->wants_help = true;
        } else {
            TM_TRY(enter_subcommand(out, word, err));
        }
    }
    for (size_t i = 0; i < words.count && strcmp(words.items[i], "--") != 0; i++)
        out->wants_help |= is_help(words.items[i]);
    if (out->wants_help) return TM_OK;

    const char **operands = TM_ARENA_NEW(&out->arena, const char *, words.count);
    out->operands.items = operands;
    for (bool options_ended = false; words.count > 0;) {
        const char *word = take(&words);
        if (options_ended || word[0] != '-' || word[1] == '\0') {
            operands[out->operands.count++] = word;
        } else if (strcmp(word, "--") == 0) {
            options_ended = true;
        } else {
            TM_TRY(parse_option(out, word, &words, err));
        }
    }
    return check_operands(out, err);
}

void cli_args_free(cli_args *args) {
    TM_VEC_FREE(&args->given);
    tm_arena_free(&args->arena);
}

static const cli_given *last_given(const cli_args *args, const cli_option *option) {
    for (size_t i = args->given.count; i > 0; i--) {
        if (args->given.items[i - 1].option == option) return &args->given.items[i - 1];
    }
    return NULL;
}

bool cli_has(const cli_args *args, const cli_option *option) {
    return last_given(args, option) != NULL;
}

const char *cli_text(const cli_args *args, const cli_option *option) {
    const cli_given *given = last_given(args, option);
    return given != NULL ? given->text : option->initial;
}

int64_t cli_number(const cli_args *args, const cli_option *option, int64_t if_unset) {
    int64_t number = 0;
    tm_str text = tm_str_of(cli_text(args, option));
    return config_parse_integer(text, option->min, option->max, &number) ? number : if_unset;
}

size_t cli_choice(const cli_args *args, const cli_option *option) {
    for (size_t i = 0; option->choices[i] != NULL; i++) {
        if (config_is_word(tm_str_of(cli_text(args, option)), option->choices[i])) return i;
    }
    TM_UNREACHABLE();
}

cli_texts cli_all(cli_args *args, const cli_option *option) {
    const char **items = TM_ARENA_NEW(&args->arena, const char *, args->given.count);
    size_t count = 0;
    TM_EACH (given, args->given.items, args->given.count) {
        if (given->option == option) items[count++] = given->text;
    }
    return (cli_texts){items, count};
}

tm_rc cli_node_operand(cli_args *args, size_t index, int32_t *out, tm_error *err) {
    const char *text = args->operands.items[index];
    int64_t id = 0;
    if (!config_parse_integer(tm_str_of(text), 0, INT32_MAX, &id))
        return tm_fail(err, TM_INVALID, "%s is not a node id", cli_quote(args, text));
    *out = (int32_t)id;
    return TM_OK;
}

tm_rc cli_at_most_one(const cli_args *args, const cli_option *const *options, tm_error *err) {
    const cli_option *first = NULL;
    for (; *options != NULL; options++) {
        if (!cli_has(args, *options)) continue;
        if (first != NULL) {
            return tm_fail(err, TM_INVALID, "--%s and --%s cannot be used together", first->name,
                           (*options)->name);
        }
        first = *options;
    }
    return TM_OK;
}
