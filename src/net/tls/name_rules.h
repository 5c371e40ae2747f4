/* ssl.principal.mapping.rules, which turn a certificate's subject into a user's name. The patterns
 * run on RE2, in time linear in the subject. Safe on any thread. */
#pragma once

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tls_name_rules tls_name_rules;

/* NULL, with a clause in `problem`, if the rules are malformed. */
tls_name_rules *tls_name_rules_parse(const char *text, char *problem, size_t problem_size);
/* The caller frees the name. NULL if no rule matches. */
char *tls_name_rules_apply(const tls_name_rules *rules, const char *subject);
void tls_name_rules_free(tls_name_rules *rules);

#ifdef __cplusplus
}
#endif
