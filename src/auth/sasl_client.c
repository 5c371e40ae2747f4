#include "auth/sasl.h"
#include "config/text.h"

static const char malformed[] = "sent a malformed SASL message";
static const char header[] = "n,,"; /* No channel binding, and no other identity. */
static const char header_in_base64[] = "biws";

static auth_step fail(auth_sasl_client *c, const char *why) {
    c->stage = AUTH_CLIENT_ENDED;
    c->failure = why;
    return AUTH_FAILED;
}

void auth_sasl_client_start(auth_sasl_client *c) {
    const config_login *login = c->login;
    if (login->mechanism == CONFIG_PLAIN) {
        size_t size = login->user.size + login->password.size + 2;
        char *text = tm_arena_alloc(&c->arena, size, 1);
        memcpy(text + 1, login->user.data, login->user.size);
        memcpy(text + 2 + login->user.size, login->password.data, login->password.size);
        c->reply = (tm_str){text, size};
        c->stage = AUTH_CLIENT_FINAL;
        return;
    }
    tm_str user = auth_scram_escape(login->user, &c->arena);
    c->transcript = tm_arena_format(&c->arena, "n=%s,r=%s", user.data, c->nonce.text);
    c->reply = tm_arena_format(&c->arena, "%s%s", header, c->transcript.data);
}

/* r=NONCE,s=SALT,i=ITERATIONS[,EXTENSIONS] */
static auth_step take_first(auth_sasl_client *c, tm_str message) {
    tm_str rest = message, nonce, salt, count;
    uint8_t *bytes = tm_arena_alloc(&c->arena, message.size + 1, 1);
    size_t size = 0;
    int64_t iterations = 0;
    if (!auth_scram_take(&rest, 'r', &nonce) || !auth_scram_take(&rest, 's', &salt) ||
        !auth_scram_take(&rest, 'i', &count) || !auth_scram_is_nonce(nonce) ||
        !auth_base64_decode(salt, bytes, message.size, &size))
        return fail(c, malformed);
    if (!config_starts_with(nonce, c->nonce.text) || nonce.size == strlen(c->nonce.text))
        return fail(c, "answered with another nonce");
    if (!config_parse_integer(count, META_ITERATIONS_MIN, META_ITERATIONS_MAX, &iterations))
        return fail(c, "asked for a number of iterations outside 4096 to 16384");
    c->whole_nonce = tm_arena_str(&c->arena, nonce);
    c->transcript = tm_arena_format(&c->arena, "%s,%.*s,c=%s,r=%s", c->transcript.data,
                                    TM_STR_ARGS(message), header_in_base64, c->whole_nonce.data);
    c->recipe = (auth_recipe){c->login->mechanism, (int32_t)iterations, (tm_bytes){bytes, size},
                              c->login->password};
    c->stage = AUTH_CLIENT_WAITING;
    return AUTH_STRETCH;
}

auth_step auth_sasl_client_stretched(auth_sasl_client *c, const auth_key *salted) {
    TM_ASSERT(c->stage == AUTH_CLIENT_WAITING);
    config_mechanism scram = c->login->mechanism;
    meta_credential keys;
    auth_scram_derive(scram, salted, &keys);
    auth_key proof = auth_key_xor(auth_scram_client_key(scram, salted),
                                  auth_scram_sign(scram, keys.stored_key, c->transcript));
    tm_str text = auth_base64_encode((tm_bytes){proof.bytes, meta_key_size(scram)}, &c->arena);
    c->server_signature = auth_scram_sign(scram, keys.server_key, c->transcript);
    c->reply = tm_arena_format(&c->arena, "c=%s,r=%s,p=%s", header_in_base64, c->whole_nonce.data,
                               text.data);
    c->stage = AUTH_CLIENT_FINAL;
    return AUTH_CONTINUE;
}

/* v=SIGNATURE, which shows that the server knows the credential too. */
static auth_step take_final(auth_sasl_client *c, tm_str message) {
    c->stage = AUTH_CLIENT_ENDED;
    if (c->login->mechanism == CONFIG_PLAIN) return AUTH_DONE;
    tm_str text;
    auth_key signature;
    if (!auth_scram_take(&message, 'v', &text) ||
        !auth_scram_decode_key(c->login->mechanism, text, &signature))
        return fail(c, malformed);
    if (auth_keys_equal(signature.bytes, c->server_signature.bytes)) return AUTH_DONE;
    return fail(c, "could not prove that it knows the password");
}

auth_step auth_sasl_client_take(auth_sasl_client *c, tm_bytes token) {
    tm_str message = {(const char *)token.data, token.size};
    if (token.size > AUTH_TOKEN_BYTES_MAX) return fail(c, malformed);
    if (c->stage == AUTH_CLIENT_FIRST) return take_first(c, message);
    if (c->stage == AUTH_CLIENT_FINAL) return take_final(c, message);
    return fail(c, "sent a SASL message out of turn");
}
