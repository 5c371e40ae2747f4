#include "config/sasl.h"

#include <ctype.h>

#include "base/memory.h"
#include "config/text.h"

const char *const config_mechanism_names[] = {[CONFIG_PLAIN] = "PLAIN",
                                              [CONFIG_SCRAM_SHA_256] = "SCRAM-SHA-256",
                                              [CONFIG_SCRAM_SHA_512] = "SCRAM-SHA-512",
                                              NULL};

bool config_mechanism_find(tm_str name, config_mechanism *out) {
    for (int at = 0; at < CONFIG_MECHANISM_COUNT; at++) {
        if (!tm_str_is(name, config_mechanism_names[at])) continue;
        *out = (config_mechanism)at;
        return true;
    }
    return false;
}

const char *config_user_fault(tm_str name) {
    if (name.size == 0) return "has an empty user name";
    if (name.size > CONFIG_USER_BYTES_MAX) return "has a user name of more than 255 bytes";
    return memchr(name.data, '\0', name.size) != NULL ? "has a NUL in a user name" : NULL;
}

const char *config_password_fault(tm_str password) {
    if (password.size == 0) return "has an empty password";
    if (password.size > CONFIG_PASSWORD_BYTES_MAX) return "has a password of more than 4096 bytes";
    return memchr(password.data, '\0', password.size) != NULL ? "has a NUL in a password" : NULL;
}

/* ---- JAAS: MODULE FLAG NAME=VALUE ... ; ---- */

static char take(tm_str *text) {
    text->size--;
    return *text->data++;
}

static void skip_space(tm_str *text) {
    while (text->size > 0 && isspace((unsigned char)text->data[0])) take(text);
}

static bool take_sign(tm_str *text, char sign) {
    skip_space(text);
    return text->size > 0 && text->data[0] == sign && take(text) == sign;
}

/* After a backslash, as Java's StreamTokenizer reads it. */
static char take_escape(tm_str *text) {
    static const char letters[] = "abfnrtv", meanings[] = "\a\b\f\n\r\t\v";
    char first = take(text);
    const char *letter = memchr(letters, first, sizeof letters - 1);
    if (letter != NULL) return meanings[letter - letters];
    if (first < '0' || first > '7') return first;
    int code = first - '0';
    for (int more = first <= '3' ? 2 : 1; more > 0 && text->size > 0; more--) {
        if (text->data[0] < '0' || text->data[0] > '7') break;
        code = code * 8 + (take(text) - '0');
    }
    return (char)code;
}

static tm_str take_quoted(tm_str *text, tm_arena *arena) {
    char quote = take(text);
    tm_buf word = {0};
    while (text->size > 0 && text->data[0] != quote) {
        char next = take(text);
        if (next == '\\' && text->size > 0) next = take_escape(text);
        tm_buf_append(&word, &next, 1);
    }
    tm_str result = {0};
    if (take_sign(text, quote))
        result = tm_arena_str(arena, (tm_str){word.size > 0 ? (char *)word.data : "", word.size});
    tm_buf_free(&word);
    return result;
}

/* Null if none comes next. */
static tm_str take_word(tm_str *text, tm_arena *arena) {
    skip_space(text);
    if (text->size > 0 && (text->data[0] == '"' || text->data[0] == '\''))
        return take_quoted(text, arena);
    tm_str word = {text->data, 0};
    for (; text->size > 0; word.size++, take(text)) {
        if (isspace((unsigned char)text->data[0]) || strchr("=;\"'", text->data[0]) != NULL) break;
    }
    return word.size > 0 ? tm_arena_str(arena, word) : (tm_str){0};
}

static bool is_flag(tm_str word) {
    return config_is_word(word, "required") || config_is_word(word, "requisite") ||
           config_is_word(word, "sufficient") || config_is_word(word, "optional");
}

static const char *account_fault(tm_str name, tm_str password) {
    const char *fault = config_user_fault(name);
    return fault != NULL ? fault : config_password_fault(password);
}

static const char *take_options(tm_str *text, tm_arena *arena, config_jaas *out) {
    static const char prefix[] = "user_";
    size_t most = 0;
    TM_EACH (letter, text->data, text->size) most += *letter == '=';
    config_pair *users = TM_ARENA_NEW(arena, config_pair, most);
    out->users.items = users;
    while (!take_sign(text, ';')) {
        if (text->size == 0) return "does not end with a semicolon";
        tm_str name = take_word(text, arena);
        tm_str value = take_sign(text, '=') ? take_word(text, arena) : (tm_str){0};
        if (name.data == NULL || value.data == NULL)
            return "has an option that is not NAME=\"VALUE\"";
        if (tm_str_is(name, "username")) {
            out->user = value;
        } else if (tm_str_is(name, "password")) {
            out->password = value;
        } else if (config_starts_with(name, prefix)) {
            name = (tm_str){name.data + strlen(prefix), name.size - strlen(prefix)};
            const char *fault = account_fault(name, value);
            if (fault != NULL) return fault;
            users[out->users.count++] = (config_pair){name, value};
        } else {
            return "has an option other than username, password and user_NAME";
        }
    }
    return NULL;
}

const char *config_jaas_parse(tm_str text, tm_arena *arena, config_jaas *out) {
    tm_str module = take_word(&text, arena);
    *out = (config_jaas){0};
    if (!tm_str_ends_with(module, "ScramLoginModule") &&
        !tm_str_ends_with(module, "PlainLoginModule"))
        return "does not begin with PlainLoginModule or ScramLoginModule";
    if (!is_flag(take_word(&text, arena))) return "lacks \"required\" after its module";
    const char *fault = take_options(&text, arena, out);
    if (fault != NULL) return fault;
    skip_space(&text);
    if (text.size > 0) return "goes on after its semicolon";
    if (out->user.data == NULL && out->password.data == NULL) return NULL;
    if (out->user.data == NULL || out->password.data == NULL)
        return "has only one of username and password";
    return account_fault(out->user, out->password);
}
