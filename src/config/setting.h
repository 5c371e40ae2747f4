/* Settings are table rows. One row feeds parsing, checking, DescribeConfigs and the manual. */
#pragma once

#include "base/arena.h"
#include "base/buf.h"
#include "base/error.h"

/* The numbers are those of DescribeConfigs. */
typedef enum {
    CONFIG_BOOLEAN = 1, /* Stored as bool. */
    CONFIG_STRING = 2,  /* As const char *, or with `choices` as the int32_t index of the choice. */
    CONFIG_INT = 3,     /* As int32_t. */
    CONFIG_LONG = 5,    /* As int64_t. */
    CONFIG_DOUBLE = 6,  /* As double. */
    CONFIG_LIST = 7,    /* As const char *, or with `choices` as an int32_t with a bit for each. */
    CONFIG_PASSWORD = 9, /* As const char *. No message, answer or page ever shows it. */
} config_type;

/* Another name for a setting, which counts only when the ones before it are not given. */
typedef struct {
    const char *name;
    int64_t scale; /* What one of its units is worth, such as an hour in ms. Zero for the same. */
} config_alias;

enum { CONFIG_ALIASES_MAX = 2 };

/* How a broker's value for a setting may be changed. */
typedef enum {
    CONFIG_USUAL,        /* CONFIG_LIVE for a topic's default, and otherwise only by a restart. */
    CONFIG_LIVE,         /* While it runs, for one broker or for all. Never for free text. */
    CONFIG_CLUSTER_WIDE, /* The same, but only for all: the nodes must agree on it. */
    CONFIG_ONE_BROKER,   /* Only while it runs, and for one: the controller must know it. */
} config_scope;

typedef struct {
    const char *section; /* The manual's heading, on the first row under it. */
    const char *name;
    const char *broker_name; /* For a topic's setting: the broker's one that gives its default. */
    config_alias aliases[CONFIG_ALIASES_MAX]; /* Of the broker's name. */
    config_type type;
    size_t offset;       /* Of its field in config_server, or in config_topic. */
    const char *initial; /* The default, or NULL if it is worked out or there is none. */
    const char *unset;   /* With no `initial`: what then happens, for the manual. */
    int64_t min, max;
    bool zero_is_off;           /* Zero is allowed too, below `min`. */
    const char *const *choices; /* Ends with NULL. */
    bool lists_replicas;        /* A CONFIG_LIST of PARTITION:BROKER, or *. Stored as tm_str. */
    config_scope scope;
    const char *help;
} config_setting;

typedef struct {
    const config_setting *rows;
    size_t count;
} config_table;

/* A name and a value, as a client or the metadata log gives them. */
typedef struct {
    tm_str name, value;
} config_pair;

typedef struct {
    const config_pair *items;
    size_t count;
} config_pairs;

/* The last of that name, or NULL. */
const config_pair *config_pairs_find(config_pairs pairs, tm_str name);
bool config_pairs_equal(config_pairs a, config_pairs b);
size_t config_pairs_bytes(config_pairs pairs); /* Of the names and values. */

config_table config_server_settings(void);
config_table config_topic_settings(void);

/* By a topic's name for it. NULL if there is none. */
const config_setting *config_topic_setting(tm_str name);
/* The rows of config_topic_settings that have a default on the broker. */
config_table config_topic_default_settings(void);

/* The name that the setting has in a node's file. */
static inline const char *config_setting_broker_name(const config_setting *setting) {
    return setting->broker_name != NULL ? setting->broker_name : setting->name;
}

/* Parses `text`, multiplied by `scale` unless that is zero, into the setting's field of `values`.
 * False, with nothing changed, if it is not allowed. Free text is borrowed, so it must be
 * NUL-terminated; when empty it is stored as NULL. */
bool config_setting_store(const config_setting *setting, tm_str text, int64_t scale, void *values);
void config_table_store_initial(config_table table, void *values);

/* The setting's field of `values` as text, or null if it is unset or secret. */
tm_str config_setting_text(const config_setting *setting, const void *values, tm_arena *arena);
/* What the setting allows, such as "a whole number from 1 to 8". */
const char *config_setting_allowed(const config_setting *setting, int64_t scale, tm_arena *arena);
