#include <inttypes.h>

#include "auth/sasl.h"
#include "fuzz/cluster/recorder.h"
#include "fuzz/engine/contain.h"
#include "fuzz/engine/sample_batch.h"

/* Connections. With two nodes, the second is the controller. */
enum { FIRST, SECOND, FIRST_AGAIN };

#define ON_ONE "broker_ids=0 num_partitions=-1 replication_factor=-1"
#define ON_BOTH "broker_ids=0,1 num_partitions=-1 replication_factor=-1"
#define PRODUCER "producer_id=%" PRId64 " producer_epoch=%d"
#define PRODUCER_OF(plan) (plan).producer_id, (plan).producer_epoch

static const char *create_topic(const char *words) {
    ASK(FIRST, "create_topics", "configs.name=segment.bytes value=1024 %s", words);
    return answered_text("topic_id");
}

static fuzz_message write_of(const char *words, fuzz_batch_plan plan) {
    tm_buf batch = {0};
    fuzz_sample_batch(plan, &batch);
    fuzz_message request = compose("produce", "%s", words);
    embed(request, "records", &batch);
    return request;
}

static void produce(const char *words, fuzz_batch_plan plan) {
    expect(FIRST, WIRE_NONE, write_of(words, plan));
}

static void set_topic(const char *name, const char *value) {
    ASK(FIRST, "incremental_alter_configs", "configs.name=%s value=%s", name, value);
}

static int coordinator(const char *words) {
    ASK(FIRST, "find_coordinator", "%s", words);
    return (int)answered_number("node_id");
}

static void embed_sample(fuzz_message request, const char *field, const char *type,
                         const char *words) {
    tm_arena arena = {0};
    tm_buf bytes = {0};
    fuzz_message message = fuzz_message_sample(fuzz_type_named(type), &arena);
    fuzz_message_set(message, words, &arena);
    fuzz_message_write(message, &bytes);
    embed(request, field, &bytes);
    tm_arena_free(&arena);
}

static void write_and_read(void) {
    const char *id = create_topic(ON_ONE);
    produce("acks=1", (fuzz_batch_plan){0});
    ASK(FIRST, "init_producer_id", "transactional_id=null");
    fuzz_batch_plan plan = {WIRE_CODEC_SNAPPY, true, .producer_id = answered_number("producer_id")};
    produce("acks=-1", plan);
    produce("v3 acks=-1", plan);
    ASK(FIRST, "fetch", "v12 fetch_offset=1 session_epoch=0");
    FUZZ_REQUIRE(answered_number("records") > 0);
    int64_t session = answered_number("session_id");
    ASK(FIRST, "fetch", "v12 fetch_offset=6 session_epoch=1 session_id=%" PRId64, session);
    post(FIRST_AGAIN,
         compose("fetch", "topic_id=%s fetch_offset=6 min_bytes=1 max_wait_ms=99", id));
    post(FIRST, write_of("acks=0", (fuzz_batch_plan){0}));
    ASK(FIRST, "list_offsets", "timestamp=1700000000001");
    ASK(FIRST, "offset_for_leader_epoch", "leader_epoch=0");
    ASK(FIRST, "describe_producers", "partition_indexes=0");
    ASK(FIRST, "delete_records", "offset=2");
}

static void clean(void) {
    create_topic(ON_ONE);
    set_topic("cleanup.policy", "compact,delete");
    set_topic("flush.messages", "4");
    for (int i = 0; i < 3; i++) produce("acks=1", (fuzz_batch_plan){.zeros_bytes = 600});
    perform(CLUSTER_WAIT, 60);
    ASK(FIRST, "fetch", "v4");
    perform(CLUSTER_AGE, 200);
    perform(CLUSTER_WAIT, 60);
    ASK(FIRST, "list_offsets", "timestamp=-2");
    FUZZ_REQUIRE(answered_number("offset") > 0);
}

static fuzz_message join_of(const char *words, const char *member) {
    fuzz_message request =
        compose("join_group",
                "%s member_id=%s session_timeout_ms=900 rebalance_timeout_ms=200 "
                "protocol_type=consumer name=range",
                words, member);
    embed_sample(request, "metadata", "consumer_protocol_subscription", "topics=t");
    return request;
}

static void sync_group(int connection, const char *member, int64_t generation) {
    fuzz_message request =
        compose("sync_group",
                "protocol_type=consumer protocol_name=range member_id=%s generation_id=%" PRId64,
                member, generation);
    embed_sample(request, "assignment", "consumer_protocol_assignment", "partitions=0");
    expect(connection, WIRE_NONE, request);
}

