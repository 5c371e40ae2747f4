/* Completions of commands, options, their choices, and paths where a path is wanted. */
#include "base/buf.h"
#include "cli/generate.h"

/* By what --help calls an operand or a value. */
static bool wants_path(const char *name) {
    return name != NULL && (strstr(name, "FILE") != NULL || strstr(name, "DIR") != NULL ||
                            strstr(name, "PATH") != NULL);
}

static void print_words(const char *const *words) {
    for (const char *const *word = words; *word != NULL; word++)
        printf("%s%s", word > words ? " " : "", *word);
}

/* The first sentence, for use between single quotes, with a backslash before each of `special`. */
static const char *brief(const char *text, const char *special, tm_arena *arena) {
    tm_buf out = {0};
    for (; *text != '\0' && (*text != '.' || (text[1] != ' ' && text[1] != '\0')); text++) {
        if (*text == '\'') {
            tm_buf_format(&out, "'\\''");
        } else {
            tm_buf_format(&out, "%s%c", strchr(special, *text) != NULL ? "\\" : "", *text);
        }
    }
    tm_buf_append(&out, "", 1);
    const char *kept = tm_arena_copy(arena, out.data, out.size);
    tm_buf_free(&out);
    return kept;
}

/* ---- bash ---- */

static const char bash_head[] =
    "# Written by `tidemark generate bash`.\n"
    "_tidemark() {\n"
    "    local typed=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]}\n"
    "    local path=tidemark next=1 commands options words paths\n"
    "    # bash splits --name=value in three.\n"
    "    [[ $before == = ]] && before=${COMP_WORDS[COMP_CWORD - 2]}\n"
    "    [[ $typed == = ]] && typed=\n"
    "    while :; do\n"
    "        commands='' options='' words='' paths=''\n"
    "        case $path in\n";

static const char bash_tail[] =
    "        *) return ;;\n"
    "        esac\n"
    "        [[ -n $commands && $next -lt $COMP_CWORD ]] || break\n"
    "        path+=\" ${COMP_WORDS[next++]}\"\n"
    "    done\n"
    "    if [[ $typed == -* ]]; then\n"
    "        mapfile -t COMPREPLY < <(compgen -W \"$options\" -- \"$typed\")\n"
    "    elif [[ -n $paths ]]; then\n"
    "        compopt -o filenames\n"
    "        mapfile -t COMPREPLY < <(compgen -f -- \"$typed\")\n"
    "    else\n"
    "        mapfile -t COMPREPLY < <(compgen -W \"$commands$words\" -- \"$typed\")\n"
    "    fi\n"
    "}\n"
    "complete -F _tidemark tidemark\n";

static void print_bash_value(const cli_option *option) {
    printf("            [[ $before == --%s", option->name);
    if (option->letter != 0) printf(" || $before == -%c", option->letter);
    printf(" ]] && paths=%s words='", wants_path(option->value) ? "yes" : "''");
    if (option->choices != NULL) print_words(option->choices);
    puts("'");
}

void cli_print_bash_completion(cli_pages pages, TM_UNUSED tm_arena *arena) {
    fputs(bash_head, stdout);
    TM_EACH (page, pages.items, pages.count) {
        printf("        '%s')\n            commands='", page->path);
        for (const cli_command *const *row = page->command->subcommands;
             row != NULL && *row != NULL; row++)
            printf("%s ", (*row)->name);
        printf("' options='");
        for (const cli_option **option = page->options; *option != NULL; option++)
            printf("--%s ", (*option)->name);
        printf("'%s\n", wants_path(page->command->operands) ? " paths=yes" : "");
        for (const cli_option **option = page->options; *option != NULL; option++) {
            if ((*option)->value != NULL) print_bash_value(*option);
        }
        puts("            ;;");
    }
    fputs(bash_tail, stdout);
}

/* ---- zsh ---- */

