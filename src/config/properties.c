#include "config/properties.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>

#include "config/encoding.h"
#include "config/text.h"

typedef struct {
    tm_str rest;
    int line; /* The number of the line last taken. */
} line_reader;

static bool is_blank(char letter) {
    return letter == ' ' || letter == '\t' || letter == '\f';
}

static tm_str advance(tm_str text, size_t size) {
    return (tm_str){text.data + size, text.size - size};
}

static tm_str skip_blanks(tm_str text) {
    while (text.size > 0 && is_blank(text.data[0])) text = advance(text, 1);
    return text;
}

/* One line of the file, without its indent or its end. */
static tm_str take_line(line_reader *reader) {
    /* Files that were joined together have a byte order mark where each began. */
    if (config_starts_with(reader->rest, "\xef\xbb\xbf")) reader->rest = advance(reader->rest, 3);
    tm_str rest = reader->rest;
    size_t size = 0;
    while (size < rest.size && rest.data[size] != '\n' && rest.data[size] != '\r') size++;
    tm_str end = advance(rest, size);
    reader->rest = advance(end, config_starts_with(end, "\r\n") ? 2 : tm_min_size(end.size, 1));
    reader->line++;
    return skip_blanks((tm_str){rest.data, size});
}

static bool continues(tm_str line) {
    size_t backslashes = 0;
    while (backslashes < line.size && line.data[line.size - 1 - backslashes] == '\\') backslashes++;
    return backslashes % 2 == 1;
}

static tm_str join_continuations(line_reader *reader, tm_str line, tm_buf *joined) {
    joined->size = 0;
    for (; continues(line); line = take_line(reader))
        tm_buf_append(joined, line.data, line.size - 1);
    tm_buf_append(joined, line.data, line.size);
    return (tm_str){(const char *)tm_buf_reserve(joined, 0) - joined->size, joined->size};
}

static void split_line(tm_str line, tm_str *name, tm_str *value) {
    size_t size = 0;
    while (size < line.size && !is_blank(line.data[size]) && line.data[size] != '=' &&
           line.data[size] != ':')
        size = tm_min_size(line.size, size + (line.data[size] == '\\' ? 2 : 1));
    *name = (tm_str){line.data, size};
    *value = skip_blanks(advance(line, size));
    if (config_starts_with(*value, "=") || config_starts_with(*value, ":"))
        *value = advance(*value, 1);
}

/* The value of four hexadecimal digits, or zero. */
static uint32_t parse_code_unit(tm_str text) {
    char digits[5] = {0};
    for (size_t i = 0; i < 4; i++) {
        if (i == text.size || !isxdigit((unsigned char)text.data[i])) return 0;
        digits[i] = text.data[i];
    }
    return (uint32_t)strtoul(digits, NULL, 16);
}

static char escaped_letter(char letter) {
    switch (letter) {
    case 't': return '\t';
    case 'n': return '\n';
    case 'r': return '\r';
    case 'f': return '\f';
    default: return letter;
    }
}

static bool unescape(tm_str text, tm_arena *arena, tm_str *out) {
    tm_buf plain = {0};
    (void)tm_buf_reserve(&plain, text.size);
    uint32_t pending = 0;
    bool valid = true;
    for (size_t i = 0; valid && i < text.size; i++) {
        char letter = text.data[i];
        if (letter == '\\' && i + 1 < text.size) {
            letter = escaped_letter(text.data[++i]);
            if (letter == 'u') {
                uint32_t unit = parse_code_unit(advance(text, i + 1));
                config_append_utf16(&plain, &pending, unit);
                valid = unit != 0;
                i += 4;
                continue;
            }
        }
        tm_buf_append(&plain, &letter, 1);
    }
    *out = tm_arena_str(arena, config_trim((tm_str){(const char *)plain.data, plain.size}));
    tm_buf_free(&plain);
    return valid;
}

tm_rc config_properties_add(config_properties *out, config_property property, tm_error *err) {
    if (out->count == CONFIG_PROPERTIES_MAX) {
        return tm_fail(err, TM_INVALID, "%s: more than %d settings", property.where,
                       CONFIG_PROPERTIES_MAX);
    }
    TM_VEC_PUSH(out, property);
    return TM_OK;
}

static size_t count_in(tm_str text, const char *mark) {
    size_t count = 0;
    for (const char *at = text.data; at != NULL && (at = strstr(at, mark)) != NULL; at++) count++;
    return count;
}

/* Its other lines would be taken for names, which warnings show, and may be those of a key. */
static bool breaks_pem(const config_property *property) {
    return count_in(property->name, "-----BEGIN") > 0 ||
           count_in(property->value, "-----BEGIN ") > count_in(property->value, "-----END ");
}