static const char *join_classic_group(int connection) {
    expect(connection, WIRE_MEMBER_ID_REQUIRED, join_of("v9", ""));
    const char *member = answered_text("member_id");
    expect(connection, WIRE_NONE, join_of("v9", member));
    sync_group(connection, member, 1);
    return member;
}

static void classic_group(void) {
    create_topic(ON_ONE);
    int at = coordinator("coordinator_keys=g");
    const char *member = join_classic_group(at);
    ASK(at, "offset_commit", "member_id=%s generation_id_or_member_epoch=1", member);
    post(at + FIRST_AGAIN, join_of("v5 group_instance_id=i", ""));
    perform(CLUSTER_WAIT, 1);
    expect(at, WIRE_REBALANCE_IN_PROGRESS,
           compose("heartbeat", "member_id=%s generation_id=1", member));
    expect(at, WIRE_NONE, join_of("v2", member));
    sync_group(at, member, 2);
    ASK(at, "describe_groups", "groups=g");
    ASK(at, "offset_fetch", "member_id=null");
    ASK(at, "leave_group", "member_id=%s", member);
    perform(CLUSTER_WAIT, 30);
    ASK(at, "list_groups", "states_filter=[] types_filter=[]");
}

static void consumer_group(void) {
    const char *id = create_topic("num_partitions=3 replication_factor=1 assignments=[]");
    const char *joins = "rebalance_timeout_ms=500 topic_partitions=[]";
    int at = coordinator("coordinator_keys=g");
    ASK(at, "consumer_group_heartbeat", "member_id=m subscribed_topic_names=t %s", joins);
    int64_t epoch = answered_number("member_epoch");
    ASK(at, "offset_commit", "member_id=m generation_id_or_member_epoch=%" PRId64, epoch);
    ASK(at, "consumer_group_heartbeat",
        "member_id=n instance_id=i subscribed_topic_names=[] subscribed_topic_regex=t.* %s", joins);
    for (int owned = 0; owned < 2; owned++) {
        ASK(at, "consumer_group_heartbeat",
            "member_id=m member_epoch=%" PRId64 " subscribed_topic_names=null topic_id=%s "
            "partitions=%s",
            epoch, id, owned == 0 ? "0,1,2" : "0");
    }
    ASK(at, "consumer_group_describe", "group_ids=g");
    ASK(at, "consumer_group_heartbeat", "member_id=m member_epoch=-1");
    ASK(at, "consumer_group_heartbeat", "member_id=n instance_id=i member_epoch=-1");
    ASK(at, "offset_delete", "name=t");
    ASK(at, "delete_groups", "groups_names=g");
}

static void mixed_group(void) {
    create_topic(ON_ONE);
    int at = coordinator("coordinator_keys=g");
    const char *member = join_classic_group(at);
    ASK(at, "consumer_group_heartbeat",
        "member_id=m subscribed_topic_names=t rebalance_timeout_ms=500 topic_partitions=[]");
    expect(at, WIRE_NONE, join_of("v9", member));
    sync_group(at, member, answered_number("generation_id"));
    perform(CLUSTER_RESTART, at | CLUSTER_STOP);
    ASK(at, "consumer_group_heartbeat", "member_id=m member_epoch=-1");
    ASK(at, "describe_groups", "groups=g");
}

static void transact(const char *placement) {
    create_topic(placement);
    int groups = coordinator("coordinator_keys=g");
    int at = coordinator("coordinator_keys=x key_type=1");
    ASK(at, "init_producer_id", "transactional_id=x transaction_timeout_ms=900");
    fuzz_batch_plan plan = {WIRE_CODEC_NONE, true, true, answered_number("producer_id")};
    ASK(at, "add_partitions_to_txn",
        "v3_and_below_transactional_id=x v3_and_below_producer_id=%" PRId64, plan.producer_id);
    produce("v9 acks=-1 transactional_id=x", plan);
    ASK(at, "add_offsets_to_txn", "transactional_id=x " PRODUCER, PRODUCER_OF(plan));
    ASK(groups, "txn_offset_commit", "v4 transactional_id=x " PRODUCER, PRODUCER_OF(plan));
    ASK(at, "describe_transactions", "transactional_ids=x");
    ASK(at, "end_txn", "transactional_id=x " PRODUCER, PRODUCER_OF(plan));
    plan.producer_epoch = (int16_t)answered_number("producer_epoch");
    produce("acks=-1 transactional_id=x", plan);
    ASK(at, "list_transactions", "state_filters=Ongoing producer_id_filters=[]");
    ASK(at, "end_txn", "v3 committed=1 transactional_id=x " PRODUCER, PRODUCER_OF(plan));
    perform(CLUSTER_WAIT, 2);
    ASK(FIRST, "fetch", "v11 isolation_level=1");
    FUZZ_REQUIRE(answered_number("aborted_transactions.producer_id") == plan.producer_id);
}

