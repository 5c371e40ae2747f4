/* The users that the metadata holds. Only what checks a password is kept, never the password. */
#pragma once

#include "base/error.h"
#include "config/sasl.h"
#include "meta/image.h"

enum {
    META_USERS_MAX = 20000,
    META_SALT_BYTES_MAX = 128,
    META_KEY_BYTES_MAX = 64,
    META_ITERATIONS_MIN = 4096, /* Kafka's bounds. */
    META_ITERATIONS_MAX = 16384,
};

typedef struct {
    int32_t iterations; /* Zero if there is no such credential. */
    size_t salt_size;
    uint8_t salt[META_SALT_BYTES_MAX];
    uint8_t stored_key[META_KEY_BYTES_MAX], server_key[META_KEY_BYTES_MAX];
} meta_credential;

typedef struct {
    tm_str name;             /* NUL-terminated. */
    config_mechanism newest; /* Of the credentials that it has, the one set last. */
    meta_credential sha_256, sha_512;
} meta_user;

static inline bool meta_is_scram(int mechanism) {
    return mechanism == CONFIG_SCRAM_SHA_256 || mechanism == CONFIG_SCRAM_SHA_512;
}
static inline size_t meta_key_size(config_mechanism scram) {
    return scram == CONFIG_SCRAM_SHA_256 ? 32 : 64;
}

/* Each is NULL if there is none. */
const meta_user *meta_image_user(const meta_image *image, tm_str name);
/* In order of name. NULL gives the first. */
const meta_user *meta_image_next_user(const meta_image *image, const meta_user *previous);
const meta_credential *meta_user_credential(const meta_user *user, config_mechanism scram);

/* Sets a credential, or with NULL removes it. A user exists while it has one. */
void meta_image_put_credential(meta_image *draft, tm_str name, config_mechanism scram,
                               const meta_credential *credential);

/* For records. `before` is NULL in a snapshot. */
struct wire_meta_record_users;
void meta_users_write(const meta_image *before, const meta_image *after, tm_arena *arena,
                      struct wire_meta_record_users *record);
TM_MUST_USE tm_rc meta_users_read(meta_image *draft, const struct wire_meta_record_users *record,
                                  tm_error *err);
