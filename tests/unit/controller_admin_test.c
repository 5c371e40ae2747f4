/* Changing settings, adding partitions and unregistering brokers. */
#include "meta/record.h"
#include "support/controller_admin.h"
#include "wire/gen/create_partitions.h"
#include "wire/gen/incremental_alter_configs.h"
#include "wire/gen/unregister_broker.h"

enum { TOPIC = 2, BROKER = 4, SET = 0, DELETE = 1, APPEND = 2, SUBTRACT = 3 };

typedef wire_incremental_alter_configs_request_resource resource;
typedef wire_incremental_alter_configs_request_config edit;

static const wire_alter_configs_result *alter_each(rig *r, resource *resources, int32_t count,
                                                   bool validate_only) {
    wire_incremental_alter_configs_request request = {resources, count, validate_only};
    wire_incremental_alter_configs_response *response =
        rig_ask(r, &wire_incremental_alter_configs_api, &request, false);
    assert_int_equal(response->responses_count, count);
    return response->responses;
}

static wire_alter_configs_result alter(rig *r, int8_t type, const char *name, const char *setting,
                                       int8_t operation, const char *value) {
    edit change = {tm_str_of(setting), operation, tm_str_of(value)};
    return *alter_each(r, &(resource){type, tm_str_of(name), &change, 1}, 1, false);
}

#define ALTER(r, ...) assert_int_equal(alter(r, __VA_ARGS__).error_code, WIRE_NONE)

static wire_create_partitions_response_result grow(rig *r, const char *name, int32_t count,
                                                   bool again) {
    wire_create_partitions_request_topic topic = {tm_str_of(name), count, NULL, -1};
    wire_create_partitions_response *response = rig_ask(
        r, &wire_create_partitions_api, &(wire_create_partitions_request){&topic, 1}, again);
    return response->results[0];
}

static wire_unregister_broker_response unregister(rig *r, int32_t id, bool again) {
    return *(wire_unregister_broker_response *)rig_ask(
        r, &wire_unregister_broker_api, &(wire_unregister_broker_request){id}, again);
}

TEST(a_bad_setting_gets_kafkas_code_and_its_cause) {
    rig *r = rig_new(3, 3, NULL);
    rig_partition_new(r, "t", 2, NULL);
    int64_t index = r->committed->index;
    const struct {
        int8_t type;
        const char *name, *setting;
        int8_t operation;
        const char *value;
        int16_t code;
        const char *cause;
    } cases[] = {
        {TOPIC, "u", "segment.ms", SET, "1", WIRE_UNKNOWN_TOPIC_OR_PARTITION, "'u' does not"},
        {TOPIC, "a/b", "segment.ms", SET, "1", WIRE_INVALID_TOPIC_EXCEPTION, "may hold only"},
        {TOPIC, "t", "segment.ms", 4, "1", WIRE_INVALID_REQUEST, "is 4"},
        {TOPIC, "t", "quorum.required.acks", SET, "3", WIRE_INVALID_CONFIG, "factor, 2"},
        {TOPIC, "t", "cleanup.policy", APPEND, "shred", WIRE_INVALID_CONFIG, "shred"},
        {TOPIC, "t", "nonsense", SUBTRACT, "x", WIRE_INVALID_CONFIG, "unknown"},
        {TOPIC, "t", "follower.replication.throttled.replicas", SET, "*,0:1", WIRE_INVALID_CONFIG,
         "PARTITION:BROKER"},
        {8, "1", "root", SET, "DEBUG", WIRE_INVALID_REQUEST, "type 8"},
        {BROKER, "one", "log.roll.ms", SET, "1", WIRE_INVALID_REQUEST, "\"one\""},
        {BROKER, "9", "log.roll.ms", SET, "1", WIRE_BROKER_ID_NOT_REGISTERED, "Broker 9"},
        {BROKER, "1", "log.roll.ms", SET, "0", WIRE_INVALID_REQUEST, "from 1 to"},
        {BROKER, "1", "log.roll.hours", SET, "1", WIRE_INVALID_REQUEST, "set log.roll.ms instead"},
        {BROKER, "1", "segment.ms", SET, "1", WIRE_INVALID_REQUEST, "a node's is log.roll.ms"},
        {BROKER, "1", "num.io.threads", SET, "1", WIRE_INVALID_REQUEST, "only with a restart"},
        {BROKER, "1", "listeners", APPEND, "A://:1", WIRE_INVALID_REQUEST, "only with a restart"},
        {BROKER, "1", "min.insync.replicas", SET, "2", WIRE_INVALID_REQUEST, "for all brokers"},
        {BROKER, "", "log.preallocate", SET, "true", WIRE_INVALID_REQUEST, "does not apply"},
        {BROKER, "", "leader.replication.throttled.replicas", SET, "*", WIRE_INVALID_REQUEST,
         "only a topic"},
        {BROKER, "", "leader.replication.throttled.rate", SET, "0", WIRE_INVALID_REQUEST, "from 1"},
    };
    TM_EACH (c, cases, TM_COUNT(cases))
        assert_refused(alter(r, c->type, c->name, c->setting, c->operation, c->value), c->code,
                       c->cause);
    assert_int_equal(r->committed->index, index);
    rig_free(r);
}

TEST(each_resource_stands_alone_and_validation_changes_none) {
    rig *r = rig_new(3, 3, NULL);
    edit change = {tm_str_of("log.roll.ms"), SET, tm_str_of("5")};
    resource resources[] = {{BROKER, tm_str_of("1"), &change, 1},
                            {BROKER, tm_str_of("2"), &change, 1},
                            {BROKER, tm_str_of("1"), &change, 1}};
    for (int validate_only = 1; validate_only >= 0; validate_only--) {
        const wire_alter_configs_result *results = alter_each(r, resources, 3, validate_only);
        assert_refused(results[0], WIRE_INVALID_REQUEST, "twice");
        assert_int_equal(results[1].error_code, WIRE_NONE);
        assert_int_equal(meta_image_settings(r->committed, 1).count, 0);
        assert_int_equal(meta_image_settings(r->committed, 2).count, !validate_only);
    }
    rig_free(r);
}

