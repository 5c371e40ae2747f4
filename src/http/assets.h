/* The console's files, which the build copies into the binary. */
#pragma once

#include <stddef.h>

typedef struct {
    const char *name, *content_type, *data;
    size_t size;
} http_asset;

extern const http_asset http_assets[]; /* Ends with a NULL name. */
