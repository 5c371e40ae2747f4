#include <openssl/err.h>
#include <openssl/pem.h>

#include "config/text.h"
#include "fuzz/targets/logins.h"
#include "net/tls/name_rules.h"
#include "net/tls/stores.h"

void logins_check_name_rules(tm_str text) {
    tm_arena arena = {0};
    tm_str source = text, subject = tm_str_of("CN=app");
    config_split(text, '\0', &source, &subject);
    char problem[200] = "";
    tls_name_rules *rules =
        tls_name_rules_parse(tm_arena_str(&arena, source).data, problem, sizeof problem);
    FUZZ_REQUIRE((rules == NULL) == (problem[0] != '\0'));
    fuzz_require_printable(problem);
    if (rules != NULL) {
        free(tls_name_rules_apply(rules, tm_arena_str(&arena, subject).data));
        tls_name_rules_free(rules);
    }
    tm_arena_free(&arena);
}

static bool read_pem(tm_bytes content, tls_store *store) {
    tls_store_access access = {.password_setting = "password", .wants_key = true};
    tm_error err;
    *store = (tls_store){.certificates = sk_X509_new_null()};
    bool reads = tls_is_pem(content) && tls_pem_read(content, &access, store, &err) == TM_OK;
    ERR_clear_error();
    return reads;
}

void logins_check_pem(tm_bytes content) {
    tls_store store;
    bool reads = read_pem(content, &store);
    FUZZ_REQUIRE(!reads || (store.key != NULL) == (store.key_count > 0));
    tls_store_free(&store);
}

static void seed_pem(fuzz_seeds *out) {
    static const uint8_t secret[32];
    EVP_PKEY *key = EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, NULL, secret, sizeof secret);
    X509 *certificate = X509_new();
    BIO *text = BIO_new(BIO_s_mem());
    ASN1_TIME_set(X509_getm_notBefore(certificate), 0);
    ASN1_TIME_set(X509_getm_notAfter(certificate), 0);
    FUZZ_REQUIRE(X509_set_pubkey(certificate, key) && X509_sign(certificate, key, NULL) &&
                 PEM_write_bio_PrivateKey(text, key, NULL, NULL, 0, NULL, NULL) &&
                 PEM_write_bio_X509(text, certificate));
    char *data = NULL;
    size_t size = (size_t)BIO_get_mem_data(text, &data);
    tm_bytes content = {(const uint8_t *)data, size};
    tls_store store;
    FUZZ_REQUIRE(read_pem(content, &store) && sk_X509_num(store.certificates) == 1);
    fuzz_seeds_add_step(out, (fuzz_step){LOGINS_PEM, 0, content});
    tls_store_free(&store);
    BIO_free(text);
    X509_free(certificate);
    EVP_PKEY_free(key);
}

void logins_seed_certificates(fuzz_seeds *out) {
    static const char rules[] = "RULE:^CN=(.*?),OU=a\\/b$/$1/L, RULE:^CN=(\\w+),O=(.*)$/$1@$2/U,"
                                "DEFAULT\0CN=app,O=Shop";
    fuzz_seeds_add_step(
        out, (fuzz_step){LOGINS_NAME_RULES, 0, {(const uint8_t *)rules, sizeof rules - 1}});
    seed_pem(out);
}
