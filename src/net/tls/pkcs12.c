/* PKCS#12, read bag by bag, since Java lets a key have another password than its store. */
#include <openssl/pkcs12.h>

#include "net/tls/stores.h"

typedef struct {
    const tls_store_access *access;
    OSSL_PROVIDER *legacy;
    tls_store *out;
    tm_error *err;
} reader;

static tm_rc refuse_password(const reader *r) {
    const tls_store_access *access = r->access;
    if (access->password == NULL)
        return tm_fail(r->err, TM_INVALID, "needs %s, which is not set", access->password_setting);
    return tm_fail(r->err, TM_INVALID, "does not open with %s: the password is wrong",
                   access->password_setting);
}

static PKCS8_PRIV_KEY_INFO *decrypt_key(const PKCS12_SAFEBAG *bag, const char *password) {
    PKCS8_PRIV_KEY_INFO *info = PKCS12_decrypt_skey(bag, password, -1);
    return info == NULL && password == NULL ? PKCS12_decrypt_skey(bag, "", -1) : info;
}

static tm_rc read_key(reader *r, const PKCS12_SAFEBAG *bag) {
    if (!r->access->wants_key || r->out->key_count++ > 0) return TM_OK;
    const char *own = r->access->key_password;
    PKCS8_PRIV_KEY_INFO *decrypted = NULL;
    const PKCS8_PRIV_KEY_INFO *info = PKCS12_SAFEBAG_get0_p8inf(bag);
    const char *password = own != NULL ? own : r->access->password;
    if (info == NULL) info = decrypted = decrypt_key(bag, password);
    if (info == NULL && tls_load_old_ciphers(&r->legacy))
        info = decrypted = decrypt_key(bag, password);
    if (info == NULL) {
        return tm_fail(r->err, TM_INVALID, "has a key %s",
                       own != NULL ? "that ssl.key.password does not decrypt: the password is wrong"
                                   : "with a password of its own, but ssl.key.password is not set");
    }
    r->out->key = EVP_PKCS82PKEY(info);
    PKCS8_PRIV_KEY_INFO_free(decrypted);
    if (r->out->key != NULL) return TM_OK;
    return tm_fail(r->err, TM_INVALID, "has a key that cannot be used: %s", tls_library_error());
}

static tm_rc read_bag(reader *r, const PKCS12_SAFEBAG *bag) {
    int kind = PKCS12_SAFEBAG_get_nid(bag);
    if (kind == NID_keyBag || kind == NID_pkcs8ShroudedKeyBag) return read_key(r, bag);
    if (kind != NID_certBag) return TM_OK;
    X509 *certificate = PKCS12_SAFEBAG_get1_cert(bag);
    if (certificate == NULL)
        return tm_fail(r->err, TM_INVALID, "has a certificate that is damaged");
    sk_X509_push(r->out->certificates, certificate);
    return TM_OK;
}

static STACK_OF(PKCS12_SAFEBAG) * open_safe(reader *r, PKCS7 *safe, const char *password) {
    if (!PKCS7_type_is_encrypted(safe)) return PKCS12_unpack_p7data(safe);
    STACK_OF(PKCS12_SAFEBAG) *bags = PKCS12_unpack_p7encdata(safe, password, -1);
    if (bags != NULL || !tls_load_old_ciphers(&r->legacy)) return bags;
    return PKCS12_unpack_p7encdata(safe, password, -1);
}

static tm_rc read_safe(reader *r, PKCS7 *safe, const char *password, bool password_is_right) {
    STACK_OF(PKCS12_SAFEBAG) *bags = open_safe(r, safe, password);
    if (bags == NULL && !password_is_right) return refuse_password(r);
    if (bags == NULL)
        return tm_fail(r->err, TM_INVALID, "cannot be decrypted: %s", tls_library_error());
    tm_rc rc = TM_OK;
    for (int i = 0; i < sk_PKCS12_SAFEBAG_num(bags) && rc == TM_OK; i++)
        rc = read_bag(r, sk_PKCS12_SAFEBAG_value(bags, i));
    sk_PKCS12_SAFEBAG_pop_free(bags, PKCS12_SAFEBAG_free);
    return rc;
}

static tm_rc read_safes(reader *r, PKCS12 *file) {
    const char *password = r->access->password;
    bool has_mac = PKCS12_mac_present(file) != 0;
    /* No password and an empty one are encoded differently, and tools write either. */
    if (has_mac && password == NULL && PKCS12_verify_mac(file, NULL, 0) != 1) password = "";
    if (has_mac && PKCS12_verify_mac(file, password, -1) != 1) return refuse_password(r);
    STACK_OF(PKCS7) *safes = PKCS12_unpack_authsafes(file);
    if (safes == NULL) return tm_fail(r->err, TM_INVALID, "is damaged: %s", tls_library_error());
    tm_rc rc = TM_OK;
    for (int i = 0; i < sk_PKCS7_num(safes) && rc == TM_OK; i++)
        rc = read_safe(r, sk_PKCS7_value(safes, i), password, has_mac);
    sk_PKCS7_pop_free(safes, PKCS7_free);
    return rc;
}

tm_rc tls_pkcs12_read(tm_bytes content, const tls_store_access *access, tls_store *out,
                      tm_error *err) {
    const uint8_t *at = content.data;
    PKCS12 *file = d2i_PKCS12(NULL, &at, (long)content.size);
    if (file == NULL) return tm_fail(err, TM_INVALID, "is neither PEM nor a whole PKCS#12 file");
    reader r = {access, NULL, out, err};
    tm_rc rc = read_safes(&r, file);
    if (r.legacy != NULL) OSSL_PROVIDER_unload(r.legacy);
    PKCS12_free(file);
    return rc;
}
