/* PEM, also as a properties file leaves it: with its lines joined. */
#include <ctype.h>
#include <openssl/pem.h>

#include "net/tls/stores.h"

enum { LINE_BYTES = 64 };

static const char begin_mark[] = "-----BEGIN ", end_mark[] = "-----END ", dashes[] = "-----";

static const char *find(const char *from, const char *end, const char *mark) {
    return from != NULL ? memmem(from, (size_t)(end - from), mark, strlen(mark)) : NULL;
}

bool tls_is_pem(tm_bytes content) {
    const char *text = (const char *)content.data;
    return find(text, text + content.size, begin_mark) != NULL;
}

/* The block in the lines that OpenSSL insists on. One with headers has kept its own. */
static BIO *rewrap(tm_str label, tm_str body) {
    BIO *block = BIO_new(BIO_s_secmem());
    BIO_printf(block, "%s%.*s%s", begin_mark, TM_STR_ARGS(label), dashes);
    if (memchr(body.data, ':', body.size) != NULL) {
        BIO_write(block, body.data, (int)body.size);
    } else {
        for (size_t i = 0, kept = 0; i < body.size; i++) {
            if (body.data[i] == '\\') { /* Such as the \n that a variable leaves as it was typed. */
                i++;
                continue;
            }
            if (isspace((unsigned char)body.data[i])) continue;
            if (kept++ % LINE_BYTES == 0) BIO_puts(block, "\n");
            BIO_write(block, &body.data[i], 1);
        }
        BIO_puts(block, "\n");
    }
    BIO_printf(block, "%s%.*s%s\n", end_mark, TM_STR_ARGS(label), dashes);
    return block;
}

typedef struct {
    const char *password;
    bool was_asked;
} prompt;

/* Without this, OpenSSL would ask on the terminal. */
static int give_password(char *out, int size, int writing TM_UNUSED, void *context) {
    prompt *p = context;
    p->was_asked = true;
    if (p->password == NULL || strlen(p->password) > (size_t)size) return -1;
    memcpy(out, p->password, strlen(p->password));
    return (int)strlen(p->password);
}

static tm_rc read_key(BIO *block, const tls_store_access *access, tls_store *out, tm_error *err) {
    if (out->key_count++ > 0) return TM_OK;
    prompt p = {access->key_password != NULL ? access->key_password : access->password};
    BIO_set_flags(block, BIO_FLAGS_NONCLEAR_RST); /* A reset then only rewinds. */
    out->key = PEM_read_bio_PrivateKey(block, NULL, give_password, &p);
    OSSL_PROVIDER *legacy = NULL;
    if (out->key == NULL && p.was_asked && tls_load_old_ciphers(&legacy)) {
        (void)BIO_reset(block);
        out->key = PEM_read_bio_PrivateKey(block, NULL, give_password, &p);
        OSSL_PROVIDER_unload(legacy);
    }
    if (out->key != NULL) return TM_OK;
    if (!p.was_asked) return tm_fail(err, TM_INVALID, "has a private key that is damaged");
    if (p.password == NULL)
        return tm_fail(err, TM_INVALID, "has an encrypted key, but ssl.key.password is not set");
    return tm_fail(err, TM_INVALID, "has a key that %s does not decrypt: the password is wrong",
                   access->key_password != NULL ? "ssl.key.password" : access->password_setting);
}

static tm_rc read_certificate(BIO *block, tls_store *out, tm_error *err) {
    X509 *certificate = PEM_read_bio_X509_AUX(block, NULL, give_password, &(prompt){0});
    if (certificate == NULL) return tm_fail(err, TM_INVALID, "has a certificate that is damaged");
    sk_X509_push(out->certificates, certificate);
    return TM_OK;
}

tm_rc tls_pem_read(tm_bytes content, const tls_store_access *access, tls_store *out,
                   tm_error *err) {
    const char *at = (const char *)content.data;
    const char *end = at + content.size;
    while ((at = find(at, end, begin_mark)) != NULL) {
        at += strlen(begin_mark);
        const char *label_end = find(at, end, dashes);
        const char *body = label_end != NULL ? label_end + strlen(dashes) : NULL;
        const char *body_end = find(body, end, end_mark);
        if (body_end == NULL || find(body, body_end, begin_mark) != NULL)
            return tm_fail(err, TM_INVALID, "is cut short: a -----BEGIN has no -----END");
        tm_str label = {at, (size_t)(label_end - at)};
        BIO *block = rewrap(label, (tm_str){body, (size_t)(body_end - body)});
        tm_rc rc = TM_OK;
        if (tm_str_ends_with(label, "CERTIFICATE")) rc = read_certificate(block, out, err);
        if (tm_str_ends_with(label, "PRIVATE KEY") && access->wants_key)
            rc = read_key(block, access, out, err);
        BIO_free(block);
        TM_TRY(rc);
        at = body_end;
    }
    return TM_OK;
}
