/* Small jobs on text that a person typed, shared by the settings and the commands. */
#pragma once

#include "base/arena.h"

tm_str config_trim(tm_str text);
bool config_is_word(tm_str text, const char *word); /* Ignoring case. */
bool config_starts_with(tm_str text, const char *prefix);
const char *config_upper_case(tm_arena *arena, tm_str text);

/* Cuts `text` at the first `separator`. False, with nothing set, if it has none. */
bool config_split(tm_str text, char separator, tm_str *before, tm_str *after);
/* Takes the next item, trimmed, off a comma-separated list. Empty items are skipped. */
bool config_next_item(tm_str *list, tm_str *item);

/* Decimal digits with an optional sign, and nothing else. */
TM_MUST_USE bool config_parse_integer(tm_str text, int64_t min, int64_t max, int64_t *out);

/* The text in quotation marks, shortened and safe to print. */
const char *config_quote(tm_arena *arena, tm_str text);

/* "a, b or c", from a list that ends with NULL. */
const char *config_list_choices(const char *const *choices, tm_arena *arena);

/* Finds what a mistyped name was meant to be: set `typed`, then offer each known name. */
typedef struct {
    tm_str typed;
    const char *best; /* NULL while nothing is near enough to suggest. */
    size_t distance;
} config_nearest;

void config_nearest_offer(config_nearest *nearest, const char *name);