static void print_zsh_option(const cli_option *option, const char *spelling, tm_arena *arena) {
    printf("            '%s%s[%s]", option->repeats ? "*" : "", spelling,
           brief(option->help, "\\[]", arena));
    if (option->value != NULL) printf(":%s:", brief(option->value, "\\:", arena));
    if (option->choices != NULL) {
        putchar('(');
        print_words(option->choices);
        putchar(')');
    } else if (option->value != NULL) {
        fputs(wants_path(option->value) ? "_files" : " ", stdout);
    }
    puts("' \\");
}

static void print_zsh_arguments(const cli_page *page, tm_arena *arena) {
    puts("        _arguments -S \\");
    for (const cli_option **row = page->options; *row != NULL; row++) {
        const cli_option *option = *row;
        bool has_value = option->value != NULL;
        tm_str name = tm_arena_format(arena, "--%s%s", option->name, has_value ? "=" : "");
        tm_str letter = tm_arena_format(arena, "-%c%s", option->letter, has_value ? "+" : "");
        print_zsh_option(option, name.data, arena);
        if (option->letter != 0) print_zsh_option(option, letter.data, arena);
    }
    const char *operands = page->command->operands;
    printf("            '*:%s:%s'\n", operands != NULL ? operands : "nothing more",
           wants_path(operands) ? "_files" : " ");
}

void cli_print_zsh_completion(cli_pages pages, tm_arena *arena) {
    puts("#compdef tidemark\n"
         "# Written by `tidemark generate zsh`.\n"
         "local command=tidemark\n"
         "local -a commands\n"
         "while :; do\n"
         "    case $command in");
    TM_EACH (page, pages.items, pages.count) {
        printf("    '%s')\n", page->path);
        if (page->command->subcommands == NULL) {
            print_zsh_arguments(page, arena);
            puts("        return ;;");
            continue;
        }
        puts("        commands=(");
        for (const cli_command *const *row = page->command->subcommands; *row != NULL; row++)
            printf("            '%s:%s'\n", (*row)->name, brief((*row)->summary, "\\", arena));
        puts("        ) ;;");
    }
    puts("    *) return 1 ;;\n"
         "    esac\n"
         "    ((CURRENT > 2)) || break\n"
         "    command+=\" $words[2]\"\n"
         "    shift words\n"
         "    ((CURRENT--))\n"
         "done\n"
         "_describe command commands");
}

/* ---- fish ---- */

static const char fish_head[] = "# Written by `tidemark generate fish`.\n"
                                "function __tidemark_line\n"
                                "    string join ' ' -- tidemark (commandline -opc)[2..-1] ''\n"
                                "end\n"
                                "function __tidemark_at\n"
                                "    test (__tidemark_line) = \"$argv \"\n"
                                "end\n"
                                "function __tidemark_in\n"
                                "    string match -q -- \"$argv *\" (__tidemark_line)\n"
                                "end\n"
                                "complete -c tidemark -f\n";

static void print_fish_option(const cli_page *page, const cli_option *option, tm_arena *arena) {
    printf("complete -c tidemark -n '__tidemark_%s %s' -l %s",
           page->command->subcommands != NULL ? "at" : "in", page->path, option->name);
    if (option->letter != 0) printf(" -s %c", option->letter);
    if (option->value != NULL) fputs(wants_path(option->value) ? " -r -F" : " -x", stdout);
    if (option->choices != NULL) {
        fputs(" -a '", stdout);
        print_words(option->choices);
        putchar('\'');
    }
    printf(" -d '%s'\n", brief(option->help, "\\", arena));
}

void cli_print_fish_completion(cli_pages pages, tm_arena *arena) {
    fputs(fish_head, stdout);
    TM_EACH (page, pages.items, pages.count) {
        for (const cli_command *const *row = page->command->subcommands;
             row != NULL && *row != NULL; row++) {
            printf("complete -c tidemark -n '__tidemark_at %s' -a %s -d '%s'\n", page->path,
                   (*row)->name, brief((*row)->summary, "\\", arena));
        }
        for (const cli_option **option = page->options; *option != NULL; option++)
            print_fish_option(page, *option, arena);
        if (wants_path(page->command->operands))
            printf("complete -c tidemark -n '__tidemark_in %s' -F\n", page->path);
    }
}
