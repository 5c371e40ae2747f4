/* Creating, placing and deleting topics. */
#include "support/controller_rig.h"
#include "support/test.h"
#include "wire/gen/delete_topics.h"

#define STR(text)                                                                                  \
    { (text), sizeof(text) - 1 }
#define ON(index, ...)                                                                             \
    { (index), (int32_t[]){__VA_ARGS__}, TM_COUNT(((int32_t[]){__VA_ARGS__})) }

typedef wire_create_topics_request_topic wish;
typedef wire_create_topics_request_assignment assignment;
typedef wire_create_topics_request_config setting;

static const wire_api *const create_api = &wire_create_topics_api;
static const wire_api *const delete_api = &wire_delete_topics_api;

static bool says(tm_str message, const char *part) {
    return message.size > 0 && memmem(message.data, message.size, part, strlen(part)) != NULL;
}

TEST(a_bad_topic_gets_kafkas_code_and_its_cause) {
    rig *r = rig_new(3, 3, NULL);
    rig_partition_new(r, "a.b", 3, NULL);
    const struct {
        wish topic;
        int16_t code;
        const char *cause;
    } cases[] = {
        {{STR("a.b"), 1, 1}, WIRE_TOPIC_ALREADY_EXISTS, "'a.b' already exists"},
        {{STR("a_b"), 1, 1}, WIRE_INVALID_TOPIC_EXCEPTION, "collides with topic 'a.b'"},
        {{STR("../t"), 1, 1}, WIRE_INVALID_TOPIC_EXCEPTION, "may hold only"},
        {{STR("__cluster_metadata"), 1, 1}, WIRE_INVALID_REQUEST, "reserved"},
        {{STR("t"), 0, 1}, WIRE_INVALID_PARTITIONS, "is 0"},
        {{STR("t"), -2, 1}, WIRE_INVALID_PARTITIONS, "is -2"},
        {{STR("t"), INT32_MAX, 1}, WIRE_POLICY_VIOLATION, "at most 10000"},
        {{STR("t"), 1, 0}, WIRE_INVALID_REPLICATION_FACTOR, "is 0"},
        {{STR("t"), 1, 4}, WIRE_INVALID_REPLICATION_FACTOR, "only 3 broker"},
        {{STR("t"), 1, 1, NULL, 0, &(setting){STR("segment.ms")}, 1}, WIRE_INVALID_CONFIG, "null"},
        {{STR("t"), 1, 1, NULL, 0, &(setting){STR("nonsense"), STR("1")}, 1},
         WIRE_INVALID_CONFIG,
         "nonsense"},
        {{STR("t"), 1, 2, NULL, 0, &(setting){STR("quorum.required.acks"), STR("3")}, 1},
         WIRE_INVALID_CONFIG,
         "factor, 2"},
        {{STR("t"), 1, -1, &(assignment)ON(0, 1), 1}, WIRE_INVALID_REQUEST, "both be -1"},
        {{STR("t"), -1, -1, &(assignment)ON(1, 1), 1}, WIRE_INVALID_REPLICA_ASSIGNMENT, "not 1"},
        {{STR("t"), -1, -1, &(assignment)ON(0, 1, 1), 1}, WIRE_INVALID_REPLICA_ASSIGNMENT, "twice"},
        {{STR("t"), -1, -1, &(assignment)ON(0, 9), 1}, WIRE_INVALID_REPLICA_ASSIGNMENT, "broker 9"},
        {{STR("t"), -1, -1, &(assignment){0}, 1}, WIRE_INVALID_REPLICA_ASSIGNMENT, "0 replicas"},
        {{STR("t"), -1, -1, (assignment[]){ON(0, 1), ON(0, 2)}, 2},
         WIRE_INVALID_REPLICA_ASSIGNMENT,
         "once"},
        {{STR("t"), -1, -1, (assignment[]){ON(0, 1), ON(1, 2, 3)}, 2},
         WIRE_INVALID_REPLICA_ASSIGNMENT,
         "2 replicas"},
    };
    TM_EACH (c, cases, TM_COUNT(cases)) {
        wire_create_topics_response_topic result = rig_create(r, c->topic);
        assert_int_equal(result.error_code, c->code);
        if (!says(result.error_message, c->cause))
            fail_msg("\"%.*s\" lacks \"%s\"", TM_STR_ARGS(result.error_message), c->cause);
    }
    assert_int_equal(r->committed->topic_count, 1);
    rig_free(r);
}

