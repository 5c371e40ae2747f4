/* An unknown user is led through the same steps as a known one, and fails at the last. */
#include "auth/sasl.h"
#include "config/text.h"

static const char malformed[] = "the message is malformed";
static const char other_identity[] = "it asks to act as another user";

static auth_step fail(auth_sasl_server *s, const char *why) {
    s->stage = AUTH_SERVER_ENDED;
    s->failure = why;
    return AUTH_FAILED;
}

static auth_step conclude(auth_sasl_server *s, bool matches) {
    if (!s->is_known) return fail(s, "there is no such user for this mechanism");
    if (!matches) return fail(s, "the password is wrong");
    s->stage = AUTH_SERVER_ENDED;
    return AUTH_DONE;
}

static auth_step stretch(auth_sasl_server *s, config_mechanism scram, tm_str password,
                         const uint8_t *expected) {
    const meta_credential *credential = &s->credential;
    s->recipe =
        (auth_recipe){scram, credential->iterations,
                      (tm_bytes){credential->salt, credential->salt_size}, password, expected};
    s->stage = AUTH_SERVER_WAITING;
    return AUTH_STRETCH;
}

/* Like a stored salt, it is the same at each attempt and on every node. */
static void invent_salt(auth_sasl_server *s, const meta_image *image, config_mechanism scram) {
    const tm_uuid secret[] = {image->users_secret, image->cluster_id};
    auth_key key = auth_scram_hmac(scram, (tm_bytes){(uint8_t *)secret, sizeof secret}, s->user);
    auth_random_text salt = auth_random_text_from(&key);
    s->credential =
        (meta_credential){.iterations = META_ITERATIONS_MIN, .salt_size = AUTH_RANDOM_TEXT_SIZE};
    memcpy(s->credential.salt, salt.text, AUTH_RANDOM_TEXT_SIZE);
}

static void look_up(auth_sasl_server *s, auth_accounts accounts, config_mechanism scram) {
    const config_pair *in_file = config_pairs_find(accounts.file_users, s->user);
    const meta_credential *stored =
        meta_user_credential(meta_image_user(accounts.image, s->user), scram);
    invent_salt(s, accounts.image, scram);
    s->is_known = in_file != NULL || stored != NULL;
    if (in_file != NULL) {
        s->file_password = tm_arena_str(&s->arena, in_file->value);
    } else if (stored != NULL) {
        s->credential = *stored;
    }
}

/* [IDENTITY] NUL USER NUL PASSWORD */
static auth_step take_plain(auth_sasl_server *s, auth_accounts accounts, tm_str message) {
    tm_str identity, rest, user, password;
    if (!config_split(message, '\0', &identity, &rest) ||
        !config_split(rest, '\0', &user, &password) || config_user_fault(user) != NULL ||
        config_password_fault(password) != NULL)
        return fail(s, malformed);
    s->user = user;
    if (identity.size > 0 && !tm_str_equal(identity, user)) return fail(s, other_identity);
    const meta_user *stored = meta_image_user(accounts.image, user);
    config_mechanism scram = stored != NULL ? stored->newest : CONFIG_SCRAM_SHA_256;
    look_up(s, accounts, scram);
    s->reply = tm_str_of("");
    if (auth_secrets_equal(password, s->file_password)) return conclude(s, true);
    return stretch(s, scram, password, s->credential.stored_key);
}

/* n,[a=IDENTITY],n=USER,r=NONCE[,EXTENSIONS] */
static auth_step take_first(auth_sasl_server *s, auth_accounts accounts, tm_str message) {
    tm_str binding, rest, identity, bare, user, nonce;
    if (!config_split(message, ',', &binding, &rest) || !config_split(rest, ',', &identity, &bare))
        return fail(s, malformed);
    if (!tm_str_is(binding, "n") && !tm_str_is(binding, "y"))
        return fail(s, config_starts_with(binding, "p=") ? "it needs channel binding" : malformed);
    rest = bare;
    if (!auth_scram_take(&rest, 'n', &user) || !auth_scram_take(&rest, 'r', &nonce) ||
        !auth_scram_is_nonce(nonce))
        return fail(s, malformed);
    tm_str name = auth_scram_unescape(user, &s->arena);
    if (config_user_fault(name) != NULL) return fail(s, malformed);
    s->user = name;
    tm_str wanted = user;
    if (identity.size > 0 && !auth_scram_take(&identity, 'a', &wanted)) return fail(s, malformed);
    if (!tm_str_equal(wanted, user)) return fail(s, other_identity);
    for (tm_str extension; config_next_item(&rest, &extension);) {
        if (config_is_word(extension, "tokenauth=true"))
            return fail(s, "it uses a delegation token, and tidemark has none");
    }

    look_up(s, accounts, s->mechanism);
    const meta_credential *credential = &s->credential;
    tm_str salt =
        auth_base64_encode((tm_bytes){credential->salt, credential->salt_size}, &s->arena);
    s->whole_nonce = tm_arena_format(&s->arena, "%.*s%s", TM_STR_ARGS(nonce), s->nonce.text);
    s->reply = tm_arena_format(&s->arena, "r=%s,s=%s,i=%d", s->whole_nonce.data, salt.data,
                               credential->iterations);
    s->transcript = tm_arena_format(&s->arena, "%.*s,%s", TM_STR_ARGS(bare), s->reply.data);
    s->stage = AUTH_SERVER_FINAL;
    return AUTH_CONTINUE;
}

