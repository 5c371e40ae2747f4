/* How a command protects its connections, both its own and librdkafka's. Zeroed is not at all. */
#pragma once

#include <librdkafka/rdkafka.h>

#include "admin/dialer.h"
#include "net/tls/tls.h"

typedef struct cli_security {
    const config_security *settings;
    net_tls *tls;
    admin_dialer dialer;
    FILE *chain; /* A file in memory, for librdkafka. */
} cli_security;

/* Borrows `settings`. Close it even after a failure, and after the clients that use it. */
TM_MUST_USE tm_rc cli_security_open(cli_security *out, const config_security *settings,
                                    tm_error *err);
void cli_security_close(cli_security *security);
TM_MUST_USE tm_rc cli_security_configure(cli_security *security, rd_kafka_conf_t *conf,
                                         tm_error *err);
