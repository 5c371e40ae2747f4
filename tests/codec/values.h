/* Any generated struct as JSON, by its field names, and back. Bytes and UUIDs are hex. */
#pragma once

#include <jansson.h>

#include "wire/wire.h"

json_t *hex_of(tm_bytes bytes);
tm_bytes bytes_of(const json_t *hex, tm_arena *arena);

json_t *struct_to_json(const wire_type *type, const void *value);
/* Fields that `json` leaves out get their defaults. */
void struct_from_json(const wire_type *type, const json_t *json, tm_arena *arena, void *out);
/* One line for each field that the version has, in wire order, nested ones too. */
void struct_describe(const wire_type *type, int16_t version, const char *path, json_t *lines);
