/* What a node and a topic make of their settings. */
#include <inttypes.h>

#include "base/memory.h"
#include "config/address.h"
#include "config/server.h"
#include "config/text.h"
#include "support/test.h"

#define GIVEN(...) ((const char *const[]){__VA_ARGS__, NULL})
#define THREE_VOTERS "controller.quorum.voters=3@c:9093,1@a:9093,2@[::1]:9093"

static tm_rc try_load(const char *const *given, config_server **out, tm_error *err) {
    size_t count = 0;
    while (given[count] != NULL) count++;
    return config_server_load(NULL, given, count, out, err);
}

static config_server *load(const char *const *given) {
    config_server *config = NULL;
    tm_error err;
    if (try_load(given, &config, &err) != TM_OK) fail_msg("%s", err.message);
    return config;
}

static void assert_contains(const char *text, const char *part) {
    if (strstr(text, part) == NULL) fail_msg("\"%s\" lacks \"%s\"", text, part);
}

static void refused(const char *const *given, const char *why) {
    config_server *config = NULL;
    tm_error err;
    if (try_load(given, &config, &err) != TM_INVALID) fail_msg("%s was accepted", given[0]);
    assert_contains(err.message, why);
}

static void warned(const char *const *given, const char *warning) {
    config_server *config = load(given);
    assert_int_equal(config->warning_count, 1);
    assert_contains(config->warnings[0], warning);
    config_server_free(config);
}

TEST(with_no_settings_a_node_is_a_cluster_of_its_own) {
    config_server *config = load(GIVEN(NULL));
    assert_true(config->is_broker && config->is_controller);
    assert_int_equal(config->voter_count, 1);
    assert_string_equal(config->inter_broker_listener->advertised_host, "127.0.0.1");
    assert_int_equal(config->inter_broker_listener->port, 9092);
    assert_string_equal(config->log_dirs[0], "./tidemark-data");
    assert_int_equal(config->replica_lag_time_max_ms, 10000);
    assert_int_equal(config->topic_defaults.min_insync_replicas, 1);
    assert_int_equal(config->topic_defaults.segment_bytes, 1 << 30);
    assert_int_equal(config->warning_count, 0);
    config_server_free(config);
}

TEST(listeners_take_names_ipv6_and_other_advertised_addresses) {
    config_server *config = load(GIVEN(
        "node.id=2", THREE_VOTERS, "controller.listener.names=ctl",
        "listeners=outer://:9092, INNER://[::1]:9094 ,CTL://[::1]:9093",
        "listener.security.protocol.map=OUTER:PLAINTEXT,inner:plaintext",
        "advertised.listeners=OUTER://broker.example:19092", "inter.broker.listener.name=Inner"));
    assert_true(config->is_broker && config->is_controller);
    assert_string_equal(config->listeners[0].host, "");
    assert_string_equal(config->listeners[0].advertised_host, "broker.example");
    assert_int_equal(config->listeners[0].advertised_port, 19092);
    assert_ptr_equal(config->inter_broker_listener, &config->listeners[1]);
    assert_ptr_equal(config->controller_listener, &config->listeners[2]);
    assert_string_equal(config->voters[0].host, "a");
    assert_string_equal(config->voters[1].host, "::1");
    config_server_free(config);
}

TEST(a_node_that_is_not_among_the_voters_is_a_broker) {
    config_server *config = load(GIVEN("node.id=4", THREE_VOTERS));
    assert_true(config->is_broker);
    assert_false(config->is_controller);
    assert_null(config->controller_listener);
    config_server_free(config);
}

TEST(a_host_with_a_nul_is_refused_and_not_cut_short) {
    tm_arena arena = {0};
    config_address address;
    const char *fault = config_address_parse((tm_str){"a\0b:1", 5}, &arena, &address);
    assert_non_null(fault);
    assert_string_equal(fault, "has a character that no host name has");
    tm_arena_free(&arena);
}

TEST(a_bad_address_is_named_with_its_fault) {
    refused(GIVEN("listeners=localhost:9092"), "does not begin with a name and ://");
    refused(GIVEN("listeners=PLAINTEXT://localhost"), "has no port");
    refused(GIVEN("listeners=PLAINTEXT://h:65536"), "needs a port from 0 to 65535");
    refused(GIVEN("listeners=PLAINTEXT://::1:9092"), "needs brackets");
    refused(GIVEN("listeners=PLAINTEXT://1.2.3.256:1"), "IPv4 address that is not valid");
    refused(GIVEN("listeners=PLAINTEXT://h:1,plaintext://h:2"), "has the name PLAINTEXT twice");
    refused(GIVEN("listeners=PLAINTEXT://h:1,CONTROLLER://h:1"), "gives port 1 to both");
    refused(GIVEN("listeners=OUTER://h:1"), "whose protocol is not known");
    refused(GIVEN("advertised.listeners=PLAINTEXT://0.0.0.0:1"), "no client can connect to");
    refused(GIVEN("advertised.listeners=OTHER://h:1"), "listeners lacks that name");
    refused(GIVEN("controller.quorum.voters=h:1"), "does not begin with a node id and @");
    refused(GIVEN("controller.quorum.voters=1@a:1,1@b:1"), "has voter 1 twice");
}