static void transact_alone(void) {
    transact(ON_ONE);
    perform(CLUSTER_RESTART, FIRST | CLUSTER_KILL);
    ASK(FIRST, "describe_transactions", "transactional_ids=x");
    ASK(FIRST, "offset_fetch", "member_id=null");
}

static void transact_between_nodes(void) {
    transact(ON_BOTH);
}

static void administer(void) {
    const char *id = create_topic(ON_ONE);
    ASK(FIRST, "create_partitions", "count=2 assignments=null");
    ASK(FIRST, "alter_configs", "configs.name=compression.type value=lz4");
    produce("acks=1", (fuzz_batch_plan){0});
    ASK(FIRST, "incremental_alter_configs",
        "resource_type=4 resource_name= configs.name=log.retention.ms value=1000");
    ASK(FIRST, "describe_configs", "configuration_keys=null include_synonyms=1");
    ASK(FIRST, "metadata", "name=new allow_auto_topic_creation=1");
    ASK(FIRST, "describe_topic_partitions", "cursor=null");
    ASK(FIRST, "describe_log_dirs", "topics=null");
    ASK(FIRST, "delete_topics", "name=null topic_id=%s", id);
}

/* The numbers are Kafka's: a topic is 2 and a group 3; all is 2, read 3, write 4; deny 2, allow 3.
 */
static void authorize(void) {
    const char *anybody = "principal=User:* host=*";
    create_topic(ON_ONE);
    ASK(FIRST, "create_acls", "operation=3 permission_type=3 %s", anybody);
    ASK(FIRST, "create_acls",
        "resource_type=3 resource_name=g resource_pattern_type=4 operation=2 permission_type=2 %s",
        anybody);
    expect(FIRST, WIRE_TOPIC_AUTHORIZATION_FAILED, write_of("acks=1", (fuzz_batch_plan){0}));
    expect(FIRST, WIRE_GROUP_AUTHORIZATION_FAILED, compose("offset_fetch", "member_id=null"));
    ASK(FIRST, "fetch", "v12");
    ASK(FIRST, "metadata", "topics=null include_topic_authorized_operations=1");
    const char *any = "resource_type_filter=1 resource_name_filter=t pattern_type_filter=2 "
                      "principal_filter=null host_filter=null operation=1 permission_type=1";
    ASK(FIRST, "describe_acls", "%s", any);
    ASK(FIRST, "delete_acls", "%s", any);
    produce("acks=1", (fuzz_batch_plan){0});
}

static void hand_token(int connection, auth_sasl_client *client) {
    tm_buf token = {0};
    tm_buf_append(&token, client->reply.data, client->reply.size);
    fuzz_message request = compose("sasl_authenticate", "auth_bytes=");
    embed(request, "auth_bytes", &token);
    expect(connection, WIRE_NONE, request);
}

static void log_in_as(int connection, config_login login) {
    auth_sasl_client client = {&login, {FUZZ_NONCE}};
    ASK(connection, "sasl_handshake", "mechanism=%s", config_mechanism_names[login.mechanism]);
    auth_sasl_client_start(&client);
    hand_token(connection, &client);
    if (auth_sasl_client_take(&client, fuzz_bytes(tm_str_of(answered_text("auth_bytes")))) ==
        AUTH_STRETCH) {
        auth_key salted = fuzz_stretch(client.recipe);
        auth_sasl_client_stretched(&client, &salted);
        hand_token(connection, &client);
    }
    tm_arena_free(&client.arena);
}

