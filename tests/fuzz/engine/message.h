/* Any message of wire/schemas, read and changed through its tables. */
#pragma once

#include "fuzz/engine/steps.h"
#include "wire/field.h"

typedef struct {
    const wire_type *type;
    int16_t version;
    void *value;
} fuzz_message;

/* A place in a message. */
typedef struct {
    const wire_field *field, *parent; /* The parent is NULL at the top. */
    void *at;
    bool is_holder; /* The array or the pointer itself, and not a value in it. */
} fuzz_site;

typedef TM_VEC(fuzz_site) fuzz_sites;

/* Appends those that the version has, each holder before what it holds. */
void fuzz_message_sites(fuzz_message message, fuzz_sites *out);

/* The form of both is an int16 version, and then the message. */
TM_MUST_USE bool fuzz_message_read(const wire_type *type, tm_bytes bytes, tm_arena *arena,
                                   fuzz_message *out);
void fuzz_message_write(fuzz_message message, tm_buf *out);

/* In the newest version, with one element in each array, and the names that the seeds use. */
fuzz_message fuzz_message_sample(const wire_type *type, tm_arena *arena);
void *fuzz_element_sample(const wire_field *field, tm_arena *arena);

/* Takes words such as `acks=-1 configs.name=segment.ms replicas=0,1 topics=null members=[]`. Each
 * sets every field of that name, of which there must be one. */
void fuzz_message_set(fuzz_message message, const char *words, tm_arena *arena);
/* The first value of that name, or NULL. */
void *fuzz_message_find(fuzz_message message, const char *name);

const wire_api *fuzz_api_with_key(int16_t key);   /* Or NULL. */
const wire_type *fuzz_peer_with_key(int16_t key); /* Or NULL. */
const wire_type *fuzz_type_named(const char *name);
