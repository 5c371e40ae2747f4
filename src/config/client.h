/* The file of --command-config: Kafka's client properties, of which a command needs few. */
#pragma once

#include "config/security.h"

typedef struct {
    config_security security;
    const char *bootstrap_servers; /* Or NULL. */
    const char *const *warnings;   /* About what has no effect. Safe to print. */
    size_t warning_count;
} config_client;

/* All of `out` lives in `arena`. */
TM_MUST_USE tm_rc config_client_load(const char *path, tm_arena *arena, config_client *out,
                                     tm_error *err);