TEST(settings_that_contradict_each_other_are_refused) {
    refused(GIVEN("log.cleaner.min.compaction.lag.ms=2", "log.cleaner.max.compaction.lag.ms=1"),
            "must not exceed log.cleaner.max.compaction.lag.ms");
    refused(GIVEN(THREE_VOTERS), "node.id must say which node this is");
    refused(GIVEN("node.id=1", THREE_VOTERS), "listeners lacks CONTROLLER");
    refused(GIVEN("node.id=4", THREE_VOTERS, "process.roles=controller"), "lacks this controller");
    refused(GIVEN("node.id=1", THREE_VOTERS, "process.roles=broker"), "lacks controller");
    refused(GIVEN("node.id=1", THREE_VOTERS, "listeners=PLAINTEXT://a:1,CONTROLLER://a:2"),
            "gives this node port 9093, but its listener CONTROLLER has port 2");
    refused(GIVEN("process.roles=broker"), "must name the controllers");
    refused(GIVEN("node.id=1", "broker.id=2"), "must equal node.id");
    refused(GIVEN("broker.heartbeat.interval.ms=9000"), "must be below broker.session.timeout.ms");
    refused(GIVEN("log.dirs=/a,/a/"), "twice");
}

TEST(tls_settings_that_cannot_be_honoured_stop_the_node) {
    refused(GIVEN("listeners=SSL://h:1"), "the listener SSL uses TLS, but has no key");
    refused(GIVEN("listener.security.protocol.map=CONTROLLER:SSL"), "CONTROLLER uses TLS, but");
    refused(GIVEN("http.listener=https://h:1"), "http uses TLS, but has no key");
    refused(GIVEN("security.inter.broker.protocol=SSL"), "PLAINTEXT, has the protocol PLAINTEXT");
    refused(GIVEN("ssl.client.auth=required"), "but no listener uses TLS");
    refused(GIVEN("listener.name.plaintext.ssl.client.auth=required"), "does not use TLS");
    refused(GIVEN("listeners=SSL://h:1", "ssl.keystore.key=x"), "certificate.chain too");
    refused(GIVEN("listeners=SSL://h:1", "ssl.keystore.type=BKS"), "must be PEM or PKCS12");
    refused(GIVEN("ssl.enabled.protocols=TLSv1.1"), "must be TLSv1.2 or TLSv1.3");
    config_server_free(load(GIVEN("listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SSL:SSL")));
    warned(GIVEN("ssl.keystore.location=k"), "has no effect: no listener uses TLS");
    warned(GIVEN("listener.name.outer.ssl.keystore.location=k"), "no such listener");
    warned(GIVEN("listeners=SSL://h:1", "ssl.keystore.location=k", "ssl.client.auth=required"),
           "admits any client whom a public authority certified");
}

TEST(a_listeners_own_tls_settings_win) {
    config_server *config = load(
        GIVEN("listeners=PLAINTEXT://h:1,SSL://h:2,OUTER://h:3", "ssl.keystore.location=shared",
              "listener.security.protocol.map=OUTER:SSL", "security.inter.broker.protocol=SSL",
              "listener.name.outer.ssl.keystore.key=k", "ssl.client.auth=requested",
              "listener.name.outer.ssl.keystore.certificate.chain=c",
              "listener.name.ssl.ssl.endpoint.identification.algorithm="));
    const config_tls *inner = &config->listeners[1].security.tls;
    const config_tls *outer = &config->listeners[2].security.tls;
    assert_ptr_equal(config->to_brokers, &config->listeners[1].security);
    assert_string_equal(inner->keystore.location, "shared");
    assert_int_equal(inner->identification, CONFIG_NAMES_IGNORED);
    assert_null(outer->keystore.location);
    assert_int_equal(outer->identification, CONFIG_NAMES_VERIFIED);
    assert_int_equal(outer->client_auth, CONFIG_CLIENT_AUTH_REQUESTED);
    config_server_free(config);
}