static void log_in(void) {
    config_login ann = {CONFIG_PLAIN, tm_str_of("ann"), tm_str_of("first")};
    config_login bob = {CONFIG_SCRAM_SHA_256, tm_str_of("bob"), tm_str_of("second")};
    ASK(FIRST, "api_versions", "client_software_name=a client_software_version=1");
    log_in_as(FIRST, ann);
    auth_key salted = fuzz_stretch((auth_recipe){bob.mechanism, META_ITERATIONS_MIN,
                                                 fuzz_bytes(tm_str_of("salt")), bob.password});
    tm_buf key = {0};
    tm_buf_append(&key, salted.bytes, meta_key_size(bob.mechanism));
    fuzz_message request = compose("alter_user_scram_credentials",
                                   "deletions=[] name=bob mechanism=1 iterations=4096 salt=salt");
    embed(request, "salted_password", &key);
    expect(FIRST, WIRE_NONE, request);
    log_in_as(SECOND, bob);
    log_in_as(SECOND, bob);
    ASK(SECOND, "describe_user_scram_credentials", "name=bob");
    ASK(FIRST, "alter_user_scram_credentials", "upsertions=[] name=bob mechanism=1");
    ASK(FIRST_AGAIN, "sasl_handshake", "v0 mechanism=PLAIN");
    post_bare(FIRST_AGAIN, (tm_str){"\0ann\0first", 10});
}

static void ration(void) {
    create_topic(ON_ONE);
    ASK(FIRST, "alter_client_quotas",
        "entity_type=client-id entity_name=fuzz key=producer_byte_rate value=60");
    ASK(FIRST, "alter_client_quotas",
        "entity_type=user entity_name=null key=consumer_byte_rate value=60");
    ASK(FIRST, "describe_client_quotas", "entity_type=client-id match=fuzz");
    expect(SECOND, WIRE_NONE, write_of("acks=1", (fuzz_batch_plan){.zeros_bytes = 600}));
    FUZZ_REQUIRE(answered_number("throttle_time_ms") > 0);
    ASK(FIRST, "fetch", "v12");
}

static void import(void) {
    create_topic(ON_ONE);
    tm_buf bytes = {0};
    wire_batch batch;
    fuzz_sample_batch((fuzz_batch_plan){0}, &bytes);
    FUZZ_REQUIRE(wire_batch_parse(tm_buf_bytes(&bytes), &batch) == WIRE_BATCH_OK);
    wire_batch_stamp(bytes.data, &batch, 5, 0);
    fuzz_message request = compose("import_batches", "offset=0");
    embed(request, "batches", &bytes);
    expect(FIRST, WIRE_NONE, request);
    ASK(FIRST, "import_batches", "offset=8 log_start_offset=6");
    produce("acks=1", (fuzz_batch_plan){0});
    ASK(FIRST, "fetch", "v12 fetch_offset=6 isolation_level=1");
}

static void fail_over(void) {
    create_topic(ON_BOTH);
    produce("acks=-1", (fuzz_batch_plan){0});
    perform(CLUSTER_RESTART, FIRST | CLUSTER_STOP);
    expect(SECOND, WIRE_NONE, write_of("acks=-1", (fuzz_batch_plan){0}));
    perform(CLUSTER_WAIT, 5);
    ASK(FIRST, "elect_leaders", "partitions=0");
    produce("acks=-1", (fuzz_batch_plan){0});
    post(FIRST, write_of("acks=1", (fuzz_batch_plan){0}));
    perform(CLUSTER_RESTART, FIRST | CLUSTER_POWER_CUT);
    perform(CLUSTER_WAIT, 10);
    perform(CLUSTER_RESTART, SECOND | CLUSTER_KILL);
    perform(CLUSTER_WAIT, 10);
    ASK(FIRST, "metadata", "topics=null");
}

static void reassign(void) {
    create_topic(ON_ONE);
    for (int i = 0; i < 3; i++) produce("acks=1", (fuzz_batch_plan){.zeros_bytes = 600});
    ASK(FIRST, "delete_records", "offset=4");
    ASK(FIRST, "alter_partition_reassignments", "replicas=1");
    ASK(FIRST, "list_partition_reassignments", "topics=null");
    perform(CLUSTER_WAIT, 10);
    ASK(SECOND, "fetch", "v12 fetch_offset=6");
    FUZZ_REQUIRE(answered_number("records") > 0);
}

const script scripts[] = {
    {0, write_and_read},
    {0, clean},
    {0, classic_group},
    {0, consumer_group},
    {0, mixed_group},
    {0, transact_alone},
    {0, administer},
    {0, ration},
    {0, import},
    {CLUSTER_AUTHORIZES, authorize},
    {CLUSTER_LOGS_IN, log_in},
    {CLUSTER_TWO_NODES, transact_between_nodes},
    {CLUSTER_TWO_NODES, fail_over},
    {CLUSTER_TWO_NODES, reassign},
    {0},
};
