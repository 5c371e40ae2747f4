/* Settings as DescribeConfigs reports them: every one that is honoured, with where it came from. */
#pragma once

#include "config/server.h"

/* The numbers are those of DescribeConfigs. */
/* Whose settings a request means, by Kafka's numbers. */
enum { CONFIG_TOPIC_RESOURCE = 2, CONFIG_BROKER_RESOURCE = 4, CONFIG_GROUP_RESOURCE = 32 };

typedef enum {
    CONFIG_FROM_TOPIC = 1,
    CONFIG_FROM_BROKER = 2,  /* Set for this broker while it ran, */
    CONFIG_FROM_CLUSTER = 3, /* or for all of them. */
    CONFIG_FROM_FILE = 4,    /* Or from an override on the command line. */
    CONFIG_FROM_DEFAULT = 5,
} config_source;

typedef struct {
    tm_str name, value;
    config_source source;
} config_synonym;

enum { CONFIG_SYNONYMS_MAX = 5 + CONFIG_ALIASES_MAX };

typedef struct {
    tm_str name;
    tm_str value; /* Null if it has none. */
    config_source source;
    config_type type;
    bool read_only; /* It changes only with a restart. */
    tm_str help;
    config_synonym synonyms[CONFIG_SYNONYMS_MAX]; /* The one in effect comes first. */
    int32_t synonym_count;
} config_entry;

typedef struct {
    config_entry *items;
    size_t count;
} config_entries;

/* Where a broker's settings come from. `config` has the changes applied. */
typedef struct {
    const config_server *config;
    config_pairs cluster, broker;
} config_layers;

/* The results live in `arena`, and may point into the other arguments. */
config_entries config_describe_server(const config_layers *layers, tm_arena *arena);
config_entries config_describe_topic(const config_layers *layers, config_pairs overrides,
                                     tm_arena *arena);
/* Only what has been set for all brokers. */
config_entries config_describe_cluster(config_pairs cluster, tm_arena *arena);

/* Whether a property of this name holds a secret, whatever listener or mechanism it is for. */
bool config_names_a_secret(tm_str name);
