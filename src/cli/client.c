#include "cli/client.h"

#include <ctype.h>
#include <inttypes.h>
#include <syslog.h>

#include "cli/output.h"
#include "cli/security.h"
#include "config/address.h"
#include "config/text.h"

const cli_option cli_request_timeout_option = {
    "request-timeout-ms",
    .value = "MS",
    .initial = "1000",
    .min = 100,
    .max = 300000,
    .help = "How long a broker may be silent before another is tried. Raise it on a slow link."};
const cli_option cli_property_option = {"property", 'X', "NAME=VALUE", .repeats = true,
                                        .help =
                                            "A setting of librdkafka. It wins over the options."};

void cli_client_set(rd_kafka_conf_t *conf, const char *name, const char *value) {
    char why[256];
    if (rd_kafka_conf_set(conf, name, value, why, sizeof why) != RD_KAFKA_CONF_OK)
        tm_panic(__FILE__, __LINE__, why);
}

void cli_client_set_number(rd_kafka_conf_t *conf, const char *name, int64_t value) {
    char text[24];
    (void)snprintf(text, sizeof text, "%" PRId64, value);
    cli_client_set(conf, name, text);
}

/* Lost connections are routine, and the commands report what comes of them. That leaves what the
 * user asked for with `debug`, and settings that have no effect. */
static void on_log(TM_UNUSED const rd_kafka_t *client, int level, const char *facility,
                   const char *text) {
    bool is_ignored_setting = strcmp(facility, "CONFWARN") == 0 && !strstr(text, "socket.timeout");
    if (level != LOG_DEBUG && !is_ignored_setting) return;
    tm_buf shown = {0};
    admin_append_printable(&shown, tm_str_of(text));
    fprintf(stderr, "tidemark: %s %s\n", facility, (const char *)shown.data);
    tm_buf_free(&shown);
}

static void set_brokers(rd_kafka_conf_t *conf, admin_client *admin) {
    tm_buf list = {0};
    TM_EACH (seed, admin->seeds, admin->seed_count) {
        tm_buf_format(&list, "%s%s", list.size > 0 ? "," : "",
                      config_address_format(admin->arena, seed->host, seed->port));
    }
    cli_client_set(conf, "bootstrap.servers", (const char *)list.data);
    tm_buf_free(&list);
}

rd_kafka_conf_t *cli_client_configure(cli_args *args, admin_client *admin) {
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    int64_t request_ms = cli_number(args, &cli_request_timeout_option, 0);
    rd_kafka_conf_set_log_cb(conf, on_log);
    set_brokers(conf, admin);
    cli_client_set(conf, "client.id", "tidemark");
    cli_client_set(conf, "socket.nagle.disable", "true");
    cli_client_set_number(conf, "socket.timeout.ms", request_ms);
    cli_client_set_number(conf, "api.version.request.timeout.ms", request_ms);
    cli_client_set_number(conf, "socket.connection.setup.timeout.ms", tm_max(2 * request_ms, 1000));
    /* With a connection to every broker, another is at hand to name the new leader. */
    cli_client_set(conf, "enable.sparse.connections", "false");
    cli_client_set(conf, "topic.metadata.refresh.interval.ms", "1000");
    cli_client_set(conf, "metadata.max.age.ms", "900000");
    cli_client_set(conf, "topic.metadata.refresh.fast.interval.ms", "50");
    cli_client_set(conf, "reconnect.backoff.ms", "50");
    cli_client_set(conf, "reconnect.backoff.max.ms", "500");
    return conf;
}

tm_rc cli_check_properties(cli_args *args, tm_error *err) {
    static const char *const own[][2] = {
        {"bootstrap.servers", "use --bootstrap-server"},
        {"metadata.broker.list", "use --bootstrap-server"},
        {"security.protocol", "use --command-config"},
        {"group.id", "use --group"},
        {"isolation.level", "use --isolation-level"},
        {"transactional.id", "this command makes no transactions"},
    };
    cli_texts pairs = cli_all(args, &cli_property_option);
    TM_EACH (pair, pairs.items, pairs.count) {
        TM_EACH (row, own, TM_COUNT(own)) {
            if (tm_str_is((tm_str){*pair, strcspn(*pair, "=")}, (*row)[0]))
                return tm_fail(err, TM_INVALID, "--property cannot set %s: %s", (*row)[0],
                               (*row)[1]);
        }
    }
    return TM_OK;
}

static tm_rc apply_properties(cli_args *args, rd_kafka_conf_t *conf, tm_error *err) {
    cli_texts pairs = cli_all(args, &cli_property_option);
    TM_EACH (pair, pairs.items, pairs.count) {
        tm_str name;
        tm_str value;
        char why[512];
        if (!config_split(tm_str_of(*pair), '=', &name, &value))
            return cli_reject(args, &cli_property_option, *pair, "NAME=VALUE", err);
        if (rd_kafka_conf_set(conf, tm_arena_str(&args->arena, name).data, value.data, why,
                              sizeof why) != RD_KAFKA_CONF_OK) {
            return tm_fail(err, TM_INVALID, "--property: %s",
                           admin_printable(&args->arena, tm_str_of(why)));
        }
    }
    return TM_OK;
}

tm_rc cli_client_new(cli_args *args, rd_kafka_type_t type, rd_kafka_conf_t *conf, rd_kafka_t **out,
                     tm_error *err) {
    char why[512];
    tm_rc rc = cli_security_configure(args->security, conf, err);
    if (rc == TM_OK) rc = apply_properties(args, conf, err);
    if (rc == TM_OK && (*out = rd_kafka_new(type, conf, why, sizeof why)) == NULL) {
        rc = tm_fail(err, TM_INVALID, "the options do not go together: %s",
                     admin_printable(&args->arena, tm_str_of(why)));
    }
    if (rc != TM_OK) rd_kafka_conf_destroy(conf);
    return rc;
}

/* Moves *text past the escape that follows a backslash. Negative if there is none. */
static int take_escape(const char **text) {
    static const char letters[] = "nrt0\\";
    static const char bytes[] = "\n\r\t\0\\";
    const char *at = *text;
    if (at[0] == 'x' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2])) {
        *text += 3;
        return (int)strtol((const char[]){at[1], at[2], '\0'}, NULL, 16);
    }
    const char *letter = at[0] != '\0' ? strchr(letters, at[0]) : NULL;
    *text += 1;
    return letter != NULL ? bytes[letter - letters] : -1;
}

tm_rc cli_separator(cli_args *args, const cli_option *option, tm_str *out, tm_error *err) {
    const char *text = cli_text(args, option);
    *out = (tm_str){0};
    if (text == NULL) return TM_OK;
    char *bytes = tm_arena_alloc(&args->arena, strlen(text) + 1, 1);
    out->data = bytes;
    for (const char *at = text; *at != '\0';) {
        int byte = (unsigned char)*at++;
        if (byte == '\\') byte = take_escape(&at);
        if (byte < 0) {
            return cli_reject(args, option, text,
                              "text whose escapes are \\n, \\r, \\t, \\0, \\\\ or \\xNN", err);
        }
        bytes[out->size++] = (char)byte;
    }
    return TM_OK;
}
