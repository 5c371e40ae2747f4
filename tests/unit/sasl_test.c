#include "auth/sasl.h"

#include <ctype.h>

#include "base/memory.h"
#include "config/server.h"
#include "support/test.h"

static tm_bytes bytes_of(tm_str text) {
    return (tm_bytes){(const uint8_t *)text.data, text.size};
}

static auth_step client_take(auth_sasl_client *c, tm_str token) {
    auth_step step = auth_sasl_client_take(c, bytes_of(token));
    if (step != AUTH_STRETCH) return step;
    auth_key salted = auth_scram_stretch(&c->recipe);
    return auth_sasl_client_stretched(c, &salted);
}

static auth_step server_take(auth_sasl_server *s, tm_str token) {
    const config_pair users[] = {{tm_str_of("a,b=c"), tm_str_of("pencil")}};
    const meta_image empty = {0};
    auth_step step = auth_sasl_server_take(s, (auth_accounts){{users, 1}, &empty}, bytes_of(token));
    if (step != AUTH_STRETCH) return step;
    auth_key salted = auth_scram_stretch(&s->recipe);
    return auth_sasl_server_stretched(s, &salted);
}

#define RFC_NONCE "rOprNGfwEbeRWgbNEkqO%hvYDpWUa2RaTCAfuxFIlj)hNlF$k0"

TEST(the_client_gives_the_values_of_rfc_7677_and_checks_the_server) {
    const config_login login = {CONFIG_SCRAM_SHA_256, tm_str_of("user"), tm_str_of("pencil")};
    const char *const finals[] = {"v=6rriTRBi23WpRR/wtup+mMhUZUn/dB5nLTJRsjl95G4=",
                                  "v=7rriTRBi23WpRR/wtup+mMhUZUn/dB5nLTJRsjl95G4=", "v=", ""};
    TM_EACH (final, finals, TM_COUNT(finals)) {
        auth_sasl_client c = {&login, {"rOprNGfwEbeRWgbNEkqO"}};
        auth_sasl_client_start(&c);
        assert_string_equal(c.reply.data, "n,,n=user,r=rOprNGfwEbeRWgbNEkqO");
        tm_str offer = tm_str_of("r=" RFC_NONCE ",s=W22ZaJ0SNY7soEsUEjb6gQ==,i=4096");
        assert_int_equal(client_take(&c, offer), AUTH_CONTINUE);
        assert_string_equal(c.reply.data, "c=biws,r=" RFC_NONCE
                                          ",p=dHzbZapWIk4jUhN+Ute9ytag9zjfMHgsqmmiz7AndVQ=");
        assert_int_equal(client_take(&c, tm_str_of(*final)),
                         final == finals ? AUTH_DONE : AUTH_FAILED);
        tm_arena_free(&c.arena);
    }
}

TEST(the_client_refuses_a_weak_costly_or_foreign_offer) {
    const config_login login = {CONFIG_SCRAM_SHA_512, tm_str_of("user"), tm_str_of("pencil")};
    const char *const offers[] = {"r=minex,s=AAAA,i=1",
                                  "r=minex,s=AAAA,i=999999999",
                                  "r=otherx,s=AAAA,i=4096",
                                  "r=mine,s=AAAA,i=4096",
                                  "r=minex,s=!,i=4096",
                                  "v=AAAA",
                                  ""};
    TM_EACH (offer, offers, TM_COUNT(offers)) {
        auth_sasl_client c = {&login, {"mine"}};
        auth_sasl_client_start(&c);
        assert_int_equal(client_take(&c, tm_str_of(*offer)), AUTH_FAILED);
        tm_arena_free(&c.arena);
    }
}

TEST(a_recorded_exchange_cannot_be_replayed) {
    const config_login login = {CONFIG_SCRAM_SHA_512, tm_str_of("a,b=c"), tm_str_of("pencil")};
    auth_sasl_client c = {&login, {"client"}};
    auth_sasl_server first = {login.mechanism, {"once"}}, second = {login.mechanism, {"again"}};
    auth_sasl_client_start(&c);
    assert_int_equal(server_take(&first, c.reply), AUTH_CONTINUE);
    assert_int_equal(server_take(&second, c.reply), AUTH_CONTINUE);
    assert_int_equal(client_take(&c, first.reply), AUTH_CONTINUE);
    assert_int_equal(server_take(&second, c.reply), AUTH_FAILED);
    assert_int_equal(server_take(&first, c.reply), AUTH_DONE);
    assert_true(tm_str_equal(first.user, login.user));
    assert_int_equal(server_take(&first, c.reply), AUTH_FAILED);
    tm_arena_free(&c.arena);
    tm_arena_free(&first.arena);
    tm_arena_free(&second.arena);
}

