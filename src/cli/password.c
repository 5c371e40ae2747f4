#include "cli/password.h"

#include <signal.h>
#include <stdio.h>
#include <termios.h>
#include <unistd.h>

#include "base/memory.h"
#include "config/describe.h"
#include "config/sasl.h"
#include "config/text.h"

static struct termios usual;

static void restore_and_end(int number) {
    tcsetattr(STDIN_FILENO, TCSANOW, &usual);
    (void)signal(number, SIG_DFL);
    (void)raise(number);
}

/* What is too long is read only far enough to be found so. */
static tm_str read_line(tm_arena *arena) {
    char *text = tm_arena_alloc(arena, CONFIG_PASSWORD_BYTES_MAX + 2, 1);
    size_t size = 0;
    while (size < CONFIG_PASSWORD_BYTES_MAX + 2) {
        int next = getchar();
        if (next == EOF || next == '\n') break;
        text[size++] = (char)next;
    }
    return (tm_str){text, size - (size > 0 && text[size - 1] == '\r')};
}

static tm_str ask(const char *prompt, tm_arena *arena) {
    static const int signals[] = {SIGINT, SIGTERM, SIGQUIT};
    struct termios unseen = usual;
    unseen.c_lflag = (unseen.c_lflag & ~(tcflag_t)ECHO) | ECHONL;
    TM_EACH (number, signals, TM_COUNT(signals)) (void)signal(*number, restore_and_end);
    tcsetattr(STDIN_FILENO, TCSANOW, &unseen);
    fputs(prompt, stderr);
    tm_str line = read_line(arena);
    tcsetattr(STDIN_FILENO, TCSANOW, &usual);
    return line;
}

tm_rc cli_read_password(tm_arena *arena, tm_str *out, tm_error *err) {
    bool is_terminal = tcgetattr(STDIN_FILENO, &usual) == 0;
    *out = is_terminal ? ask("Password: ", arena) : read_line(arena);
    const char *fault = config_password_fault(*out);
    if (fault != NULL) return tm_fail(err, TM_INVALID, "the input %s", fault);
    if (is_terminal && !tm_str_equal(*out, ask("Once more: ", arena)))
        return tm_fail(err, TM_INVALID, "the two passwords differ");
    return TM_OK;
}

void cli_hide_secrets(cli_texts overrides) {
    TM_EACH (override, overrides.items, overrides.count) {
        tm_str name, value;
        if (config_split(tm_str_of(*override), '=', &name, &value) &&
            config_names_a_secret(config_trim(name)))
            memset((char *)value.data, '*', value.size);
    }
}
