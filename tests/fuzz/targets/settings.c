/* Properties files and variables through the settings loader, and the other text that people type.
 */
#include <sys/mman.h>
#include <unistd.h>

#include "admin/text.h"
#include "config/address.h"
#include "config/client.h"
#include "config/describe.h"
#include "config/edit.h"
#include "config/live.h"
#include "config/properties.h"
#include "config/replica_list.h"
#include "config/text.h"
#include "fuzz/targets/commands.h"
#include "meta/topic_name.h"

enum {
    FILE_TEXT,     /* A part of the node's file. */
    NODE_SETTING,  /* A line of it: the argument picks the name, and the payload is the value. */
    TOPIC_SETTING, /* Likewise, as a client would set it. */
    OVERRIDE,
    WORD,     /* For each of the small parsers. */
    VARIABLE, /* NAME=VALUE, in the node's environment. */
    ARGUMENT, /* A word of a command line. */
    RECORDS,  /* What `produce` reads. */
    KIND_COUNT,
};

typedef TM_VEC(char *) texts;

static const config_setting *row(config_table table, uint8_t choice) {
    return &table.rows[choice % table.count];
}

/* What is read can be written out, and reads back the same. */
static void check_syntax(tm_bytes file, tm_arena *arena) {
    config_properties first = {0}, second = {0};
    tm_buf written = {0};
    tm_error err;
    if (config_properties_parse(file, "file", arena, &first, &err) == TM_OK) {
        TM_EACH (each, first.items, first.count)
            config_properties_format(&written, each->name, each->value);
        FUZZ_OK(config_properties_parse(tm_buf_bytes(&written), "copy", arena, &second, &err),
                &err);
        FUZZ_REQUIRE(first.count == second.count);
        for (size_t i = 0; i < first.count; i++) {
            FUZZ_REQUIRE(tm_str_equal(first.items[i].name, second.items[i].name));
            FUZZ_REQUIRE(tm_str_equal(first.items[i].value, second.items[i].value));
        }
    }
    TM_VEC_FREE(&first);
    TM_VEC_FREE(&second);
    tm_buf_free(&written);
}

static void check_loaded(const config_server *config, config_pairs changes, tm_arena *arena) {
    TM_EACH (warning, config->warnings, config->warning_count) fuzz_require_printable(*warning);
    FUZZ_REQUIRE(config->listener_count > 0 && config->voter_count > 0 &&
                 config->log_dir_count > 0);
    FUZZ_REQUIRE(config->is_broker == (config->inter_broker_listener != NULL));
    FUZZ_REQUIRE(config->is_controller == (config->controller_listener != NULL));
    config_server live = *config;
    config_live_apply(&live, changes);
    config_layers layers = {&live, changes};
    FUZZ_REQUIRE(config_describe_server(&layers, arena).count > 0);
    FUZZ_REQUIRE(config_describe_topic(&layers, changes, arena).count > 0);
}

static void load(tm_bytes file, texts environment, texts overrides, config_pairs changes,
                 tm_arena *arena) {
    int descriptor = memfd_create("properties", MFD_CLOEXEC);
    FUZZ_REQUIRE(descriptor >= 0 && write(descriptor, file.data, file.size) == (ssize_t)file.size);
    const char *path = tm_arena_format(arena, "/proc/self/fd/%d", descriptor).data;
    config_server *config = NULL;
    tm_error err = {0};
    if (config_server_load_with_environment(file.size > 0 ? path : NULL, environment.items,
                                            (const char *const *)overrides.items, overrides.count,
                                            &config, &err) == TM_OK) {
        check_loaded(config, changes, arena);
        config_server_free(config);
    } else {
        fuzz_require_printable(err.message);
        fuzz_require_printable(err.hint);
    }
    config_client client;
    if (config_client_load(path, arena, &client, &err) == TM_OK) {
        TM_EACH (warning, client.warnings, client.warning_count) fuzz_require_printable(*warning);
    } else {
        fuzz_require_printable(err.message);
    }
    close(descriptor);
}

/* A value that is accepted is shown in a form that means the same. */
static void check_topic_setting(const config_setting *setting, tm_str value, tm_arena *arena) {
    config_pair pair = {tm_str_of(setting->name), value};
    tm_error err;
    if (config_topic_check(&pair, 1, 3, &err) != TM_OK) {
        fuzz_require_printable(err.message);
        return;
    }
    config_topic defaults = config_topic_initial();
    config_topic first = config_topic_resolve(&defaults, &pair, 1);
    pair.value = config_setting_text(setting, &first, arena);
    if (pair.value.data == NULL) return;
    FUZZ_OK(config_topic_check(&pair, 1, 3, &err), &err);
    config_topic second = config_topic_resolve(&defaults, &pair, 1);
    FUZZ_REQUIRE(tm_str_equal(pair.value, config_setting_text(setting, &second, arena)));
}