TEST(the_server_takes_only_well_formed_first_messages) {
    static const struct {
        const char *message;
        auth_step step;
    } cases[] = {
        {"y,a=u,n=u,r=x,future=1", AUTH_CONTINUE},
        {"n,a=admin,n=u,r=x", AUTH_FAILED},
        {"p=tls-unique,,n=u,r=x", AUTH_FAILED},
        {"n,,m=must,n=u,r=x", AUTH_FAILED},
        {"n,,n=u=2,r=x", AUTH_FAILED},
        {"n,,n=,r=x", AUTH_FAILED},
        {"n,,n=u,r=", AUTH_FAILED},
        {"n,,n=u,r=x,tokenauth=true", AUTH_FAILED},
    };
    TM_EACH (one, cases, TM_COUNT(cases)) {
        auth_sasl_server s = {CONFIG_SCRAM_SHA_256, {"nonce"}};
        assert_int_equal(server_take(&s, tm_str_of(one->message)), one->step);
        tm_arena_free(&s.arena);
    }
}

TEST(jaas_is_read_as_java_reads_it) {
    tm_arena arena = {0};
    config_jaas jaas;
    assert_null(
        config_jaas_parse(tm_str_of(" x.PlainLoginModule  Required username = bare\t"
                                    "password='a\"; b' \"user_c d\"=\"\\\"\\\\\\101\\t\" ; "),
                          &arena, &jaas));
    assert_string_equal(jaas.user.data, "bare");
    assert_string_equal(jaas.password.data, "a\"; b");
    assert_int_equal(jaas.users.count, 1);
    assert_string_equal(jaas.users.items->name.data, "c d");
    assert_string_equal(jaas.users.items->value.data, "\"\\A\t");
    const char *const wrong[] = {
        "Krb5LoginModule required;",
        "PlainLoginModule user_a=b;",
        "PlainLoginModule required user_a=\"\";",
        "PlainLoginModule required user_=b;",
        "PlainLoginModule required username=a;",
        "PlainLoginModule required user_a=\"b\\0\";",
        "PlainLoginModule required; PlainLoginModule required;",
        "ScramLoginModule required username=a password=b tokenauth=true;",
    };
    TM_EACH (text, wrong, TM_COUNT(wrong))
        assert_non_null(config_jaas_parse(tm_str_of(*text), &arena, &jaas));
    tm_arena_free(&arena);
}

static void refused(const char *first, const char *second, const char *says) {
    const char *const given[] = {"listeners=SASL_PLAINTEXT://h:1", first, second};
    config_server *config = NULL;
    tm_error err;
    assert_int_equal(config_server_load(NULL, given, TM_COUNT(given), &config, &err), TM_INVALID);
    assert_non_null(strstr(err.message, says));
}

TEST(a_node_that_could_not_log_in_does_not_start) {
    const char *usual = "sasl.jaas.config=ScramLoginModule required username=n password=p;";
    refused("sasl.jaas.config=ScramLoginModule required user_a=b;", "node.id=1", "no username");
    refused(usual, "sasl.mechanism.inter.broker.protocol=PLAIN", "sasl.enabled.mechanisms lacks");
    refused(usual, "sasl.mechanism.inter.broker.protocol=GSSAPI", "must be PLAIN");
    refused(usual, "sasl.enabled.mechanisms=,", "is empty");
    refused("sasl.jaas.config=ScramLoginModule required username=n password=p user_n=q;",
            "node.id=1", "differs");
}

TEST(base64_takes_only_its_own_letters) {
    uint8_t out[3];
    size_t size = 0;
    for (int letter = 0; letter <= UINT8_MAX; letter++) {
        const char text[] = {'A', (char)letter, 'A', 'A'};
        bool is_base64 = isalnum(letter) || letter == '+' || letter == '/';
        assert_int_equal(auth_base64_decode((tm_str){text, sizeof text}, out, sizeof out, &size),
                         is_base64);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_client_gives_the_values_of_rfc_7677_and_checks_the_server),
        cmocka_unit_test(the_client_refuses_a_weak_costly_or_foreign_offer),
        cmocka_unit_test(a_recorded_exchange_cannot_be_replayed),
        cmocka_unit_test(the_server_takes_only_well_formed_first_messages),
        cmocka_unit_test(jaas_is_read_as_java_reads_it),
        cmocka_unit_test(base64_takes_only_its_own_letters),
        cmocka_unit_test(a_node_that_could_not_log_in_does_not_start),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