TEST(a_setting_with_no_effect_is_warned_of) {
    warned(GIVEN(THREE_VOTERS, "node.id=4", "delete.topic.enable=false"),
           "delete.topic.enable has no effect on this node: set it on the controllers");
    warned(GIVEN("num.partition=3"), "did you mean num.partitions?");
    warned(GIVEN("MIN_INSYNC_REPLICAS=2"), "did you mean min.insync.replicas?");
    warned(GIVEN("zookeeper.connect=z:2181"), "needs no ZooKeeper");
    warned(GIVEN("retention.ms=1"), "a node's is log.retention.ms");
    warned(GIVEN("log.retention.hours=1", "log.retention.ms=5"), "hours has no effect");
    warned(GIVEN("x\033[2J=1"), "\"x\\x1b[2J\" is not a known setting");
}

TEST(a_controller_names_the_settings_of_brokers_in_one_warning) {
    config_server *config =
        load(GIVEN("process.roles=controller", "group.max.size=5", "num.network.threads=3",
                   "num.io.threads=8", "num.partitions=2", "log.retention.hours=1"));
    assert_int_equal(config->warning_count, 1);
    assert_string_equal(config->warnings[0],
                        "this node is only a controller, and ignores what "
                        "brokers alone read: num.network.threads, group.max.size");
    config_server_free(config);
}

#define NINE_VOTERS "controller.quorum.voters=1@a:1,2@a:2,3@a:3,4@a:4,5@a:5,6@a:6,7@a:7,8@a:8,9@a:9"

TEST(what_could_never_start_is_refused_when_it_is_loaded) {
    config_server_free(load(GIVEN(NINE_VOTERS, "node.id=20")));
    refused(GIVEN(NINE_VOTERS ",10@a:10", "node.id=20"), "more than 9 voters");

    config_server_free(load(GIVEN("listeners=PLAINTEXT://0.0.0.0:1,CONTROLLER://[::1]:1")));
    refused(GIVEN("listeners=PLAINTEXT://127.0.0.1:1,CONTROLLER://[::]:1"), "port 1 to both");
    config_server_free(load(GIVEN("http.listener=127.0.0.2:9092")));
    refused(GIVEN("http.listener=127.0.0.1:9092"), "listener PLAINTEXT has too");
    refused(GIVEN("http.listener=localhost:9092"), "listener PLAINTEXT has too");
    refused(GIVEN("http.listener=0.0.0.0:9092"), "listener PLAINTEXT has too");
    refused(GIVEN("http.listener=:9092"), "listener PLAINTEXT has too");

    config_server_free(load(GIVEN("log.dirs=a,/a,.a,../a,a/b,ab")));
    refused(GIVEN("log.dirs=a/b,./a//b/."), "twice");
    char *deep = tm_format("metadata.log.dir=%0801d", 0);
    refused(GIVEN(deep), "more than 800 bytes");
    free(deep);
}

TEST(a_warning_never_shows_a_value) {
    config_server *config = load(GIVEN("ssl.key.pasword=hunter2", "my.secret=hunter2"));
    assert_int_equal(config->warning_count, 2);
    TM_EACH (warning, config->warnings, 2) assert_null(strstr(*warning, "hunter2"));
    config_server_free(config);
}

static int64_t retention_ms(const char *const *given) {
    config_server *config = load(given);
    int64_t ms = config->topic_defaults.retention_ms;
    config_server_free(config);
    return ms;
}

TEST(the_finest_unit_wins_and_none_overflows) {
    assert_int_equal(retention_ms(GIVEN("log.retention.hours=2")), 7200000);
    assert_int_equal(retention_ms(GIVEN("log.retention.minutes=2", "log.retention.hours=9")),
                     120000);
    assert_int_equal(retention_ms(GIVEN("log.retention.hours=-1")), -1);
    refused(GIVEN("log.retention.hours=2562047788016"), "from -1 to 2562047788015");
}

TEST(a_value_in_another_format_is_never_guessed_at) {
    const char *const values[] = {"1,000", "1.5", "1e3", "0x10", "3 4", "3k", "\"3\"", "${N}", ""};
    tm_arena arena = {0};
    TM_EACH (value, values, TM_COUNT(values)) {
        refused(GIVEN(tm_arena_format(&arena, "num.partitions=%s", *value).data),
                "but must be a whole number from 1 to");
    }
    tm_arena_free(&arena);
    refused(GIVEN("delete.topic.enable=yes"), "must be true or false");
    refused(GIVEN("log.cleaner.min.cleanable.ratio=nan"), "a number from 0 to 1");
    refused(GIVEN("log.dirs=\"/data\""), "and nothing else");
    refused(GIVEN("log.dirs=~/data"), "~ is not expanded");
}

