/* Names that Kafka knows and tidemark does not act on, and why. */
#pragma once

#include "config/text.h"

typedef struct {
    const char *reason;
    const char *const *names; /* Ends with NULL. */
} config_unused_family;

typedef struct {
    const config_unused_family *rows;
    size_t count;
} config_unused_table;

config_unused_table config_unused_server_names(void);
config_unused_table config_unused_topic_names(void);
/* A name that ends with a dot stands for all that begin with it. */
bool config_unused_is_prefix(const char *pattern);

/* Each gives the reason as a clause, or NULL for a name that Kafka does not know either. */
const char *config_unused_by_server(tm_str name);
const char *config_unused_by_topic(tm_str name);

/* Offers the unused names too, so that a slip in one is not blamed on a setting that looks alike.
 */
void config_unused_offer_server_names(config_nearest *nearest);