static void check_word(tm_str word, tm_arena *arena) {
    config_address address, again;
    if (config_address_parse(word, arena, &address) == NULL) {
        FUZZ_REQUIRE(!config_host_is_loopback(address.host) ||
                     !config_host_is_wildcard(address.host));
        tm_str shown = tm_str_of(config_address_format(arena, address.host, address.port));
        FUZZ_REQUIRE(config_address_parse(shown, arena, &again) == NULL);
        FUZZ_REQUIRE(address.port == again.port && strcmp(address.host, again.host) == 0);
    }
    tm_uuid id, same;
    if (tm_uuid_parse(word, &id)) {
        FUZZ_REQUIRE(tm_uuid_parse(tm_str_of(tm_uuid_format(id).text), &same));
        FUZZ_REQUIRE(tm_uuid_equal(id, same));
    }
    bool listed[4] = {0};
    if (config_replica_list_is_valid(word))
        config_replica_list_mark(word, 1, listed, TM_COUNT(listed));
    tm_str list = config_list_edit(tm_str_of("compact"), CONFIG_APPEND, word, arena), item;
    list = config_list_edit(list, CONFIG_SUBTRACT, word, arena);
    FUZZ_REQUIRE(!config_next_item(&list, &item) || tm_str_is(item, "compact"));

    tm_error err;
    bool is_topic = meta_topic_name_check(word, &err) == TM_OK;
    FUZZ_REQUIRE(!is_topic || memchr(word.data, '/', word.size) == NULL);
    if (!is_topic) fuzz_require_printable(err.message);
    fuzz_require_printable(config_quote(arena, word));
    fuzz_require_printable(admin_printable(arena, word));
    json_t *json = admin_json_text(word);
    FUZZ_REQUIRE(json_is_string(json));
    json_decref(json);
}

/* An allocation of its own, so that ASan sees a read past its end. */
static char *text_new(tm_str text) {
    return tm_format("%.*s", TM_STR_ARGS(text));
}

static void texts_free(texts *list) {
    TM_EACH (text, list->items, list->count) free(*text);
    TM_VEC_FREE(list);
}

static void run(const fuzz_step *steps, size_t count) {
    tm_arena arena = {0};
    tm_buf file = {0};
    texts overrides = {0}, environment = {0}, arguments = {0};
    config_pairs changes = {0};
    bool loads = false;
    TM_EACH (step, steps, count) {
        tm_str text = fuzz_text(step->payload), terminated = tm_arena_str(&arena, text);
        loads |= step->kind == FILE_TEXT || step->kind == NODE_SETTING || step->kind == OVERRIDE ||
                 step->kind == VARIABLE;
        if (step->kind == FILE_TEXT) {
            tm_buf_append(&file, text.data, text.size);
        } else if (step->kind == NODE_SETTING) {
            tm_buf_format(&file, "%s=%s\n", row(config_server_settings(), step->argument)->name,
                          terminated.data);
        } else if (step->kind == TOPIC_SETTING) {
            const config_setting *setting = row(config_topic_settings(), step->argument);
            check_topic_setting(setting, text, &arena);
            changes = config_pairs_with(changes, tm_str_of(config_setting_broker_name(setting)),
                                        terminated, &arena);
        } else if (step->kind == OVERRIDE) {
            TM_VEC_PUSH(&overrides, text_new(text));
        } else if (step->kind == VARIABLE) {
            TM_VEC_PUSH(&environment, text_new(text));
        } else if (step->kind == ARGUMENT) {
            TM_VEC_PUSH(&arguments, text_new(text));
        } else if (step->kind == RECORDS) {
            commands_check_records(*step);
        } else {
            char *value = text_new(text);
            check_word(text, &arena);
            commands_check_value(value);
            free(value);
        }
    }
    tm_error err;
    if (config_live_check(changes, count % 2 == 0, &err) != TM_OK)
        fuzz_require_printable(err.message);
    check_syntax(tm_buf_bytes(&file), &arena);
    TM_VEC_PUSH(&environment, NULL);
    if (loads) load(tm_buf_bytes(&file), environment, overrides, changes, &arena);
    commands_check_line((cli_texts){(const char *const *)arguments.items, arguments.count});
    texts_free(&overrides);
    texts_free(&environment);
    texts_free(&arguments);
    tm_buf_free(&file);
    tm_arena_free(&arena);
}

