/* Versions and cipher suites, from the names that Java gives them. */
#include "config/text.h"
#include "net/tls/context.h"
#include "net/tls/stores.h"

/* Java's order, without the suites that lack forward secrecy or AEAD. */
static const char usual_suites[] =
    "TLS_AES_256_GCM_SHA384,TLS_AES_128_GCM_SHA256,TLS_CHACHA20_POLY1305_SHA256,"
    "TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384,TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256,"
    "TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256,TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384,"
    "TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256,TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256";

typedef struct {
    const char *v1_2, *v1_3; /* As OpenSSL takes them. Empty for none. */
} suite_lists;

static tm_rc add_suite(suite_lists *lists, tm_str item, tm_arena *arena, tm_error *err) {
    const char *standard = tm_arena_str(arena, item).data;
    if (tm_str_ends_with(item, "_SCSV")) return TM_OK; /* A signal, and no suite. */
    const char *name = OPENSSL_cipher_name(standard);
    if (strcmp(name, "(NONE)") == 0) {
        tm_fail(err, TM_INVALID, "ssl.cipher.suites has %s, which is not known",
                config_quote(arena, item));
        return tm_hint(err, "Use the standard names, such as TLS_AES_128_GCM_SHA256. "
                            "`openssl ciphers -stdname` lists them.");
    }
    if (strstr(standard, "_NULL_") != NULL || strstr(standard, "_anon_") != NULL)
        return tm_fail(err, TM_INVALID, "ssl.cipher.suites has %s, which is not safe", standard);
    const char **list = strstr(standard, "_WITH_") != NULL ? &lists->v1_2 : &lists->v1_3;
    *list = tm_arena_format(arena, "%s%s%s", *list, **list != '\0' ? ":" : "", name).data;
    return TM_OK;
}

static bool offers(const SSL_CTX *context, tm_str standard) {
    STACK_OF(SSL_CIPHER) *suites = SSL_CTX_get_ciphers(context);
    for (int i = 0; i < sk_SSL_CIPHER_num(suites); i++) {
        const char *name = SSL_CIPHER_standard_name(sk_SSL_CIPHER_value(suites, i));
        if (name != NULL && tm_str_is(standard, name)) return true;
    }
    return false;
}

/* OpenSSL knows the names of suites that it cannot run, and drops those without a word. */
static tm_rc check_none_is_dropped(const SSL_CTX *context, tm_str names, tm_error *err) {
    for (tm_str item; config_next_item(&names, &item);) {
        if (!tm_str_ends_with(item, "_SCSV") && !offers(context, item)) {
            return tm_fail(err, TM_INVALID, "ssl.cipher.suites has %.*s, which this OpenSSL lacks",
                           TM_STR_ARGS(item));
        }
    }
    return TM_OK;
}

static tm_rc choose(SSL_CTX *context, const config_tls *settings, tm_arena *arena, tm_error *err) {
    suite_lists lists = {"", ""};
    tm_str names = tm_str_of(settings->cipher_suites ? settings->cipher_suites : usual_suites);
    for (tm_str item; config_next_item(&names, &item);) TM_TRY(add_suite(&lists, item, arena, err));
    bool has_1_2 = (settings->versions & CONFIG_TLS_1_2) != 0 && lists.v1_2[0] != '\0';
    bool has_1_3 = (settings->versions & CONFIG_TLS_1_3) != 0 && lists.v1_3[0] != '\0';
    if (!has_1_2 && !has_1_3) {
        return tm_fail(err, TM_INVALID,
                       "no version in ssl.enabled.protocols has a suite in ssl.cipher.suites");
    }
    if (SSL_CTX_set_min_proto_version(context, has_1_2 ? TLS1_2_VERSION : TLS1_3_VERSION) != 1 ||
        SSL_CTX_set_max_proto_version(context, has_1_3 ? TLS1_3_VERSION : TLS1_2_VERSION) != 1 ||
        (lists.v1_2[0] != '\0' && SSL_CTX_set_cipher_list(context, lists.v1_2) != 1) ||
        SSL_CTX_set_ciphersuites(context, lists.v1_3) != 1)
        return tm_fail(err, TM_INVALID, "ssl.cipher.suites is refused: %s", tls_library_error());
    return check_none_is_dropped(context, tm_str_of(settings->cipher_suites), err);
}

tm_rc tls_choose_suites(SSL_CTX *context, const config_tls *settings, tm_error *err) {
    tm_arena arena = {0};
    tm_rc rc = choose(context, settings, &arena, err);
    tm_arena_free(&arena);
    return rc;
}