static tm_rc add_line(tm_str line, const char *where, tm_arena *arena, config_properties *out,
                      tm_error *err) {
    config_property property = {.where = where};
    split_line(line, &property.name, &property.value);
    if (!unescape(property.name, arena, &property.name) ||
        !unescape(property.value, arena, &property.value)) {
        tm_fail(err, TM_INVALID, "%s: \\u needs four hexadecimal digits, not all zero", where);
        return tm_hint(err, "Write a backslash as \\\\.");
    }
    if (breaks_pem(&property)) {
        tm_fail(err, TM_INVALID, "%s: PEM text must be one setting's value, up to its -----END",
                where);
        return tm_hint(err, "End each of its lines but the last with a \\.");
    }
    if (property.name.size == 0 && property.value.size == 0) return TM_OK;
    return config_properties_add(out, property, err);
}

static const char *printable(tm_arena *arena, const char *path) {
    tm_buf escaped = {0};
    tm_buf_append_escaped(&escaped, tm_str_of(path));
    const char *copy = tm_arena_copy(arena, escaped.data, escaped.size + 1);
    tm_buf_free(&escaped);
    return copy;
}

tm_rc config_properties_parse(tm_bytes content, const char *path, tm_arena *arena,
                              config_properties *out, tm_error *err) {
    const char *file = printable(arena, path);
    tm_buf text = {0};
    tm_buf joined = {0};
    tm_rc rc = TM_OK;
    if (!config_decode_text(content, &text))
        rc = tm_fail(err, TM_INVALID, "%s is not text in UTF-8, UTF-16 or ISO 8859-1", file);
    line_reader reader = {.rest = {(const char *)text.data, text.size}};
    while (rc == TM_OK && reader.rest.size > 0) {
        tm_str line = take_line(&reader);
        if (line.size == 0 || line.data[0] == '#' || line.data[0] == '!') continue;
        const char *where = tm_arena_format(arena, "%s:%d", file, reader.line).data;
        rc = add_line(join_continuations(&reader, line, &joined), where, arena, out, err);
    }
    tm_buf_free(&joined);
    tm_buf_free(&text);
    return rc;
}

tm_rc config_properties_read(const char *path, tm_arena *arena, config_properties *out,
                             tm_error *err) {
    FILE *file = fopen(path, "rbe");
    if (file == NULL) {
        int cause = errno;
        return tm_fail_errno(err, cause, "could not open %s", printable(arena, path));
    }
    uint8_t *content = tm_realloc(NULL, CONFIG_FILE_BYTES_MAX + 1, 1);
    size_t size = fread(content, 1, CONFIG_FILE_BYTES_MAX + 1, file);
    int cause = errno;
    tm_rc rc = TM_OK;
    if (ferror(file)) {
        rc = tm_fail_errno(err, cause, "could not read %s", printable(arena, path));
    } else if (size > CONFIG_FILE_BYTES_MAX) {
        rc = tm_fail(err, TM_INVALID, "%s is longer than the %d bytes that a settings file may be",
                     printable(arena, path), CONFIG_FILE_BYTES_MAX);
    } else {
        rc = config_properties_parse((tm_bytes){content, size}, path, arena, out, err);
    }
    free(content);
    (void)fclose(file);
    return rc;
}

tm_rc config_properties_add_override(const char *override, tm_arena *arena, config_properties *out,
                                     tm_error *err) {
    config_property property = {.where = "--override", .is_override = true};
    if (!config_split(tm_str_of(override), '=', &property.name, &property.value) ||
        config_trim(property.name).size == 0) {
        return tm_fail(err, TM_INVALID, "--override %s is not NAME=VALUE",
                       config_quote(arena, tm_str_of(override)));
    }
    property.name = tm_arena_str(arena, config_trim(property.name));
    property.value = tm_arena_str(arena, config_trim(property.value));
    return config_properties_add(out, property, err);
}

const config_property *config_properties_find(const config_property *properties, size_t count,
                                              const char *name) {
    for (size_t i = count; name != NULL && i > 0; i--) {
        if (tm_str_is(properties[i - 1].name, name)) return &properties[i - 1];
    }
    return NULL;
}

static void append_escaped(tm_buf *out, tm_str text, const char *special) {
    TM_EACH (letter, text.data, text.size) {
        if ((unsigned char)*letter < ' ') {
            tm_buf_format(out, "\\u%04x", *letter);
        } else {
            tm_buf_format(out, "%s%c", strchr(special, *letter) != NULL ? "\\" : "", *letter);
        }
    }
}

void config_properties_format(tm_buf *out, tm_str name, tm_str value) {
    if (config_starts_with(name, "\xef\xbb\xbf")) tm_buf_format(out, "\\"); /* Not a mark. */
    append_escaped(out, name, "\\ =:#!");
    tm_buf_format(out, "=");
    append_escaped(out, value, "\\");
    tm_buf_format(out, "\n");
}
