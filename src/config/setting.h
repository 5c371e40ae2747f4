/* Settings are table rows. One row feeds parsing, checking, DescribeConfigs and the manual. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

/* The numbers are those of DescribeConfigs. */
typedef enum {
    CONFIG_BOOLEAN = 1, /* Stored as bool. */
    CONFIG_STRING = 2,  /* As const char *, or with `choices` as the int32_t index of the choice. */
    CONFIG_INT = 3,     /* As int32_t. */
    CONFIG_LONG = 5,    /* As int64_t. */
    CONFIG_LIST = 7,    /* As const char *, with its commas. */
} config_type;

/* Another name for a setting, which counts only when the ones before it are not given. */
typedef struct {
    const char *name;
    int64_t scale; /* What one of its units is worth, such as an hour in ms. Zero for the same. */
} config_alias;

typedef struct {
    const char *name;
    const char *broker_name; /* For a topic's setting: the broker's one that gives its default. */
    config_alias alias;      /* Of the broker's name. */
    config_type type;
    size_t offset;       /* Of its field in config_server, or in config_topic. */
    const char *initial; /* The default, or NULL if it is worked out or there is none. */
    const char *unset;   /* With no `initial`: what then happens, for the manual. */
    int64_t min, max;
    bool zero_is_off;           /* Zero is allowed too, below `min`. */
    const char *const *choices; /* Ends with NULL. */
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

config_table config_server_settings(void);
config_table config_topic_settings(void);

/* Appends what the setting allows, such as "a whole number from 1 to 8". */
void config_setting_format_allowed(const config_setting *setting, tm_buf *out);