TEST(a_list_has_no_repeats_and_a_limit) {
    const char *name = "leader.replication.throttled.replicas";
    rig *r = rig_new(1, 1, NULL);
    controller_partition_id id = rig_partition_new(r, "t", 1, NULL);
    ALTER(r, TOPIC, "t", name, APPEND, "0:1, 0:2,0:1");
    ALTER(r, TOPIC, "t", name, APPEND, "0:2,1:1");
    ALTER(r, TOPIC, "t", name, SUBTRACT, "0:1,7:7");
    assert_string_equal(meta_image_topic_by_id(r->committed, id.topic)->configs[0].value.data,
                        "0:2,1:1");
    tm_buf many = {0};
    for (int partition = 2; many.size < WIRE_STRING_BYTES_MAX - 7; partition++)
        tm_buf_format(&many, "%d:1,", partition);
    assert_refused(alter(r, TOPIC, "t", name, APPEND, (const char *)many.data), WIRE_INVALID_CONFIG,
                   "longer than 32767");
    ALTER(r, TOPIC, "t", name, DELETE, NULL);
    assert_int_equal(r->committed->topic_config_bytes, 0);
    tm_buf_free(&many);
    rig_free(r);
}

TEST(broker_settings_outlast_the_controller_and_a_snapshot) {
    rig *r = rig_new(3, 3, "num.partitions=2");
    ALTER(r, BROKER, "", "num.partitions", SET, "3");
    ALTER(r, BROKER, "2", "num.partitions", SET, "4");
    tm_buf snapshot = {0};
    meta_snapshot_write(r->committed, &snapshot);
    const meta_image *restored = NULL;
    tm_error err;
    assert_int_equal(meta_record_apply(r->committed, tm_buf_bytes(&snapshot), &restored, &err),
                     TM_OK);
    meta_image_unref(r->committed);
    r->committed = restored;
    rig_replace_controller(r);
    assert_int_equal(r->c->config->num_partitions, 3);
    assert_int_equal(meta_image_configure(restored, &(config_server){.node_id = 2}).num_partitions,
                     4);
    ALTER(r, BROKER, "", "num.partitions", DELETE, NULL);
    assert_int_equal(r->c->config->num_partitions, 2);
    assert_int_equal(r->committed->settings_count, 1);
    tm_buf_free(&snapshot);
    rig_free(r);
}

TEST(a_topic_grows_within_the_limits_and_a_repeated_request_succeeds) {
    rig *r = rig_new(3, 3, NULL);
    rig_partition_new(r, "t", 3, NULL);
    rig_partition_new(r, "__consumer_offsets", 3, NULL);
    assert_refused(grow(r, "u", 2, false), WIRE_UNKNOWN_TOPIC_OR_PARTITION, "No topic");
    assert_refused(grow(r, "__consumer_offsets", 2, false), WIRE_INVALID_REQUEST, "offsets");
    assert_refused(grow(r, "t", INT32_MAX, false), WIRE_POLICY_VIOLATION, "at most 10000");
    assert_int_equal(grow(r, "t", 4, false).error_code, WIRE_NONE);
    assert_int_equal(grow(r, "t", 4, true).error_code, WIRE_NONE);
    assert_refused(grow(r, "t", 4, false), WIRE_INVALID_PARTITIONS, "already has 4");
    rig_kill(r, 3);
    assert_int_equal(unregister(r, 3, false).error_code, WIRE_NONE);
    assert_refused(grow(r, "t", 5, false), WIRE_INVALID_REPLICATION_FACTOR, "only 2 broker");
    assert_int_equal(r->committed->partition_count, 5);
    rig_free(r);
}

TEST(an_unregistered_broker_is_forgotten_and_returns_as_a_suspect) {
    rig *r = rig_new(3, 3, NULL);
    controller_partition_id id = rig_partition_new(r, "t", 3, NULL);
    ALTER(r, BROKER, "3", "log.roll.ms", SET, "5");
    assert_refused(unregister(r, 3, false), WIRE_INVALID_REQUEST, "Stop it first");
    rig_kill(r, 3);
    assert_int_equal(unregister(r, 3, false).error_code, WIRE_NONE);
    assert_true(rig_logged(r, "1 replicas are still assigned"));
    assert_null(rig_broker(r, 3));
    assert_int_equal(r->committed->settings_count, 0);
    assert_int_equal(unregister(r, 3, true).error_code, WIRE_NONE);
    assert_refused(unregister(r, 3, false), WIRE_BROKER_ID_NOT_REGISTERED, "Broker 3");

    wire_create_topics_request_topic wish = {tm_str_of("u"), 1, -1};
    assert_int_equal(rig_create(r, wish).replication_factor, 2);
    rig_start(r, 3, false);
    assert_false(meta_trusted(r->committed, rig_partition(r, id), 2));
    rig_free(r);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bad_setting_gets_kafkas_code_and_its_cause),
        cmocka_unit_test(each_resource_stands_alone_and_validation_changes_none),
        cmocka_unit_test(a_list_has_no_repeats_and_a_limit),
        cmocka_unit_test(broker_settings_outlast_the_controller_and_a_snapshot),
        cmocka_unit_test(a_topic_grows_within_the_limits_and_a_repeated_request_succeeds),
        cmocka_unit_test(an_unregistered_broker_is_forgotten_and_returns_as_a_suspect),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
