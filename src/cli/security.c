#include "cli/security.h"

#include <errno.h>
#include <sys/mman.h>

tm_rc cli_security_open(cli_security *out, const config_security *settings, tm_error *err) {
    *out = (cli_security){settings};
    if (config_uses_tls(settings)) TM_TRY(net_tls_open(settings, (net_tls_use){0}, &out->tls, err));
    admin_dialer_init(&out->dialer, settings, net_tls_dialer(out->tls));
    return TM_OK;
}

void cli_security_close(cli_security *security) {
    net_tls_free(security->tls);
    if (security->chain != NULL) (void)fclose(security->chain);
    *security = (cli_security){0};
}

/* Leaves librdkafka's default if `value` is NULL. Its own message would quote the value. */
static tm_rc set(rd_kafka_conf_t *conf, const char *name, const char *value, tm_error *err) {
    if (value == NULL || rd_kafka_conf_set(conf, name, value, NULL, 0) == RD_KAFKA_CONF_OK)
        return TM_OK;
    return tm_fail(err, TM_UNSUPPORTED, "this system's librdkafka does not take %s", name);
}

/* From text, librdkafka 2.0 takes only the first certificate of a chain. */
static tm_rc set_chain(cli_security *security, rd_kafka_conf_t *conf, const char *chain,
                       tm_error *err) {
    if (chain == NULL) return TM_OK;
    if (security->chain == NULL) {
        security->chain = fdopen(memfd_create("chain", MFD_CLOEXEC), "w");
        if (security->chain == NULL || fputs(chain, security->chain) < 0 ||
            fflush(security->chain) != 0)
            return tm_fail_errno(err, errno, "could not pass the certificates to librdkafka");
    }
    char path[32];
    (void)snprintf(path, sizeof path, "/proc/self/fd/%d", fileno(security->chain));
    return set(conf, "ssl.certificate.location", path, err);
}

static tm_rc set_tls(cli_security *security, rd_kafka_conf_t *conf, const net_tls_export *exported,
                     tm_error *err) {
    bool verifies = security->settings->tls.identification == CONFIG_NAMES_VERIFIED;
    TM_TRY(set(conf, "ssl.endpoint.identification.algorithm", verifies ? "https" : "none", err));
    TM_TRY(set(conf, "ssl.cipher.suites", exported->suites_1_2, err));
    TM_TRY(set(conf, "ssl.ca.pem", exported->trusted, err));
    TM_TRY(set(conf, "ssl.key.pem", exported->key, err));
    return set_chain(security, conf, exported->chain, err);
}

static tm_rc set_login(rd_kafka_conf_t *conf, const config_login *login, tm_error *err) {
    char *user = tm_format("%.*s", TM_STR_ARGS(login->user));
    char *password = tm_format("%.*s", TM_STR_ARGS(login->password));
    tm_rc rc = set(conf, "sasl.mechanisms", config_mechanism_names[login->mechanism], err);
    if (rc == TM_OK) rc = set(conf, "sasl.username", user, err);
    if (rc == TM_OK) rc = set(conf, "sasl.password", password, err);
    free(user);
    free(password);
    return rc;
}

tm_rc cli_security_configure(cli_security *security, rd_kafka_conf_t *conf, tm_error *err) {
    if (security->settings == NULL) return TM_OK;
    TM_TRY(
        set(conf, "security.protocol", config_protocol_names[security->settings->protocol], err));
    if (config_uses_sasl(security->settings))
        TM_TRY(set_login(conf, &security->settings->sasl.login, err));
    if (security->tls == NULL) return TM_OK;
    net_tls_export exported = net_tls_export_new(security->tls);
    tm_rc rc = set_tls(security, conf, &exported, err);
    net_tls_export_free(&exported);
    return rc;
}
