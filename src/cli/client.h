/* What `produce` and `consume` share: librdkafka, set to leave a frozen broker quickly. */
#pragma once

#include <librdkafka/rdkafka.h>

#include "cli/connect.h"

extern const cli_option cli_request_timeout_option, cli_property_option;

rd_kafka_conf_t *cli_client_configure(cli_args *args, admin_client *admin);
/* For our own settings, which cannot be wrong. */
void cli_client_set(rd_kafka_conf_t *conf, const char *name, const char *value);
void cli_client_set_number(rd_kafka_conf_t *conf, const char *name, int64_t value);
/* Refuses a --property that the command's own requests would have to follow too. */
TM_MUST_USE tm_rc cli_check_properties(cli_args *args, tm_error *err);
/* Applies the user's --property options last, and takes `conf` whatever happens. */
TM_MUST_USE tm_rc cli_client_new(cli_args *args, rd_kafka_type_t type, rd_kafka_conf_t *conf,
                                 rd_kafka_t **out, tm_error *err);

/* The value of an option that separates records or their parts, in which \n, \r, \t, \0, \\ and
 * \xNN stand for bytes. Null if it has no value. */
TM_MUST_USE tm_rc cli_separator(cli_args *args, const cli_option *option, tm_str *out,
                                tm_error *err);
