/* Java's properties syntax, in the encodings that editors save: UTF-8 and UTF-16 with or without a
 * byte order mark, and ISO 8859-1. Names and values come out as UTF-8. */
#pragma once

#include "base/arena.h"
#include "base/buf.h"
#include "base/error.h"
#include "base/memory.h"

enum { CONFIG_FILE_BYTES_MAX = 1 << 20, CONFIG_PROPERTIES_MAX = 4096 };

typedef struct config_property {
    tm_str name, value; /* Trimmed, and NUL-terminated. */
    const char *where;  /* "FILE:LINE", a variable's name or "--override". Safe to print. */
    bool is_override;   /* Not from the file. */
    bool is_variable;
} config_property;

typedef TM_VEC(config_property) config_properties;

/* Each appends to `out`, in the order given. The text lives in `arena`. */
TM_MUST_USE tm_rc config_properties_add(config_properties *out, config_property property,
                                        tm_error *err);
TM_MUST_USE tm_rc config_properties_parse(tm_bytes content, const char *path, tm_arena *arena,
                                          config_properties *out, tm_error *err);
TM_MUST_USE tm_rc config_properties_read(const char *path, tm_arena *arena, config_properties *out,
                                         tm_error *err);
TM_MUST_USE tm_rc config_properties_add_override(const char *override, tm_arena *arena,
                                                 config_properties *out, tm_error *err);

/* The last of that name, which is the one that counts, or NULL. */
const config_property *config_properties_find(const config_property *properties, size_t count,
                                              const char *name);

/* Appends a line that reads back as this name and value. */
void config_properties_format(tm_buf *out, tm_str name, tm_str value);
