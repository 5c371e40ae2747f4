/* Prints the tables of docs/configuration.md. */
#include <inttypes.h>
#include <stdio.h>

#include "base/memory.h"
#include "config/live.h"
#include "config/unused.h"

static void print_name(const char *separator, const char *name) {
    if (name != NULL) printf("%s`%s`", separator, name);
}

static void print_broker_names(const config_setting *setting) {
    print_name("", config_setting_broker_name(setting));
    TM_EACH (alias, setting->aliases, CONFIG_ALIASES_MAX) print_name(", else ", alias->name);
}

static void print_allowed(const config_setting *setting, tm_arena *arena) {
    bool is_whole = setting->type == CONFIG_INT || setting->type == CONFIG_LONG;
    if (is_whole && (setting->max == INT32_MAX || setting->max == INT64_MAX)) {
        printf("%" PRId64 " to 2^%d-1", setting->min, setting->max == INT32_MAX ? 31 : 63);
    } else if (is_whole) {
        printf("%s%" PRId64 " to %" PRId64, setting->zero_is_off ? "0, or " : "", setting->min,
               setting->max);
    } else {
        fputs(config_setting_allowed(setting, 0, arena), stdout);
    }
}

static void end_row(const config_setting *setting, tm_arena *arena) {
    fputs(" | ", stdout);
    if (setting->initial != NULL && setting->initial[0] != '\0') {
        print_name("", setting->initial);
    } else {
        fputs(setting->unset != NULL ? setting->unset : "none", stdout);
    }
    fputs(" | ", stdout);
    print_allowed(setting, arena);
    const char *scope =
        setting->scope == CONFIG_LIVE         ? " Changes without a restart."
        : setting->scope == CONFIG_ONE_BROKER ? " Set only while running, for one broker."
        : setting->scope == CONFIG_CLUSTER_WIDE
            ? " Without a restart, its default changes only for all brokers at once."
            : "";
    printf(" | %s%s |\n", setting->help, scope);
}

static void print_node_settings(tm_arena *arena) {
    config_table table = config_server_settings();
    TM_EACH (setting, table.rows, table.count) {
        if (setting->section != NULL) {
            printf("\n## %s\n\n| Setting | Default | Allowed | Meaning |\n|---|---|---|---|\n",
                   setting->section);
        }
        fputs("| ", stdout);
        print_broker_names(setting);
        end_row(setting, arena);
    }
}

static void print_topic_settings(tm_arena *arena) {
    config_table table = config_topic_settings();
    puts("\n## Settings of a topic\n\n"
         "| Setting | Its default on a node | Default | Allowed | Meaning |\n"
         "|---|---|---|---|---|");
    TM_EACH (setting, table.rows, table.count) {
        printf("| `%s` | ", setting->name);
        if (config_broker_setting(tm_str_of(config_setting_broker_name(setting))) != NULL) {
            print_broker_names(setting);
        } else {
            fputs("none", stdout);
        }
        end_row(setting, arena);
    }
}

static void print_unused(const char *heading, config_unused_table table) {
    printf("\n## %s\n\n| Settings | Why |\n|---|---|\n", heading);
    TM_EACH (family, table.rows, table.count) {
        for (const char *const *name = family->names; *name != NULL; name++) {
            printf("%s`%s%s`", name == family->names ? "| " : ", ", *name,
                   config_unused_is_prefix(*name) ? "*" : "");
        }
        printf(" | %s |\n", family->reason);
    }
}

int main(void) {
    tm_arena arena = {0};
    print_node_settings(&arena);
    print_topic_settings(&arena);
    print_unused("Kafka's other settings, of which a node warns", config_unused_server_names());
    print_unused("Kafka's other settings, which a topic refuses", config_unused_topic_names());
    tm_arena_free(&arena);
    return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
