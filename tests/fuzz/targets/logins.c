/* Both sides of SASL, and the settings that say who somebody is. */
#include "fuzz/targets/logins.h"

#include "auth/sasl.h"
#include "config/text.h"
#include "fuzz/engine/contain.h"
#include "meta/edit.h"

enum { ACCOUNTS = 2, TURNS_MAX = 3 };

/* The first is in the node's file, and the second in the metadata. */
static const config_pair accounts[ACCOUNTS] = {{{"ann", 3}, {"first", 5}},
                                               {{"b=,b", 4}, {"second", 6}}};

typedef struct {
    config_login login;
    auth_accounts known;
    auth_sasl_server server;
    auth_sasl_client client;
    auth_step server_step, client_step;
} conversation;

static const meta_image *image_with(config_pair user) {
    meta_image *draft = meta_image_edit(&(meta_image){0});
    for (config_mechanism scram = CONFIG_SCRAM_SHA_256; scram <= CONFIG_SCRAM_SHA_512; scram++) {
        meta_credential credential = {META_ITERATIONS_MIN, 4, "salt"};
        auth_key salted = fuzz_stretch((auth_recipe){
            scram, credential.iterations, {credential.salt, credential.salt_size}, user.value});
        auth_scram_derive(scram, &salted, &credential);
        meta_image_put_credential(draft, user.name, scram, &credential);
    }
    return draft;
}

static void begin(conversation *c, auth_accounts known, uint8_t choice, config_pair account) {
    config_mechanism mechanism = choice % CONFIG_MECHANISM_COUNT;
    *c = (conversation){{mechanism, account.name, account.value},
                        known,
                        {mechanism, {"servernonceservernonce0123"}},
                        {&c->login, {FUZZ_NONCE}}};
    auth_sasl_client_start(&c->client);
}

static void end(conversation *c) {
    tm_arena_free(&c->server.arena);
    tm_arena_free(&c->client.arena);
}

static void tell_server(conversation *c, tm_bytes token) {
    c->server_step = auth_sasl_server_take(&c->server, c->known, token);
    if (c->server_step == AUTH_STRETCH) {
        auth_key salted = fuzz_stretch(c->server.recipe);
        c->server_step = auth_sasl_server_stretched(&c->server, &salted);
    }
    if (c->server_step == AUTH_FAILED) fuzz_require_printable(c->server.failure);
}

static void tell_client(conversation *c, tm_bytes token) {
    c->client_step = auth_sasl_client_take(&c->client, token);
    if (c->client_step == AUTH_STRETCH) {
        auth_key salted = fuzz_stretch(c->client.recipe);
        c->client_step = auth_sasl_client_stretched(&c->client, &salted);
    }
    if (c->client_step == AUTH_FAILED) fuzz_require_printable(c->client.failure);
}

/* With nobody in between. Writes the tokens down, if `input` is not NULL. */
static bool converse(conversation *c, tm_buf *input) {
    for (int turn = 0; turn < TURNS_MAX && c->client_step == AUTH_CONTINUE; turn++) {
        tm_bytes question = fuzz_bytes(c->client.reply);
        tell_server(c, question);
        if (c->server_step == AUTH_FAILED) return false;
        tell_client(c, fuzz_bytes(c->server.reply));
        if (input == NULL) continue;
        fuzz_step_write(input, (fuzz_step){LOGINS_TO_SERVER, 0, question});
        fuzz_step_write(input, (fuzz_step){LOGINS_TO_CLIENT, 0, fuzz_bytes(c->server.reply)});
    }
    return c->server_step == AUTH_DONE && c->client_step == AUTH_DONE;
}

/* The fuzzer cannot sign, so it can only repeat what the true client or server once said. */
static void require_earned(const conversation *c, tm_str user, tm_str transcript, tm_str token) {
    const config_pair *account = config_pairs_find((config_pairs){accounts, ACCOUNTS}, user);
    FUZZ_REQUIRE(account != NULL);
    if (c->login.mechanism == CONFIG_PLAIN) {
        const char *last = memrchr(token.data, '\0', token.size);
        FUZZ_REQUIRE(last != NULL);
        tm_str password = {last + 1, token.size - (size_t)(last + 1 - token.data)};
        FUZZ_REQUIRE(tm_str_equal(password, account->value));
        return;
    }
    conversation honest;
    begin(&honest, c->known, c->login.mechanism, *account);
    FUZZ_REQUIRE(converse(&honest, NULL) && tm_str_equal(transcript, honest.server.transcript));
    end(&honest);
}

static void check_new_user(fuzz_step step) {
    config_pair user;
    if (!config_split(fuzz_text(step.payload), '\0', &user.name, &user.value) ||
        config_user_fault(user.name) != NULL || config_password_fault(user.value) != NULL)
        return;
    auth_accounts known = {.image = image_with(user)};
    conversation c;
    begin(&c, known, step.argument, user);
    FUZZ_REQUIRE(converse(&c, NULL) && tm_str_equal(c.server.user, user.name));
    end(&c);
    user.value.size--;
    begin(&c, known, step.argument, user);
    FUZZ_REQUIRE(!converse(&c, NULL) && c.server_step == AUTH_FAILED);
    end(&c);
    meta_image_unref(known.image);
}

