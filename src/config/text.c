#include "config/text.h"

#include <ctype.h>
#include <strings.h>

#include "base/buf.h"

enum { QUOTED_BYTES_MAX = 160, NAME_BYTES_MAX = 96, PART_BYTES_MIN = 4 };

/* Java trims every control character too. Text pasted from a page brings no-break spaces. */
static size_t space_length(const char *at, size_t left) {
    if ((unsigned char)at[0] <= ' ') return 1;
    return left >= 2 && memcmp(at, "\xc2\xa0", 2) == 0 ? 2 : 0;
}

tm_str config_trim(tm_str text) {
    for (size_t length; text.size > 0 && (length = space_length(text.data, text.size)) > 0;)
        text = (tm_str){text.data + length, text.size - length};
    while (text.size > 0) {
        const char *end = text.data + text.size;
        if (space_length(end - 1, 1) == 1) {
            text.size -= 1;
        } else if (text.size >= 2 && space_length(end - 2, 2) == 2) {
            text.size -= 2;
        } else {
            break;
        }
    }
    return text;
}

bool config_is_word(tm_str text, const char *word) {
    return text.size == strlen(word) &&
           (text.size == 0 || strncasecmp(text.data, word, text.size) == 0);
}

bool config_starts_with(tm_str text, const char *prefix) {
    size_t size = strlen(prefix);
    return text.size >= size && tm_str_is((tm_str){text.data, size}, prefix);
}

const char *config_upper_case(tm_arena *arena, tm_str text) {
    char *copy = tm_arena_alloc(arena, text.size + 1, 1);
    for (size_t i = 0; i < text.size; i++) copy[i] = (char)toupper((unsigned char)text.data[i]);
    return copy;
}

bool config_split(tm_str text, char separator, tm_str *before, tm_str *after) {
    const char *at = text.size > 0 ? memchr(text.data, separator, text.size) : NULL;
    if (at == NULL) return false;
    *before = (tm_str){text.data, (size_t)(at - text.data)};
    *after = (tm_str){at + 1, text.size - before->size - 1};
    return true;
}

bool config_next_item(tm_str *list, tm_str *item) {
    while (list->size > 0) {
        if (!config_split(*list, ',', item, list)) {
            *item = *list;
            list->size = 0;
        }
        *item = config_trim(*item);
        if (item->size > 0) return true;
    }
    return false;
}

bool config_parse_integer(tm_str text, int64_t min, int64_t max, int64_t *out) {
    bool negative = config_starts_with(text, "-");
    size_t first = negative || config_starts_with(text, "+") ? 1 : 0;
    if (first == text.size) return false;
    int64_t value = 0;
    for (size_t i = first; i < text.size; i++) {
        int digit = text.data[i] - '0';
        if (digit < 0 || digit > 9 || __builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, negative ? -digit : digit, &value))
            return false;
    }
    if (value < min || value > max) return false;
    *out = value;
    return true;
}

const char *config_quote(tm_arena *arena, tm_str text) {
    tm_buf escaped = {0};
    tm_buf_append_escaped(&escaped, (tm_str){text.data, tm_min_size(text.size, QUOTED_BYTES_MAX)});
    tm_str quoted = tm_arena_format(arena, "\"%s%s\"", (const char *)escaped.data,
                                    text.size > QUOTED_BYTES_MAX ? "..." : "");
    tm_buf_free(&escaped);
    return quoted.data;
}

const char *config_list_choices(const char *const *choices, tm_arena *arena) {
    const char *text = choices[0];
    for (size_t i = 1; choices[i] != NULL; i++) {
        const char *joint = choices[i + 1] == NULL ? " or " : ", ";
        const char *choice = choices[i][0] != '\0' ? choices[i] : "empty";
        text = tm_arena_format(arena, "%s%s%s", text, joint, choice).data;
    }
    return text;
}

/* Case and the kind of separator are the commonest slips, and cost nothing. */
static int fold(char letter) {
    return letter == '_' || letter == '-' ? '.' : tolower((unsigned char)letter);
}

/* Insertions, deletions, replacements and swaps of neighbours. */
static size_t edit_distance(tm_str a, tm_str b) {
    uint8_t cost[NAME_BYTES_MAX + 1][NAME_BYTES_MAX + 1];
    for (size_t i = 0; i <= a.size; i++) {
        for (size_t j = 0; j <= b.size; j++) {
            size_t least = i + j;
            if (i > 0 && j > 0) {
                int x = fold(a.data[i - 1]);
                int y = fold(b.data[j - 1]);
                least = tm_min_size(cost[i - 1][j], cost[i][j - 1]) + 1;
                least = tm_min_size(least, cost[i - 1][j - 1] + (size_t)(x != y));
                if (i > 1 && j > 1 && x == fold(b.data[j - 2]) && y == fold(a.data[i - 2]))
                    least = tm_min_size(least, cost[i - 2][j - 2] + 1U);
            }
            cost[i][j] = (uint8_t)least;
        }
    }
    return cost[a.size][b.size];
}

void config_nearest_offer(config_nearest *nearest, const char *name) {
    tm_str typed = nearest->typed;
    tm_str known = tm_str_of(name);
    if (typed.size > NAME_BYTES_MAX || known.size > NAME_BYTES_MAX) return;
    bool is_part =
        typed.size >= PART_BYTES_MIN && memmem(name, known.size, typed.data, typed.size) != NULL;
    size_t longer = tm_max_size(typed.size, known.size);
    size_t distance_max = is_part ? longer : longer * 2 / 5;
    if (longer - tm_min_size(typed.size, known.size) > distance_max) return;
    size_t distance = edit_distance(typed, known);
    if (distance > distance_max) return;
    if (nearest->best != NULL && distance >= nearest->distance) return;
    nearest->best = name;
    nearest->distance = distance;
}
