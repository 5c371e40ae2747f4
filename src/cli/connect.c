#include "cli/connect.h"

#include "base/logger.h"
#include "cli/output.h"
#include "cli/security.h"
#include "config/address.h"
#include "config/client.h"
#include "config/text.h"

enum { DEFAULT_PORT = 9092, DEFAULT_TIMEOUT_MS = 10000, REFUSALS_MS = 1000 };

const cli_option cli_bootstrap_option = {
    "bootstrap-server", 'b', "LIST", "127.0.0.1:9092",
    .help = "Any of the cluster's brokers, each as HOST:PORT, with commas between."};
const cli_option cli_command_config_option = {
    "command-config", .value = "FILE",
    .help =
        "Kafka's client properties for a secured cluster: security.protocol, ssl.* and sasl.*."};
const cli_option cli_timeout_option = {"timeout-ms",
                                       .value = "MS",
                                       .initial = "10000",
                                       .min = 1,
                                       .max = CLI_TIMEOUT_MS_MAX,
                                       .help = "How long to wait for the cluster."};

static const char *parse_seed(tm_str text, tm_arena *arena, admin_broker *out) {
    tm_str scheme;
    tm_str rest;
    config_protocol ignored; /* As by Kafka's clients: only security.protocol counts. */
    if (config_split(text, ':', &scheme, &rest) && config_starts_with(rest, "//") &&
        config_protocol_parse(scheme, &ignored))
        text = (tm_str){rest.data + 2, rest.size - 2};
    if (text.size > 0 &&
        (memchr(text.data, ':', text.size) == NULL || text.data[text.size - 1] == ']'))
        text = tm_arena_format(arena, "%.*s:%d", TM_STR_ARGS(text), DEFAULT_PORT);
    config_address address;
    const char *fault = config_address_parse(text, arena, &address);
    if (fault != NULL) return fault;
    *out = (admin_broker){-1, address.host[0] != '\0' ? address.host : "localhost", address.port};
    return address.port == 0 ? "needs a port from 1 to 65535" : NULL;
}

static const cli_option *timeout_of(const cli_command *command) {
    for (const cli_option *const *row = command->options; *row != NULL; row++) {
        if (strcmp((*row)->name, cli_timeout_option.name) == 0) return *row;
    }
    TM_UNREACHABLE();
}

/* The file may also name the brokers, which the option overrides. */
static tm_rc read_command_config(cli_args *args, const char **brokers, tm_error *err) {
    const char *path = cli_text(args, &cli_command_config_option);
    args->security = TM_ARENA_NEW(&args->arena, cli_security, 1);
    if (path == NULL) return TM_OK;
    config_client *config = TM_ARENA_NEW(&args->arena, config_client, 1);
    tm_rc rc = config_client_load(path, &args->arena, config, err);
    TM_EACH (warning, config->warnings, config->warning_count) cli_warn("%s", *warning);
    if (rc == TM_OK && cli_security_open(args->security, &config->security, err) != TM_OK)
        rc = tm_wrap(err, "%s", cli_quote(args, path));
    if (rc != TM_OK) args->exit_status = CLI_EXIT_USAGE;
    if (config->bootstrap_servers != NULL && !cli_has(args, &cli_bootstrap_option))
        *brokers = config->bootstrap_servers;
    return rc;
}

tm_rc cli_connect(cli_args *args, admin_client *out, tm_error *err) {
    tm_log_set_level(TM_LEVEL_OFF); /* Failures are reported once, at the end. */
    const char *brokers = cli_text(args, &cli_bootstrap_option);
    TM_TRY(read_command_config(args, &brokers, err));
    admin_broker *seeds = TM_ARENA_NEW(&args->arena, admin_broker, CLI_BOOTSTRAP_MAX);
    size_t count = 0;
    tm_str list = tm_str_of(brokers);
    for (tm_str item; config_next_item(&list, &item); count++) {
        if (count == CLI_BOOTSTRAP_MAX)
            return tm_fail(err, TM_INVALID, "--bootstrap-server has more than %zu brokers", count);
        const char *fault = parse_seed(item, &args->arena, &seeds[count]);
        if (fault == NULL) continue;
        return tm_fail(err, TM_INVALID, "--bootstrap-server has %s, which %s",
                       config_quote(&args->arena, item), fault);
    }
    if (count == 0) return tm_fail(err, TM_INVALID, "--bootstrap-server is empty");

    const cli_option *timeout = timeout_of(args->command);
    TM_TRY(admin_open(out, &args->arena, seeds, count,
                      cli_number(args, timeout, DEFAULT_TIMEOUT_MS), err));
    admin_use_dialer(out, args->security->dialer.dialer);
    out->refusals_end_ms = cli_has(args, timeout) ? out->deadline_ms : admin_now_ms() + REFUSALS_MS;
    return TM_OK;
}

void cli_disconnect(cli_args *args, admin_client *admin) {
    admin_close(admin);
    cli_security_close(args->security);
}

admin_client cli_renew(const cli_args *args, const admin_client *admin, tm_arena *arena) {
    return admin_borrow(admin, arena,
                        cli_number(args, timeout_of(args->command), DEFAULT_TIMEOUT_MS));
}