static const char *const files[] = {
    "listeners=A://localhost:1,CONTROLLER://localhost:2\ninter.broker.listener.name=A\n"
    "listener.security.protocol.map=A:SASL_SSL,CONTROLLER:SSL\nssl.client.auth=required\n"
    "ssl.keystore.location=/k.p12\nssl.keystore.password=p\nssl.truststore.location=/t.pem\n"
    "listener.name.a.ssl.principal.mapping.rules=DEFAULT\nsasl.enabled.mechanisms=PLAIN\n"
    "listener.name.a.plain.sasl.jaas.config=org.apache.kafka.common.security.plain."
    "PlainLoginModule required username=a password=b user_c=d;\nsuper.users=User:a;User:b\n"
    "max.connections.per.ip.overrides=127.0.0.1:5,[::1]:6\n",

    "bootstrap.servers=a:1\nsecurity.protocol=SASL_SSL\nsasl.mechanism=SCRAM-SHA-256\n"
    "sasl.username=a\nsasl.password=b\nssl.truststore.type=PEM\nssl.ca.location=/t.pem\n",

    "# One node\nnode.id=1\nprocess.roles=broker,controller\n"
    "listeners=PLAINTEXT://localhost:9092,CONTROLLER://[::1]:9093\n"
    "advertised.listeners=PLAINTEXT://example.org:9092\ncontroller.listener.names=CONTROLLER\n"
    "controller.quorum.voters=1@[::1]:9093\nlog.dirs=/a,/b\nlog.retention.hours=1\n",

    "\xef\xbb\xbf"
    "broker.id : 2\r\nprocess.roles broker\r\nlisteners=IN://:1,\\\r\n  OUT://0.0.0.0:2\r\n"
    "listener.security.protocol.map=IN:PLAINTEXT,OUT:PLAINTEXT,CONTROLLER:PLAINTEXT\r\n"
    "inter.broker.listener.name=IN\r\ncontroller.quorum.voters=7@a:1,8@b:1,9@c:1\r\n"
    "broker.rack=\\u00e9\\ud83d\\ude00\r\n! "
    "Kafka's\r\nzookeeper.connect=a:1\r\nnum.partition=3\r\n",
};

static const char *const words[] = {"[::1]:9092", "host:1",  "AAAAAAAAAAAAAAAAAAAAAQ",
                                    "0:1, 1:2",   "a.b_c-d", "\xe2\x80\xae\xc3\xa9\n",
                                    "15m",        "-3",      "2026-01-31T09:00:01.5+01:00",
                                    "\\x41\\n"};

static const char *const variables[] = {"TIDEMARK_NUM_PARTITIONS=3",
                                        "TIDEMARK_A__B___C=1",
                                        "TIDEMARK_lower=1",
                                        "TIDEMARK_0_SERVICE_HOST=a",
                                        "TIDEMARK_0_PORT_1_TCP=b",
                                        "TIDEMARK_TEST_A=1",
                                        "KAFKA_NODE_ID=2"};

static const char *const records[] = {"\xef\xbb\xbfone\r\ntwo\n\nthree", "one\rtwo\r",
                                      "a::b:::\x01\r\n"};

static void write_text(tm_buf *input, int kind, size_t argument, const char *text) {
    fuzz_step_write(input,
                    (fuzz_step){(uint8_t)kind, (uint8_t)argument, fuzz_bytes(tm_str_of(text))});
}

static void seed_rows(fuzz_seeds *out, int kind, config_table table) {
    tm_buf input = {0};
    FUZZ_REQUIRE(table.count <= UINT8_MAX);
    for (size_t i = 0; i < table.count; i++) {
        write_text(&input, kind, i, table.rows[i].initial != NULL ? table.rows[i].initial : "1");
        fuzz_seeds_add(out, &input);
    }
}

static void seed(fuzz_seeds *out) {
    tm_buf input = {0}, wide = {0};
    TM_EACH (file, files, TM_COUNT(files)) {
        for (tm_str rest = tm_str_of(*file), line; config_split(rest, '\n', &line, &rest);)
            fuzz_step_write(&input,
                            (fuzz_step){FILE_TEXT, 0, {(const uint8_t *)line.data, line.size + 1}});
        write_text(&input, OVERRIDE, 0, "http.listener=127.0.0.1:0");
        fuzz_seeds_add(out, &input);
    }
    tm_buf_append(&wide, "\xff\xfe", 2);
    for (const char *letter = files[0]; *letter != '\0'; letter++)
        tm_buf_append(&wide, (char[]){*letter, 0}, 2);
    fuzz_seeds_add_step(out, (fuzz_step){FILE_TEXT, 0, tm_buf_bytes(&wide)});
    fuzz_seeds_add_step(out, (fuzz_step){RECORDS, 0, tm_buf_bytes(&wide)});
    tm_buf_free(&wide);
    TM_EACH (text, records, TM_COUNT(records)) {
        for (size_t choice = 0; choice < 3; choice++) write_text(&input, RECORDS, choice, *text);
        fuzz_seeds_add(out, &input);
    }
    TM_EACH (variable, variables, TM_COUNT(variables)) write_text(&input, VARIABLE, 0, *variable);
    fuzz_seeds_add(out, &input);
    commands_seed_lines(out, ARGUMENT);
    seed_rows(out, NODE_SETTING, config_server_settings());
    seed_rows(out, TOPIC_SETTING, config_topic_settings());
    TM_EACH (word, words, TM_COUNT(words)) {
        write_text(&input, WORD, 0, *word);
        fuzz_seeds_add(out, &input);
    }
}

const fuzz_target fuzz_settings = {"settings", KIND_COUNT, run, seed};
