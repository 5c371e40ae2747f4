/* What brokers and users wrote, made fit for a terminal or for JSON. */
#pragma once

#include <jansson.h>

#include "base/arena.h"
#include "base/buf.h"

/* Shows as \xNN each byte that could act on a terminal or end a line, or is not UTF-8. */
void admin_append_printable(tm_buf *out, tm_str text);
const char *admin_printable(tm_arena *arena, tm_str text);

const char *admin_plural(int64_t count);                                   /* "s" or "". */
const char *admin_bytes_text(tm_arena *arena, int64_t bytes);              /* "1.5 MiB". */
tm_str admin_join_ids(tm_arena *arena, const int32_t *ids, int32_t count); /* "1,2,3". */

json_t *admin_json_text(tm_str text);      /* Null stays null; what is not UTF-8 is escaped. */
json_t *admin_json_offset(int64_t offset); /* A negative one is null. */
json_t *admin_json_ids(const int32_t *ids, int32_t count);
void admin_append_json(tm_buf *out, const json_t *value, size_t flags); /* jansson's flags. */