TEST(each_topic_of_a_request_stands_alone_and_validation_creates_none) {
    rig *r = rig_new(3, 3, "num.partitions=4");
    wish topics[] = {{STR("twice"), 1, 1}, {STR("good"), -1, -1}, {STR("twice"), 1, 1}};
    for (int validate_only = 1; validate_only >= 0; validate_only--) {
        wire_create_topics_request request = {topics, 3, .validate_only = validate_only};
        wire_create_topics_response *response =
            rig_try(r, create_api, rig_call(r, create_api, &request));
        assert_int_equal(response->topics_count, 2);
        assert_int_equal(response->topics[0].error_code, WIRE_INVALID_REQUEST);
        const wire_create_topics_response_topic *good = &response->topics[1];
        assert_true(good->error_code == WIRE_NONE && good->error_message.data == NULL);
        assert_true(good->num_partitions == 4 && good->replication_factor == 3);
        assert_true(good->configs_count > 0);
        assert_int_equal(r->committed->partition_count, validate_only ? 0 : 4);
    }
    rig_free(r);
}

TEST(the_cluster_takes_no_more_partitions_than_its_limit) {
    rig *r = rig_new(1, 1, NULL);
    for (int n = 0; n <= 10; n++) {
        wish topic = {tm_arena_format(&r->arena, "t%d", n), n < 10 ? 10000 : 1, 1};
        assert_int_equal(rig_create(r, topic).error_code,
                         n < 10 ? WIRE_NONE : WIRE_POLICY_VIOLATION);
    }
    rig_free(r);
}

TEST(the_default_factor_is_three_or_the_size_of_a_smaller_cluster) {
    for (int32_t size = 1; size <= 4; size++) {
        rig *r = rig_new(size, size, NULL);
        int64_t asked_ms = r->now_ms;
        assert_int_equal(rig_create(r, (wish){STR("t"), 1, -1}).replication_factor,
                         tm_min(size, 3));
        assert_int_equal(r->now_ms, asked_ms);
        rig_free(r);
    }
}

TEST(a_configured_factor_is_lowered_only_for_the_brokers_own_topics) {
    rig *r = rig_new(1, 1, "default.replication.factor=3");
    wish topic = {STR("t"), 1, -1};
    assert_int_equal(rig_create(r, topic).error_code, WIRE_INVALID_REPLICATION_FACTOR);
    controller_call *call = rig_call(r, create_api, &(wire_create_topics_request){&topic, 1});
    call->fit_to_cluster = true;
    wire_create_topics_response *response = rig_try(r, create_api, call);
    assert_int_equal(response->topics[0].replication_factor, 1);
    rig_free(r);
}

TEST(the_default_factor_waits_for_a_node_that_is_starting) {
    rig *r = rig_new(3, 2, NULL);
    wish topic = {STR("t"), 1, -1};
    wire_create_topics_response_topic late = rig_create(r, topic);
    assert_int_equal(late.error_code, WIRE_INVALID_REPLICATION_FACTOR);
    assert_true(says(late.error_message, "yet to start"));

    controller_call *call = rig_call(r, create_api, &(wire_create_topics_request){&topic, 1});
    assert_null(rig_try(r, create_api, call));
    rig_start(r, 3, false);
    wire_create_topics_response *response = rig_try(r, create_api, call);
    assert_int_equal(rig_partition(r, (controller_partition_id){response->topics[0].topic_id})->isr,
                     7);
    rig_free(r);
}