static void check_jaas(tm_str text) {
    tm_arena arena = {0};
    config_jaas jaas;
    const char *fault = config_jaas_parse(text, &arena, &jaas);
    if (fault != NULL) {
        fuzz_require_printable(fault);
    } else {
        FUZZ_REQUIRE((jaas.user.data == NULL) == (jaas.password.data == NULL));
        TM_EACH (user, jaas.users.items, jaas.users.count) {
            FUZZ_REQUIRE(config_user_fault(user->name) == NULL);
            FUZZ_REQUIRE(config_password_fault(user->value) == NULL);
        }
    }
    tm_arena_free(&arena);
}

static auth_accounts usual_accounts(void) {
    static const meta_image *image;
    if (image == NULL) image = image_with(accounts[1]);
    return (auth_accounts){{accounts, 1}, image};
}

static config_pair account_of(uint8_t choice) {
    return accounts[choice / CONFIG_MECHANISM_COUNT % ACCOUNTS];
}

static void run(const fuzz_step *steps, size_t count) {
    conversation c;
    begin(&c, usual_accounts(), 0, accounts[0]);
    TM_EACH (step, steps, count) {
        tm_str text = fuzz_text(step->payload);
        if (step->kind == LOGINS_ACCOUNT) {
            end(&c);
            begin(&c, usual_accounts(), step->argument, account_of(step->argument));
        } else if (step->kind == LOGINS_TO_SERVER) {
            tell_server(&c, step->payload);
            if (c.server_step == AUTH_DONE)
                require_earned(&c, c.server.user, c.server.transcript, text);
        } else if (step->kind == LOGINS_TO_CLIENT) {
            tell_client(&c, step->payload);
            if (c.client_step == AUTH_DONE && c.login.mechanism != CONFIG_PLAIN)
                require_earned(&c, c.login.user, c.client.transcript, text);
        } else if (step->kind == LOGINS_NEW_USER) {
            check_new_user(*step);
        } else if (step->kind == LOGINS_JAAS) {
            check_jaas(text);
        } else if (step->kind == LOGINS_NAME_RULES) {
            logins_check_name_rules(text);
        } else if (step->kind == LOGINS_PEM) {
            logins_check_pem(step->payload);
        } else if (step->kind == LOGINS_HTTP) {
            logins_check_http(text, (config_pairs){accounts, ACCOUNTS}, usual_accounts().image);
        }
    }
    logins_dial(&c.login, steps, count);
    end(&c);
}

static const char *const jaas_texts[] = {
    "org.apache.kafka.common.security.plain.PlainLoginModule required username=\"ann\" "
    "password=\"fi\\\"rst\" /* others */ user_ann=\"first\" user_bob='second';",
    "org.apache.kafka.common.security.scram.ScramLoginModule required\n username=ann // name\n"
    "password=first;",
};

static void seed_dialing(fuzz_seeds *out, const config_login *login, const tm_buf *tokens) {
    tm_buf input = {0};
    fuzz_steps steps = fuzz_steps_read(tm_buf_bytes(tokens), LOGINS_KIND_COUNT);
    fuzz_step_write(&input, steps.items[0]);
    logins_write_answer(&input, NULL);
    TM_EACH (step, steps.items, steps.count) {
        tm_str token = fuzz_text(step->payload);
        if (step->kind == LOGINS_TO_CLIENT) logins_write_answer(&input, &token);
    }
    fuzz_steps_free(&steps);
    steps = fuzz_steps_read(tm_buf_bytes(&input), LOGINS_KIND_COUNT);
    FUZZ_REQUIRE(logins_dial(login, steps.items, steps.count));
    fuzz_steps_free(&steps);
    fuzz_seeds_add(out, &input);
}

static void seed(fuzz_seeds *out) {
    static const char new_user[] = "c\xc3\xa9=2C,\0third";
    for (int choice = 0; choice < ACCOUNTS * CONFIG_MECHANISM_COUNT; choice++) {
        tm_buf input = {0};
        conversation c;
        fuzz_step_write(&input, (fuzz_step){LOGINS_ACCOUNT, choice});
        begin(&c, usual_accounts(), choice, account_of(choice));
        FUZZ_REQUIRE(converse(&c, &input));
        seed_dialing(out, &c.login, &input);
        end(&c);
        fuzz_seeds_add(out, &input);
        fuzz_seeds_add_step(
            out,
            (fuzz_step){LOGINS_NEW_USER, choice, {(const uint8_t *)new_user, sizeof new_user - 1}});
    }
    TM_EACH (text, jaas_texts, TM_COUNT(jaas_texts))
        fuzz_seeds_add_step(out, (fuzz_step){LOGINS_JAAS, 0, fuzz_bytes(tm_str_of(*text))});
    logins_seed_certificates(out);
    logins_seed_http(out, (config_pairs){accounts, ACCOUNTS}, usual_accounts().image);
}

const fuzz_target fuzz_logins = {"logins", LOGINS_KIND_COUNT, run, seed, logins_answer_shape};
