#include "net/tls/certificate.h"

#include <arpa/inet.h>
#include <openssl/x509v3.h>

#include "base/buf.h"
#include "base/memory.h"

static char *finish(tm_buf *text) {
    tm_buf_append(text, "", 1);
    return (char *)text->data;
}

/* RFC 2253 has no others, so Java writes the rest by number, emailAddress too. */
static const char *keyword_of(int nid) {
    switch (nid) {
    case NID_commonName: return "CN";
    case NID_countryName: return "C";
    case NID_localityName: return "L";
    case NID_stateOrProvinceName: return "ST";
    case NID_organizationName: return "O";
    case NID_organizationalUnitName: return "OU";
    case NID_streetAddress: return "STREET";
    case NID_domainComponent: return "DC";
    case NID_userId: return "UID";
    default: return NULL;
    }
}

static bool is_blank(unsigned char letter) {
    return letter == ' ' || letter == '\r';
}

static void append_escaped(tm_buf *out, const unsigned char *value, int size) {
    int first = 0;
    int last = size - 1;
    while (first < size && is_blank(value[first])) first++;
    while (last >= 0 && is_blank(value[last])) last--;
    for (int i = 0; i < size; i++) {
        if (value[i] == '\0') {
            tm_buf_format(out, "\\00");
        } else {
            bool special = i < first || i > last || strchr(",=+<>#;\"\\", value[i]) != NULL;
            tm_buf_format(out, "%s%c", special ? "\\" : "", value[i]);
        }
    }
}

static void append_encoded(tm_buf *out, const ASN1_STRING *value) {
    unsigned char *encoded = NULL;
    int size = i2d_ASN1_PRINTABLE(value, &encoded);
    tm_buf_format(out, "#");
    for (int i = 0; i < size; i++) tm_buf_format(out, "%02x", encoded[i]);
    OPENSSL_free(encoded);
}

static void append_entry(tm_buf *out, const X509_NAME_ENTRY *entry) {
    const ASN1_OBJECT *type = X509_NAME_ENTRY_get_object(entry);
    const ASN1_STRING *value = X509_NAME_ENTRY_get_data(entry);
    const char *keyword = keyword_of(OBJ_obj2nid(type));
    char number[256] = "";
    if (keyword == NULL) OBJ_obj2txt(number, sizeof number, type, 1);
    tm_buf_format(out, "%s=", keyword != NULL ? keyword : number);
    unsigned char *text = NULL;
    int size = keyword != NULL ? ASN1_STRING_to_UTF8(&text, value) : -1;
    if (size >= 0) {
        append_escaped(out, text, size);
    } else {
        append_encoded(out, value);
    }
    OPENSSL_free(text);
}

static int set_of(const X509_NAME *name, int index) {
    return X509_NAME_ENTRY_set(X509_NAME_get_entry(name, index));
}

/* The sets go from last to first, and the entries of one from first to last. */
char *tls_name_text(const X509_NAME *name) {
    tm_buf text = {0};
    for (int end = X509_NAME_entry_count(name), first; end > 0; end = first) {
        for (first = end - 1; first > 0 && set_of(name, first - 1) == set_of(name, first);) first--;
        for (int i = first; i < end; i++) {
            if (text.size > 0) tm_buf_format(&text, i == first ? "," : "+");
            append_entry(&text, X509_NAME_get_entry(name, i));
        }
    }
    return finish(&text);
}

char *tls_hosts_text(const X509 *certificate) {
    tm_buf text = {0};
    GENERAL_NAMES *names = X509_get_ext_d2i(certificate, NID_subject_alt_name, NULL, NULL);
    for (int i = 0; i < sk_GENERAL_NAME_num(names); i++) {
        int type = 0;
        const ASN1_STRING *value = GENERAL_NAME_get0_value(sk_GENERAL_NAME_value(names, i), &type);
        if (type != GEN_DNS && type != GEN_IPADD) continue;
        const uint8_t *bytes = ASN1_STRING_get0_data(value);
        int size = ASN1_STRING_length(value);
        char address[INET6_ADDRSTRLEN];
        if (type == GEN_DNS) {
            tm_buf_format(&text, "%.*s ", size, (const char *)bytes);
        } else if (size == sizeof(struct in_addr) || size == sizeof(struct in6_addr)) {
            int family = size == sizeof(struct in_addr) ? AF_INET : AF_INET6;
            tm_buf_format(&text, "%s ", inet_ntop(family, bytes, address, sizeof address));
        }
    }
    GENERAL_NAMES_free(names);
    return finish(&text);
}

tls_time_text tls_time_format(const ASN1_TIME *time) {
    tls_time_text out = {"an unknown time"};
    struct tm parts;
    if (ASN1_TIME_to_tm(time, &parts) == 1)
        (void)strftime(out.text, sizeof out.text, "%Y-%m-%dT%H:%M:%SZ", &parts);
    return out;
}

int64_t tls_time_seconds(const ASN1_TIME *time) {
    struct tm parts;
    return ASN1_TIME_to_tm(time, &parts) == 1 ? timegm(&parts) : 0;
}

static char *wrong_host(const X509 *certificate, const char *host) {
    char *hosts = tls_hosts_text(certificate);
    char *fault = hosts[0] != '\0'
                      ? tm_format("is for %sand not for %s", hosts, host)
                      : tm_format("is not for %s, and has no subjectAltName that could be", host);
    free(hosts);
    return fault;
}

static char *unknown_issuer(const X509 *certificate) {
    char *issuer = tls_name_text(X509_get_issuer_name(certificate));
    char *fault = tm_format("is not trusted: the trust store lacks its issuer, %s", issuer);
    free(issuer);
    return fault;
}

char *tls_certificate_fault(const X509 *certificate, int code, const char *host) {
    switch (code) {
    case X509_V_ERR_CERT_HAS_EXPIRED:
        return tm_format("expired at %s", tls_time_format(X509_get0_notAfter(certificate)).text);
    case X509_V_ERR_CERT_NOT_YET_VALID:
        return tm_format("is not valid before %s",
                         tls_time_format(X509_get0_notBefore(certificate)).text);
    case X509_V_ERR_HOSTNAME_MISMATCH:
    case X509_V_ERR_IP_ADDRESS_MISMATCH: return wrong_host(certificate, host);
    case X509_V_ERR_DEPTH_ZERO_SELF_SIGNED_CERT:
    case X509_V_ERR_SELF_SIGNED_CERT_IN_CHAIN:
    case X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT:
    case X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY:
    case X509_V_ERR_UNABLE_TO_VERIFY_LEAF_SIGNATURE: return unknown_issuer(certificate);
    case X509_V_ERR_INVALID_PURPOSE:
        return tm_format("lacks %s among its key usages",
                         host != NULL ? "serverAuth" : "clientAuth");
    default: return tm_format("is not trusted: %s", X509_verify_cert_error_string(code));
    }
}
