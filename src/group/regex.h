/* Regular expressions over topic names, by RE2: Kafka's syntax, and time linear in the name. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#define GROUP_REGEX_STEPS_MAX 20000 /* The size of the compiled program. */

typedef struct group_regex group_regex;

/* NULL, with the reason in `problem`, if the pattern is malformed or too large. */
group_regex *group_regex_compile(const char *pattern, size_t size, char *problem,
                                 size_t problem_size);
bool group_regex_matches_whole(const group_regex *regex, const char *text, size_t size);
void group_regex_free(group_regex *regex);

#ifdef __cplusplus
}
#endif
