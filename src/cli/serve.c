#include <unistd.h>

#include "base/logger.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/password.h"
#include "config/describe.h"
#include "config/live.h"
#include "config/properties.h"
#include "process/keyring.h"
#include "process/process.h"

static const cli_option override_option = {
    "override", .value = "NAME=VALUE", .repeats = true,
    .help = "A setting that wins over the file and the environment."};
static const cli_option check_option = {
    "check",
    .help = "Reads the certificates and prints every setting in effect, but starts no node."};

static void print_settings(const config_server *config, tm_arena *arena) {
    config_entries entries = config_describe_server(&(config_layers){config}, arena);
    tm_buf text = {0};
    TM_EACH (entry, entries.items, entries.count) {
        const config_setting *setting = config_broker_setting(entry->name);
        if (entry->value.data != NULL && (setting == NULL || setting->scope != CONFIG_ONE_BROKER))
            config_properties_format(&text, entry->name, entry->value);
    }
    (void)fwrite(text.data, 1, text.size, stdout);
    tm_buf_free(&text);
}

/* Past the logger's level and its limit on repeats, so that no setting is ignored silently. */
static void warn(const char *warning, bool as_json) {
    if (as_json) {
        const tm_log_field fields[] = {{.key = "check this setting"}, TM_STR("warning", warning)};
        tm_log_write(&(tm_log_site){0}, TM_LEVEL_WARN, fields, TM_COUNT(fields));
    } else {
        cli_warn("%s", warning);
    }
}

static tm_rc run(cli_args *args, tm_error *err) {
    const char *path = args->operands.count > 0 ? args->operands.items[0] : NULL;
    cli_texts overrides = cli_all(args, &override_option);
    config_server *config = NULL;
    if (config_server_load_with_environment(path, environ, overrides.items, overrides.count,
                                            &config, err) != TM_OK) {
        args->exit_status = CLI_EXIT_USAGE;
        return err->code;
    }
    cli_hide_secrets(overrides);
    bool as_json = config->logger_format == CONFIG_LOG_JSON && !cli_has(args, &check_option);
    tm_log_set_json(as_json);
    TM_EACH (warning, config->warnings, config->warning_count) warn(*warning, as_json);
    tm_rc rc = TM_OK;
    if (cli_has(args, &check_option)) {
        process_keyring *keyring = NULL;
        rc = process_keyring_open(config, &keyring, err);
        process_keyring_free(keyring);
        if (rc == TM_OK) print_settings(config, &args->arena);
    } else {
        tm_log_set_level((tm_log_level)config->logger_level);
        args->exit_status = process_run(config);
    }
    config_server_free(config);
    return rc;
}

const cli_command cli_serve = {
    .name = "serve",
    .operands = "[FILE]",
    .operand_max = 1,
    .summary = "Runs one node.",
    .details = "FILE is a Kafka server.properties. With none, the node is a cluster of its own on "
               "127.0.0.1:9092, with its data in ./tidemark-data. A variable such as "
               "TIDEMARK_NODE_ID wins over the file. Ctrl-C or SIGTERM hands its partitions over "
               "and stops it.",
    .examples = CLI_TEXTS("tidemark serve", "tidemark serve server.properties --override node.id=2",
                          "tidemark serve server.properties --check"),
    .options = CLI_OPTIONS(&override_option, &check_option),
    .run = run,
};
