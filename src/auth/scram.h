/* The arithmetic of SCRAM (RFC 5802), and the text that both of its sides write and read. */
#pragma once

#include "meta/users.h"

enum { AUTH_RANDOM_TEXT_SIZE = 26 };

typedef struct {
    uint8_t bytes[META_KEY_BYTES_MAX]; /* Zero past the mechanism's meta_key_size. */
} auth_key;

/* A nonce or a salt, in the form of those that Kafka makes. */
typedef struct {
    char text[AUTH_RANDOM_TEXT_SIZE + 1];
} auth_random_text;

/* What a salted password is made from. */
typedef struct {
    config_mechanism scram;
    int32_t iterations;
    tm_bytes salt;
    tm_str password;
    /* For a password that a stranger sent: the stored key that it must give. Otherwise NULL. */
    const uint8_t *expected;
} auth_recipe;

auth_key auth_scram_stretch(const auth_recipe *recipe); /* Takes milliseconds: see stretch.h. */
auth_key auth_scram_hash(config_mechanism scram, tm_bytes data);
auth_key auth_scram_hmac(config_mechanism scram, tm_bytes key, tm_str text);
/* An HMAC under a key of the mechanism's size. */
auth_key auth_scram_sign(config_mechanism scram, const uint8_t *key, tm_str text);
auth_key auth_scram_client_key(config_mechanism scram, const auth_key *salted);
/* Sets the two keys. */
void auth_scram_derive(config_mechanism scram, const auth_key *salted, meta_credential *out);
auth_key auth_key_xor(auth_key a, auth_key b);
/* These two take the same time wherever their arguments differ. */
bool auth_keys_equal(const uint8_t *a, const uint8_t *b);
bool auth_secrets_equal(tm_str a, tm_str b);

void auth_random_bytes(void *out, size_t size);
auth_random_text auth_random_text_new(void);
auth_random_text auth_random_text_from(const auth_key *key);

tm_str auth_base64_encode(tm_bytes bytes, tm_arena *arena);
/* False if it is not base64, or is longer than `capacity`. */
TM_MUST_USE bool auth_base64_decode(tm_str text, uint8_t *out, size_t capacity, size_t *size);
/* The same for exactly one key. */
TM_MUST_USE bool auth_scram_decode_key(config_mechanism scram, tm_str text, auth_key *out);

/* Takes "LETTER=VALUE", and any comma after it, off the message. False if another comes next. */
TM_MUST_USE bool auth_scram_take(tm_str *message, char letter, tm_str *value);
bool auth_scram_is_nonce(tm_str text);
tm_str auth_scram_escape(tm_str name, tm_arena *arena);
tm_str auth_scram_unescape(tm_str name, tm_arena *arena); /* Null if it is malformed. */