static auth_step check_proof(auth_sasl_server *s) {
    config_mechanism scram = s->mechanism;
    size_t size = meta_key_size(scram);
    auth_key client_key =
        auth_key_xor(s->proof, auth_scram_sign(scram, s->credential.stored_key, s->transcript));
    auth_key stored_key = auth_scram_hash(scram, (tm_bytes){client_key.bytes, size});
    auth_step step = conclude(s, auth_keys_equal(stored_key.bytes, s->credential.stored_key));
    if (step != AUTH_DONE) return step;
    auth_key signature = auth_scram_sign(scram, s->credential.server_key, s->transcript);
    tm_str text = auth_base64_encode((tm_bytes){signature.bytes, size}, &s->arena);
    s->reply = tm_arena_format(&s->arena, "v=%s", text.data);
    return step;
}

/* librdkafka before 2.6.1 repeats its own nonce in front, which Kafka also lets pass. */
static bool echoes(tm_str nonce, tm_str sent) {
    return nonce.size >= sent.size &&
           tm_str_equal((tm_str){nonce.data + nonce.size - sent.size, sent.size}, sent);
}

/* c=BINDING,r=NONCE[,EXTENSIONS],p=PROOF */
static auth_step take_final(auth_sasl_server *s, tm_str message) {
    const char *comma = memrchr(message.data, ',', message.size);
    if (comma == NULL) return fail(s, malformed);
    tm_str signed_part = {message.data, (size_t)(comma - message.data)};
    tm_str rest = signed_part, last = {comma + 1, message.size - signed_part.size - 1};
    tm_str binding, nonce, proof;
    if (!auth_scram_take(&rest, 'c', &binding) || !auth_scram_take(&rest, 'r', &nonce) ||
        !auth_scram_take(&last, 'p', &proof) ||
        !auth_scram_decode_key(s->mechanism, proof, &s->proof))
        return fail(s, malformed);
    if (!echoes(nonce, s->whole_nonce)) return fail(s, "the nonce is not the one that was sent");
    s->transcript =
        tm_arena_format(&s->arena, "%s,%.*s", s->transcript.data, TM_STR_ARGS(signed_part));
    if (s->file_password.data == NULL) return check_proof(s);
    return stretch(s, s->mechanism, s->file_password, NULL);
}

auth_step auth_sasl_server_take(auth_sasl_server *s, auth_accounts accounts, tm_bytes token) {
    if (s->stage != AUTH_SERVER_FIRST && s->stage != AUTH_SERVER_FINAL)
        return fail(s, "a message came out of turn");
    if (token.size == 0 || token.size > AUTH_TOKEN_BYTES_MAX) return fail(s, malformed);
    tm_str message = tm_arena_str(&s->arena, (tm_str){(const char *)token.data, token.size});
    if (s->mechanism == CONFIG_PLAIN) return take_plain(s, accounts, message);
    if (strlen(message.data) != message.size) return fail(s, malformed);
    return s->stage == AUTH_SERVER_FIRST ? take_first(s, accounts, message)
                                         : take_final(s, message);
}

auth_step auth_sasl_server_stretched(auth_sasl_server *s, const auth_key *salted) {
    TM_ASSERT(s->stage == AUTH_SERVER_WAITING);
    if (s->mechanism != CONFIG_PLAIN) {
        auth_scram_derive(s->mechanism, salted, &s->credential);
        return check_proof(s);
    }
    meta_credential offered;
    auth_scram_derive(s->recipe.scram, salted, &offered);
    return conclude(s, auth_keys_equal(offered.stored_key, s->credential.stored_key));
}