TEST(the_default_factor_waits_a_little_for_brokers_that_do_not_vote) {
    rig *r = rig_new(1, 0, NULL);
    controller_register_dedicated(r->c, 1);
    rig_start(r, 2, false);
    wish topic = {STR("t"), 1, -1};
    controller_call *call = rig_call(r, create_api, &(wire_create_topics_request){&topic, 1});
    rig_run(r, 1000);
    assert_null(rig_try(r, create_api, call));
    rig_start(r, 3, false);
    wire_create_topics_response *response = rig_finish(r, create_api, call);
    assert_int_equal(response->topics[0].replication_factor, 2);
    rig_free(r);
}

TEST(a_broker_that_is_down_gets_replicas_but_neither_leads_nor_is_in_sync) {
    rig *r = rig_new(3, 3, NULL);
    rig_kill(r, 1);
    tm_uuid topic = rig_create(r, (wish){STR("t"), 6, -1}).topic_id;
    for (int32_t index = 0; index < 6; index++) {
        const meta_partition *p = rig_partition(r, (controller_partition_id){topic, index});
        assert_int_not_equal(p->leader, 1);
        assert_int_equal(p->isr, 7 & ~meta_slot_bit(meta_partition_slot(p, 1)));
    }
    rig_free(r);
}

typedef struct {
    int32_t leaders[RIG_BROKERS_MAX], replicas[RIG_BROKERS_MAX];
} load;

static int32_t spread(const int32_t *counts, int32_t brokers) {
    int64_t least = INT32_MAX, most = 0;
    TM_EACH (count, counts + 1, brokers) {
        least = tm_min(least, *count);
        most = tm_max(most, *count);
    }
    return (int32_t)(most - least);
}

static void place(rig *r, int32_t partitions, int16_t factor, load *total) {
    wish topic = {tm_arena_format(&r->arena, "t%d", r->committed->topic_count), partitions, factor};
    tm_uuid id = rig_create(r, topic).topic_id;
    for (int32_t index = 0; index < partitions; index++) {
        const meta_partition *p = rig_partition(r, (controller_partition_id){id, index});
        total->leaders[p->leader]++;
        TM_EACH (replica, p->replicas, factor) {
            total->replicas[replica->broker]++;
            TM_EACH (earlier, p->replicas, replica - p->replicas) {
                const char *rack = r->racks[replica->broker];
                assert_true(rack == NULL || rack != r->racks[earlier->broker]);
            }
        }
    }
}

TEST(one_large_topic_or_many_small_ones_spread_evenly) {
    for (int32_t brokers = 3; brokers <= 9; brokers++) {
        for (int16_t factor = 1; factor <= 3; factor++) {
            rig *r = rig_new(brokers, brokers, NULL);
            load small = {0}, large = {0};
            for (int n = 0; n < 60; n++) place(r, 1, factor, &small);
            place(r, 100, factor, &large);
            assert_in_range(spread(small.leaders, brokers), 0, 1);
            assert_in_range(spread(large.leaders, brokers), 0, 1);
            assert_in_range(spread(small.replicas, brokers), 0, 3);
            assert_in_range(spread(large.replicas, brokers), 0, 3);
            rig_free(r);
        }
    }
}

TEST(no_two_replicas_share_a_rack) {
    const char *racks[] = {"a", "b", "c"};
    rig *r = rig_new(6, 0, NULL);
    for (int32_t id = 1; id <= 6; id++) {
        r->racks[id] = racks[(id - 1) / 2];
        rig_start(r, id, false);
    }
    load total = {0};
    place(r, 60, 3, &total);
    assert_int_equal(spread(total.leaders, 6), 0);
    assert_in_range(spread(total.replicas, 6), 0, 2);
    rig_free(r);
}