static void check_bounds(const config_setting *setting, void *values, tm_arena *arena) {
    const int64_t ends[] = {setting->min, setting->max};
    TM_EACH (end, ends, 2) {
        tm_str text = tm_arena_format(arena, "%" PRId64, *end);
        assert_true(config_setting_store(setting, text, 0, values));
        assert_string_equal(config_setting_text(setting, values, arena).data, text.data);
    }
    tm_str below = tm_arena_format(arena, "%" PRId64, setting->min - 1);
    tm_str above = tm_arena_format(arena, "%" PRIu64, (uint64_t)setting->max + 1);
    assert_false(config_setting_store(setting, below, 0, values));
    assert_false(config_setting_store(setting, above, 0, values));
}

TEST(every_number_takes_exactly_its_range_and_has_a_field_of_its_own) {
    const config_table tables[] = {config_server_settings(), config_topic_settings()};
    tm_arena arena = {0};
    TM_EACH (table, tables, TM_COUNT(tables)) {
        config_server values = {0};
        TM_EACH (setting, table->rows, table->count) {
            if (setting->type == CONFIG_INT || setting->type == CONFIG_LONG)
                check_bounds(setting, &values, &arena);
            TM_EACH (other, table->rows, setting - table->rows) {
                assert_string_not_equal(other->name, setting->name);
                assert_int_not_equal(other->offset, setting->offset);
            }
        }
    }
    tm_arena_free(&arena);
}

static void topic_refuses(const char *name, const char *value, const char *why) {
    tm_error err;
    config_pair pair = {tm_str_of(name), tm_str_of(value)};
    assert_int_equal(config_topic_check(&pair, 1, 3, &err), TM_INVALID);
    assert_contains(err.message, why);
}

TEST(a_topic_refuses_what_it_would_not_honour) {
    topic_refuses("retention.m", "1", "did you mean retention.ms?");
    topic_refuses("log.segment.bytes", "2048", "a topic's is segment.bytes");
    topic_refuses("remote.storage.enable", "true", "no tiered storage");
    topic_refuses("cleanup.policy", "compact,shred", "must be compact or delete");
    topic_refuses("segment.ms", NULL, "is null");
    topic_refuses("quorum.required.acks", "1", "must be 0, or a whole number from 2");
    topic_refuses("quorum.required.acks", "4", "must not exceed the replication factor, 3");
}

TEST(a_topic_takes_the_nodes_default_unless_it_overrides_it) {
    config_server *config = load(GIVEN("log.segment.bytes=4096", "min.insync.replicas=2"));
    const config_pair own[] = {{tm_str_of("min.insync.replicas"), tm_str_of("3")},
                               {tm_str_of("cleanup.policy"), tm_str_of("delete, Compact")},
                               {tm_str_of("from.a.newer.release"), tm_str_of("1")}};
    config_topic topic = config_topic_resolve(&config->topic_defaults, own, TM_COUNT(own));
    assert_int_equal(topic.segment_bytes, 4096);
    assert_int_equal(topic.min_insync_replicas, 3);
    assert_int_equal(topic.cleanup_policy, CONFIG_COMPACT | CONFIG_DELETE);
    config_server_free(config);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(with_no_settings_a_node_is_a_cluster_of_its_own),
        cmocka_unit_test(listeners_take_names_ipv6_and_other_advertised_addresses),
        cmocka_unit_test(a_node_that_is_not_among_the_voters_is_a_broker),
        cmocka_unit_test(a_host_with_a_nul_is_refused_and_not_cut_short),
        cmocka_unit_test(a_bad_address_is_named_with_its_fault),
        cmocka_unit_test(settings_that_contradict_each_other_are_refused),
        cmocka_unit_test(tls_settings_that_cannot_be_honoured_stop_the_node),
        cmocka_unit_test(a_listeners_own_tls_settings_win),
        cmocka_unit_test(a_setting_with_no_effect_is_warned_of),
        cmocka_unit_test(a_warning_never_shows_a_value),
        cmocka_unit_test(the_finest_unit_wins_and_none_overflows),
        cmocka_unit_test(a_value_in_another_format_is_never_guessed_at),
        cmocka_unit_test(every_number_takes_exactly_its_range_and_has_a_field_of_its_own),
        cmocka_unit_test(a_topic_refuses_what_it_would_not_honour),
        cmocka_unit_test(a_controller_names_the_settings_of_brokers_in_one_warning),
        cmocka_unit_test(what_could_never_start_is_refused_when_it_is_loaded),
        cmocka_unit_test(a_topic_takes_the_nodes_default_unless_it_overrides_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
