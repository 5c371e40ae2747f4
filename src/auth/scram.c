#include "auth/scram.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <sodium/utils.h>

#include "base/memory.h"
#include "config/text.h"

/* With sound arguments, OpenSSL fails here only for lack of memory. */
static void require(bool succeeded) {
    TM_ASSERT(succeeded);
}

static const EVP_MD *digest_of(config_mechanism scram) {
    return scram == CONFIG_SCRAM_SHA_256 ? EVP_sha256() : EVP_sha512();
}

auth_key auth_scram_stretch(const auth_recipe *recipe) {
    auth_key salted = {0};
    require(PKCS5_PBKDF2_HMAC(recipe->password.data, (int)recipe->password.size, recipe->salt.data,
                              (int)recipe->salt.size, recipe->iterations, digest_of(recipe->scram),
                              (int)meta_key_size(recipe->scram), salted.bytes) == 1);
    return salted;
}

auth_key auth_scram_hash(config_mechanism scram, tm_bytes data) {
    auth_key hash = {0};
    require(EVP_Digest(data.data, data.size, hash.bytes, NULL, digest_of(scram), NULL) == 1);
    return hash;
}

auth_key auth_scram_hmac(config_mechanism scram, tm_bytes key, tm_str text) {
    auth_key code = {0};
    require(HMAC(digest_of(scram), key.data, (int)key.size, (const uint8_t *)text.data, text.size,
                 code.bytes, NULL) != NULL);
    return code;
}

auth_key auth_scram_sign(config_mechanism scram, const uint8_t *key, tm_str text) {
    return auth_scram_hmac(scram, (tm_bytes){key, meta_key_size(scram)}, text);
}

auth_key auth_scram_client_key(config_mechanism scram, const auth_key *salted) {
    return auth_scram_sign(scram, salted->bytes, tm_str_of("Client Key"));
}

void auth_scram_derive(config_mechanism scram, const auth_key *salted, meta_credential *out) {
    auth_key client = auth_scram_client_key(scram, salted);
    auth_key stored = auth_scram_hash(scram, (tm_bytes){client.bytes, meta_key_size(scram)});
    auth_key server = auth_scram_sign(scram, salted->bytes, tm_str_of("Server Key"));
    memcpy(out->stored_key, stored.bytes, sizeof stored.bytes);
    memcpy(out->server_key, server.bytes, sizeof server.bytes);
}

auth_key auth_key_xor(auth_key a, auth_key b) {
    for (size_t at = 0; at < sizeof a.bytes; at++) a.bytes[at] ^= b.bytes[at];
    return a;
}

bool auth_keys_equal(const uint8_t *a, const uint8_t *b) {
    return CRYPTO_memcmp(a, b, META_KEY_BYTES_MAX) == 0;
}

bool auth_secrets_equal(tm_str a, tm_str b) {
    auth_key left = auth_scram_hash(CONFIG_SCRAM_SHA_256, (tm_bytes){(uint8_t *)a.data, a.size});
    auth_key right = auth_scram_hash(CONFIG_SCRAM_SHA_256, (tm_bytes){(uint8_t *)b.data, b.size});
    return auth_keys_equal(left.bytes, right.bytes);
}

void auth_random_bytes(void *out, size_t size) {
    require(RAND_bytes(out, (int)size) == 1);
}

auth_random_text auth_random_text_from(const auth_key *key) {
    static const char digits[] = "0123456789abcdefghijklmnopqrstuvwxyz";
    auth_random_text out = {0};
    for (size_t at = 0; at < AUTH_RANDOM_TEXT_SIZE; at++)
        out.text[at] = digits[key->bytes[at] % (sizeof digits - 1)];
    return out;
}

auth_random_text auth_random_text_new(void) {
    auth_key key;
    auth_random_bytes(key.bytes, sizeof key.bytes);
    return auth_random_text_from(&key);
}

tm_str auth_base64_encode(tm_bytes bytes, tm_arena *arena) {
    size_t room = sodium_base64_encoded_len(bytes.size, sodium_base64_VARIANT_ORIGINAL);
    return tm_str_of(sodium_bin2base64(tm_arena_alloc(arena, room, 1), room, bytes.data, bytes.size,
                                       sodium_base64_VARIANT_ORIGINAL));
}

bool auth_base64_decode(tm_str text, uint8_t *out, size_t capacity, size_t *size) {
    TM_EACH (letter, text.data, text.size) {
        if ((uint8_t)*letter > '~') return false; /* libsodium 1.0.18 reads these as "/". */
    }
    return sodium_base642bin(out, capacity, text.data, text.size, NULL, size, NULL,
                             sodium_base64_VARIANT_ORIGINAL) == 0;
}

bool auth_scram_decode_key(config_mechanism scram, tm_str text, auth_key *out) {
    size_t size = 0;
    *out = (auth_key){0};
    return auth_base64_decode(text, out->bytes, sizeof out->bytes, &size) &&
           size == meta_key_size(scram);
}

bool auth_scram_take(tm_str *message, char letter, tm_str *value) {
    if (message->size < 2 || message->data[0] != letter || message->data[1] != '=') return false;
    tm_str rest = {message->data + 2, message->size - 2};
    if (!config_split(rest, ',', value, message)) {
        *value = rest;
        *message = (tm_str){rest.data + rest.size, 0};
    }
    return true;
}

bool auth_scram_is_nonce(tm_str text) {
    TM_EACH (letter, text.data, text.size) {
        if ((uint8_t)*letter <= ' ' || (uint8_t)*letter > '~') return false;
    }
    return text.size > 0;
}

tm_str auth_scram_escape(tm_str name, tm_arena *arena) {
    char *start = tm_arena_alloc(arena, 3 * name.size + 1, 1), *end = start;
    TM_EACH (letter, name.data, name.size) {
        if (*letter == ',' || *letter == '=') {
            end = stpcpy(end, *letter == ',' ? "=2C" : "=3D");
        } else {
            *end++ = *letter;
        }
    }
    return (tm_str){start, (size_t)(end - start)};
}

tm_str auth_scram_unescape(tm_str name, tm_arena *arena) {
    char *text = tm_arena_alloc(arena, name.size + 1, 1);
    size_t size = 0;
    for (size_t at = 0; at < name.size; at++) {
        char letter = name.data[at];
        if (letter == '=') {
            tm_str rest = {name.data + at, name.size - at};
            if (config_starts_with(rest, "=2C")) {
                letter = ',';
            } else if (!config_starts_with(rest, "=3D")) {
                return (tm_str){0};
            }
            at += 2;
        }
        text[size++] = letter;
    }
    return (tm_str){text, size};
}