TEST(topics_are_deleted_by_name_or_id_and_each_fault_has_its_code) {
    rig *r = rig_new(1, 1, NULL);
    tm_uuid a = rig_partition_new(r, "a", 1, NULL).topic,
            b = rig_partition_new(r, "b", 1, NULL).topic;
    tm_uuid c = rig_partition_new(r, "c", 1, NULL).topic,
            d = rig_partition_new(r, "d", 1, NULL).topic;
    rig_kill(r, 1);
    wire_delete_topics_request_topic topics[] = {{STR("a")},
                                                 {.topic_id = b},
                                                 {STR("c")},
                                                 {STR("none")},
                                                 {.topic_id = tm_uuid_from_random(1, 1)},
                                                 {STR("d"), d},
                                                 {{0}},
                                                 {.topic_id = c}};
    const int16_t codes[] = {WIRE_NONE,
                             WIRE_NONE,
                             WIRE_INVALID_REQUEST,
                             WIRE_UNKNOWN_TOPIC_OR_PARTITION,
                             WIRE_UNKNOWN_TOPIC_ID,
                             WIRE_INVALID_REQUEST,
                             WIRE_INVALID_REQUEST};
    wire_delete_topics_response *response =
        rig_try(r, delete_api,
                rig_call(r, delete_api, &(wire_delete_topics_request){topics, TM_COUNT(topics)}));
    assert_int_equal(response->responses_count, TM_COUNT(codes));
    for (size_t at = 0; at < TM_COUNT(codes); at++)
        assert_int_equal(response->responses[at].error_code, codes[at]);
    assert_true(tm_uuid_equal(response->responses[0].topic_id, a));
    assert_true(tm_str_is(response->responses[1].name, "b"));
    assert_int_equal(r->committed->topic_count, 2);
    rig_free(r);
}

static int16_t delete_t(rig *r, int64_t repeated_since) {
    wire_delete_topics_request_topic topic = {STR("t")};
    controller_call *call = rig_call(r, delete_api, &(wire_delete_topics_request){&topic, 1});
    call->repeated_since = repeated_since;
    return ((wire_delete_topics_response *)rig_try(r, delete_api, call))->responses[0].error_code;
}

TEST(deletion_can_be_disabled) {
    rig *r = rig_new(1, 1, "delete.topic.enable=false");
    rig_partition_new(r, "t", 1, NULL);
    assert_int_equal(delete_t(r, -1), WIRE_TOPIC_DELETION_DISABLED);
    assert_int_equal(r->committed->topic_count, 1);
    rig_free(r);
}

TEST(a_repeated_deletion_spares_a_newer_topic_of_that_name) {
    rig *r = rig_new(1, 1, NULL);
    rig_partition_new(r, "t", 1, NULL);
    int64_t since = r->committed->index;
    assert_int_equal(delete_t(r, since), WIRE_NONE);
    assert_int_equal(delete_t(r, since), WIRE_NONE);
    rig_partition_new(r, "t", 1, NULL);
    assert_int_equal(delete_t(r, since), WIRE_REQUEST_TIMED_OUT);
    assert_int_equal(r->committed->topic_count, 1);
    rig_free(r);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bad_topic_gets_kafkas_code_and_its_cause),
        cmocka_unit_test(each_topic_of_a_request_stands_alone_and_validation_creates_none),
        cmocka_unit_test(the_cluster_takes_no_more_partitions_than_its_limit),
        cmocka_unit_test(the_default_factor_is_three_or_the_size_of_a_smaller_cluster),
        cmocka_unit_test(a_configured_factor_is_lowered_only_for_the_brokers_own_topics),
        cmocka_unit_test(the_default_factor_waits_for_a_node_that_is_starting),
        cmocka_unit_test(the_default_factor_waits_a_little_for_brokers_that_do_not_vote),
        cmocka_unit_test(a_broker_that_is_down_gets_replicas_but_neither_leads_nor_is_in_sync),
        cmocka_unit_test(one_large_topic_or_many_small_ones_spread_evenly),
        cmocka_unit_test(no_two_replicas_share_a_rack),
        cmocka_unit_test(topics_are_deleted_by_name_or_id_and_each_fault_has_its_code),
        cmocka_unit_test(deletion_can_be_disabled),
        cmocka_unit_test(a_repeated_deletion_spares_a_newer_topic_of_that_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
