/* The tables that tools/codegen writes for each schema, and that the decoder and encoder walk. */
#pragma once

#include "base/frame.h"
#include "base/uuid.h"

enum { WIRE_NEVER_FLEXIBLE = INT16_MAX };

/* Record batches. Decoding sets `bytes`; encoding writes `bytes`, then splices in `region`. */
typedef struct {
    tm_bytes bytes;
    tm_region region; /* Borrowed: the frame takes a reference of its own. */
} wire_records;

typedef enum {
    WIRE_KIND_BOOL,
    WIRE_KIND_INT8,
    WIRE_KIND_INT16,
    WIRE_KIND_UINT16,
    WIRE_KIND_INT32,
    WIRE_KIND_UINT32,
    WIRE_KIND_INT64,
    WIRE_KIND_UINT64,
    WIRE_KIND_FLOAT64,
    WIRE_KIND_UUID,
    WIRE_KIND_STRING,
    WIRE_KIND_BYTES,
    WIRE_KIND_RECORDS,
    WIRE_KIND_STRUCT,
} wire_kind;

typedef enum {
    WIRE_ROLE_STRUCT, /* Only ever part of a message. */
    WIRE_ROLE_MESSAGE,
    WIRE_ROLE_PEER,
    WIRE_ROLE_REQUEST,
    WIRE_ROLE_RESPONSE,
} wire_role;

typedef struct {
    int16_t min, max;
} wire_versions;

typedef struct wire_type wire_type;

typedef struct {
    const char *name;
    const wire_type *type; /* Of a struct. */
    wire_kind kind;        /* Of the value, or of each element. */
    wire_versions versions, nullable;
    uint16_t offset;
    int16_t tag; /* -1 for none. */
    bool is_array;
} wire_field;

struct wire_type {
    const char *name;
    const wire_field *fields; /* The untagged in wire order, then the tagged by tag. */
    const void *defaults;
    size_t size;
    uint16_t field_count, untagged_count;
    wire_role role;
    /* Of whole messages. The key is -1 for one that is stored. */
    int16_t key, version_min, version_max, flexible_from;
};

typedef struct {
    const char *name; /* As Kafka spells it: "ListOffsets". */
    int16_t key, version_min, version_max, flexible_from;
    const wire_type *request, *response;
} wire_api;
